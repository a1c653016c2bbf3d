"""Load the active origin detector, with the threshold check that its owner has run, if any."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from artsim.ai_detection.model import DETECTOR_ARCHITECTURES, OriginDetector
from artsim.ai_detection.model_info import ThresholdCheck
from artsim.encoders.model_store import (
    get_active_model_directory,
    get_user_model_directory,
    load_head,
)
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, read_document, write_document

THRESHOLD_CHECK_FORMAT = DocumentFormat()


def load_unchecked_detector() -> OriginDetector:
    return load_head(get_active_model_directory("origin"), DETECTOR_ARCHITECTURES)


def load_active_detector() -> OriginDetector:
    """A check that was run on another model does not apply: its logits have another scale."""
    detector = load_unchecked_detector()
    if not (path := _get_check_path()).exists():
        return detector
    try:
        check = ThresholdCheck.model_validate(read_document(path, THRESHOLD_CHECK_FORMAT))
    except ValidationError as error:
        raise ArtsimError(f"{path} is damaged. Restore it from a copy or delete it.") from error
    return _apply_check(detector, check) if check.model == detector.identity else detector


def save_threshold_check(check: ThresholdCheck) -> None:
    write_document(_get_check_path(), THRESHOLD_CHECK_FORMAT, check.to_json())


def _get_check_path() -> Path:
    """In the role's directory, so that restoring the bundled model deletes it."""
    return get_user_model_directory("origin") / "threshold_check.json"


@lru_cache(2)
def _apply_check(detector: OriginDetector, check: ThresholdCheck) -> OriginDetector:
    info = detector.checkpoint.info | {"threshold_check": check.to_json()}
    return type(detector)(replace(detector.checkpoint, info=info))
