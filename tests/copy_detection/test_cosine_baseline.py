import pytest

from artsim.copy_detection.cosine_baseline import search_by_cosine
from artsim.copy_detection.trials import HUMAN_NEGATIVE, LabeledQuery
from artsim.datasets.records import Item
from artsim.encoders.cache import Sample
from artsim.encoders.head import CLIP_EMBEDDING
from artsim.runtime.progress import ignore_progress


@pytest.mark.parametrize("false_match_count", [0, 1, 3])
def test_search_by_cosine_allows_requested_false_match_count(starter, false_match_count):
    works = [Item(path=path, family=path.stem) for path in sorted(starter.glob("*.jpg"))[:4]]
    kinds = ["reproduction", *[HUMAN_NEGATIVE] * 3]  # negatives must not find their own file
    queries = [
        LabeledQuery(Sample(work.path), work.family, kind)
        for work, kind in zip(works[::-1], kinds, strict=True)
    ]
    is_match, is_correct = search_by_cosine(
        CLIP_EMBEDDING, works[::3], queries, false_match_count, ignore_progress
    )
    assert is_match[0]
    assert is_match[1:].sum() == false_match_count
    assert is_correct.tolist() == [True, False, False, False]
