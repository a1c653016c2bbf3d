import re

import pytest

from docs.figures import ROOT, list_pages, render_page

PAGES = {path.relative_to(ROOT).as_posix(): path for path in list_pages()}


@pytest.mark.parametrize("name", PAGES)
def test_page_figures_match_results(name):
    text = PAGES[name].read_text(encoding="utf-8")
    assert render_page(text) == text, "Run `python -m docs.figures`."


def test_render_page_restores_edited_figure():
    text = PAGES["README.md"].read_text(encoding="utf-8")
    edited = re.sub(r"\*\*\d+%\*\*", "**101%**", text, count=1)
    assert edited != text
    assert render_page(edited) == text


@pytest.mark.parametrize("name", PAGES)
def test_page_links_resolve_to_files_and_headings(name):
    page = PAGES[name]
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
