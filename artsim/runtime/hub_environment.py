"""Environment variables of huggingface_hub. `import artsim` runs this, so it imports no library."""

import os
import sys

# httpcore2 passes the connect timeout to epoll, which raises OverflowError above 2**31 - 1
# milliseconds (24.8 days). Some hub mirrors set larger values to mean "no timeout".
MAX_TIMEOUT_SECONDS = 86_400
_TIMEOUT_VARIABLES = ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT")
_TELEMETRY_VARIABLE = "HF_HUB_DISABLE_TELEMETRY"


def configure_hub_environment() -> None:
    """Clamp the hub's timeouts to `MAX_TIMEOUT_SECONDS`, and disable its telemetry by default.

    Subprocesses inherit the variables. huggingface_hub copies them to `constants` on import, so
    that module is updated too if it is already loaded.
    """
    overrides: dict[str, int] = {}
    for variable in _TIMEOUT_VARIABLES:
        try:
            timeout_seconds = int(os.environ.get(variable, ""))
        except ValueError:  # unset, or invalid and reported by huggingface_hub
            continue
        if timeout_seconds > MAX_TIMEOUT_SECONDS:
            overrides[variable] = MAX_TIMEOUT_SECONDS
    if not os.environ.get(_TELEMETRY_VARIABLE):
        overrides[_TELEMETRY_VARIABLE] = True

    constants = sys.modules.get("huggingface_hub.constants")
    for variable, value in overrides.items():
        os.environ[variable] = str(value)
        if constants is not None:
            setattr(constants, variable, value)
