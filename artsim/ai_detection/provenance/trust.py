"""The user's C2PA trust list: the certificates of the authorities whose signers are trusted."""

import os
import re
from pathlib import Path

from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import unquote_path
from artsim.runtime.home import get_home_directory

TRUST_LIST_VARIABLE = "ARTSIM_TRUST_LIST"
_CERTIFICATE_PATTERN = re.compile(
    rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----"
)


def read_trust_list() -> str:
    """Return the certificates as PEM text, or "" if the user has supplied no list."""
    configured_path = unquote_path(os.environ.get(TRUST_LIST_VARIABLE))
    path = Path(configured_path).expanduser() if configured_path else _get_default_path()
    if not path.is_file():
        if configured_path:
            raise ArtsimError(f"{TRUST_LIST_VARIABLE} must name a PEM file, got {path.name!r}.")
        return ""
    if not (certificates := _CERTIFICATE_PATTERN.findall(path.read_bytes())):
        raise ArtsimError(f"The C2PA trust list {path.name} holds no certificate in PEM format.")
    return "".join(f"{certificate.decode()}\n" for certificate in certificates).replace("\r", "")


def _get_default_path() -> Path:
    return get_home_directory() / "trust-list.pem"
