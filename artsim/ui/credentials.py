"""The owner's secret, her sessions, and the rate limit on failed sign-ins."""

import math
import secrets
import time
from collections import deque

OWNER_USERNAME = "owner"

# Each is (failure count, seconds). A client can forge its address, hence the overall limit.
_ADDRESS_LIMIT, _OVERALL_LIMIT = (5, 60), (100, 3600)


class OwnerCredentials:
    """Used only from the server's event loop, so it needs no lock. A restart ends all sessions."""

    def __init__(self, secret: str, is_token: bool) -> None:
        """A token, unlike a password, is too long to guess, so any request may present it."""
        self._secret, self.is_token = secret, is_token
        self.session_ids: set[str] = set()
        self._failures: deque[tuple[float, str]] = deque(maxlen=_OVERALL_LIMIT[0])  # time, address

    def is_valid_token(self, token: str) -> bool:
        return self.is_token and self._is_secret(token)

    def verify_sign_in(self, username: str, secret: str, address: str) -> bool:
        """Count a failure against `address`. Check `get_retry_after` first."""
        if not (is_valid := self._is_secret(secret) and username == OWNER_USERNAME):
            self._failures.append((time.monotonic(), address))
        return is_valid

    def get_retry_after(self, address: str) -> int:
        """Return the seconds until `address` may try to sign in, or 0."""
        all_times = [failed_at for failed_at, _ in self._failures]
        own_times = [failed_at for failed_at, source in self._failures if source == address]
        limits = [(own_times, _ADDRESS_LIMIT), (all_times, _OVERALL_LIMIT)]
        delays = [
            times[-count] + seconds - time.monotonic()
            for times, (count, seconds) in limits
            if len(times) >= count
        ]
        return math.ceil(max([0, *delays]))

    def create_session(self) -> str:
        self.session_ids.add(session_id := secrets.token_urlsafe(32))
        return session_id

    def _is_secret(self, text: str) -> bool:
        provided, expected = (
            value.encode(errors="surrogatepass") for value in (text, self._secret)
        )
        return secrets.compare_digest(provided, expected)
