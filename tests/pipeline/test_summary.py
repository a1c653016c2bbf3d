from dataclasses import replace

import pytest

import artsim
from artsim.pipeline.summary import format_caveat, format_summary


@pytest.fixture(scope="module")
def examination(starter):
    return artsim.examine(starter / "vincent-van-gogh_the-harvest.jpg")


def mark_repainted(source):
    change = replace(source.match.change, repainted=True, altered=True)
    return replace(source, match=replace(source.match, change=change))


def test_format_summary_reflects_findings(examination):
    ai_origin, close_style = (
        replace(examination.origin, finding="ai"),
        replace(examination.manner, close=True),
    )
    inconclusive_origin = replace(examination.origin, finding="inconclusive")
    assert examination.summary == "A reproduction of “The Harvest” by Vincent van Gogh."
    assert format_summary(mark_repainted(examination.source), ai_origin, close_style, 27) == (
        "Probably generated and made from “The Harvest” by Vincent van Gogh."
    )
    assert format_summary(None, ai_origin, close_style, 27) == (
        "Probably generated in the manner of Vincent van Gogh, "
        "with no source found among the 27 works searched."
    )
    assert "by its own metadata" in format_summary(
        None, replace(ai_origin, rests_on="metadata"), None, 1
    )
    assert format_summary(None, inconclusive_origin, None, 1200) == (
        "No source found among the 1,200 works searched, and no answer on AI either way."
    )


def test_format_summary_calls_declared_edit_an_edit(examination):
    metadata = replace(examination.origin.metadata, declared_ai=True, edited_with_ai=True)
    origin = replace(examination.origin, finding="ai", rests_on="metadata", metadata=metadata)
    opening = "Edited with AI, by its own metadata."
    assert (
        format_summary(examination.source, origin, None, 27) == f"{opening} {examination.summary}"
    )
    assert format_summary(None, origin, None, 27) == (
        f"{opening} No source found among the 27 works searched."
    )


def test_format_caveat_states_search_limits(examination):
    assert "9 works by Vincent van Gogh" in examination.caveat
    assert "not attribution" in examination.caveat
    assert "forgery by hand" in examination.caveat
    assert "no works by Monet" in format_caveat("Monet", 0)
    assert "page 1 of the file's 3" in format_caveat("Monet", 0, page_count=3)
