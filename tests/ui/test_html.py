from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st

from artsim.ui.html import render_facts, render_link, render_pager, render_table, render_tag

TEXTS = st.text("<>&\"'/= abscript{}$;", min_size=1)


class ParsedMarkup(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(markup))
        self.close()

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@given(TEXTS)
def test_render_tag_escapes_text_and_attributes(text):
    parsed = ParsedMarkup(render_tag("p.note", text, title=text))
    assert parsed.tags == [("p", {"title": text, "class": "note"})]
    assert parsed.text == text
    assert (
        ParsedMarkup(render_table([text], [[text]]) + render_facts([(text, text)])).text == text * 4
    )


def test_render_link_accepts_only_http_urls():
    assert ParsedMarkup(render_link("page", "javascript:alert(1)")).tags == []
    assert (
        ParsedMarkup(render_link("page", "https://example.org/")).tags[0][1]["href"]
        == "https://example.org/"
    )


@given(st.integers(2, 60), st.data())
def test_render_pager_links_adjacent_pages_within_bounds(page_count, data):
    current_page = data.draw(st.integers(1, page_count))
    buttons = [
        attributes
        for name, attributes in ParsedMarkup(render_pager(current_page, page_count)).tags
        if name == "button"
    ]
    targets = {
        int(button["data-action"].removeprefix("page:"))
        for button in buttons
        if "disabled" not in button
    }
    other_pages = set(range(1, page_count + 1)) - {current_page}
    assert {current_page - 1, current_page + 1} & other_pages <= targets <= other_pages
