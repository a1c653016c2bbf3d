"""Compute the similarity of two images from their embeddings, and describe it."""

from dataclasses import dataclass

import numpy as np

from artsim.pair_similarity.model import PairHead

_MIN_ROTATION_GAIN = 0.05  # in cosine similarity, over the unrotated pair
_MAX_FALSE_POSITIVE_RATE = 0.02  # at which a pair is described as derived


@dataclass(frozen=True, kw_only=True)
class Comparison:
    a: str
    b: str
    similarity: float
    turn: int  # the clockwise rotation from `a` to `b` in degrees, if one gave `similarity`
    meaning: str  # one sentence that interprets `similarity`
    model: str


def compute_similarity(first: np.ndarray, second: np.ndarray, head: PairHead) -> tuple[float, int]:
    """Return the cosine similarity and its rotation angle, from two rows of `embed_rotations`."""
    scores = [(float(vector @ second[0]), 90 * index) for index, vector in enumerate(first)]
    scores += [(float(first[0] @ vector), -90 * index % 360) for index, vector in enumerate(second)]
    unrotated, best = scores[0], max(scores, key=lambda score: score[0])
    # Use a rotation only if it gives a match, so that unrelated pairs keep their distribution.
    is_rotated_match = best[0] >= max(head.info.threshold, unrotated[0] + _MIN_ROTATION_GAIN)
    similarity, angle = best if is_rotated_match else unrotated
    return max(-1.0, min(1.0, similarity)), angle


def describe_similarity(similarity: float, angle: int, head: PairHead) -> str:
    """Compare `similarity` with the validation scores that the model's checkpoint stores."""
    histogram = head.info.histogram
    false_positive_rate = float(np.mean(np.array(histogram.negative) >= similarity))
    false_negative_rate = float(np.mean(np.array(histogram.positive) <= similarity))
    unrelated_clause = f"{_format_fraction(false_positive_rate)} unrelated pairs score this high"
    derived_clause = f"{_format_fraction(false_negative_rate)} derived pairs score this low"
    is_match = similarity >= head.info.threshold
    if is_match and false_positive_rate <= _MAX_FALSE_POSITIVE_RATE:
        subject = "With one of them turned, these" if angle else "These"
        return f"{subject} score like a picture and a version made from it: {unrelated_clause}."
    if not is_match and false_positive_rate > 5 * _MAX_FALSE_POSITIVE_RATE:
        return f"These score like two unrelated pictures: {derived_clause}."
    return (
        "The score does not settle whether one was made from the other: "
        f"{unrelated_clause}, and {derived_clause}."
    )


def _format_fraction(fraction: float) -> str:
    if fraction < 0.005:
        return "hardly any"
    return "nearly all" if fraction > 0.995 else f"{fraction:.0%} of"
