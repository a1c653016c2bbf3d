"""Evaluate the origin finding on pairs, with the original as the named source."""

from collections.abc import Sequence

import numpy as np

from artsim.ai_detection.inference import find_origins, revise_with_reference
from artsim.ai_detection.model import OriginDetector
from artsim.artwork_detection.inference import find_canvases
from artsim.artwork_detection.model import load_active_segmenter
from artsim.copy_detection.inference import match_pictures
from artsim.datasets.records import Pair
from artsim.encoders.cache import Sample
from artsim.encoders.encode import encode_images
from artsim.metrics.results import Cell, Table
from artsim.metrics.statistics import estimate_mean
from artsim.runtime.progress import Progress

_MAX_PAIR_COUNT = 24  # per kind; each pair is aligned


def build_comparison_table(
    detector: OriginDetector, pairs: Sequence[Pair], progress: Progress
) -> Table:
    rows: list[dict[str, Cell]] = []
    for kind in sorted({pair.kind for pair in pairs}) if detector.info.comparison else []:
        selected = [pair for pair in pairs if pair.kind == kind][:_MAX_PAIR_COUNT]
        outcomes = []
        for index, pair in enumerate(selected):
            progress(index, len(selected), f"Comparing with the originals: {kind}")
            outcomes.append(_predict_pair(detector, pair))
        is_matched, is_ai_alone, is_ai = np.transpose(outcomes)
        rows.append(
            {
                "Kind": kind or "unstated",
                "Pairs": len(selected),
                "Aligned": float(is_matched.mean()),
                "AI, judged alone": estimate_mean(is_ai_alone),
                "AI, with the original": estimate_mean(is_ai),
            }
        )
    note = (
        "The original is a 512 px preview. A version is another painting of the same composition, "
        "and people made those, the reproductions and the phone photos."
    )
    return Table("Against the original", rows, note)


def _predict_pair(detector: OriginDetector, pair: Pair) -> tuple[bool, bool, bool]:
    """Return whether the pair aligns, and whether it is `ai` before and after the comparison."""
    query, reference = (Sample(item.path).load_image() for item in (pair.derived, pair.original))
    features = encode_images([query])
    canvases = find_canvases(load_active_segmenter(), [query], features)
    (origin,) = find_origins(detector, canvases, features, [pair.derived.path])
    match = match_pictures(query, reference)
    revised = revise_with_reference(detector, origin, query, reference, match) if match else origin
    return match is not None, origin.finding == "ai", revised.finding == "ai"
