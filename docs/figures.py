"""Rewrite the tables in the docs from `checkpoints/*/results.json`: `python -m docs.figures`.

A generated block lies between two comments. The first names one or more recipes, the start of a
table's title, and optionally the columns to show:

    <!-- figures: pairs siamese | Triplets | Model; Gap -->
    <!-- end -->

`<!-- figures: headline -->` is the README's summary.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from artsim.metrics.overview import build_overview
from artsim.metrics.results import Cell, Estimate, Table, format_cell, load_results

ROOT = Path(__file__).resolve().parent.parent
_BLOCK = re.compile(r"(<!-- figures: ([^\n]*) -->\n).*?(<!-- end -->)", re.DOTALL)


def list_pages() -> list[Path]:
    return [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*/README.md")]


def render_page(text: str) -> str:
    """Return `text` with every generated block up to date."""
    return _BLOCK.sub(lambda block: f"{block[1]}{_render_block(block[2])}\n{block[3]}", text)


def _render_block(specification: str) -> str:
    if specification == "headline":
        return _render_headline()
    recipes, title, *column_list = specification.split(" | ")
    table = _load_table(recipes, title)
    columns = column_list[0].split("; ") if column_list else table.columns
    rows = [[format_cell(row.get(column)) for column in columns] for row in table.rows]
    return f"{_format_markdown(columns, rows)}\n\n{table.note}".strip()


def _load_table(recipes: str, title: str) -> Table:
    """With several recipes, their rows are merged, as in the Evaluate tab."""
    results = [load_results(ROOT / "checkpoints" / recipe) for recipe in recipes.split()]
    tables = (build_overview(results) if len(results) > 1 else results[0]).tables
    (table,) = (table for table in tables if table.title.startswith(title))
    return table


def _get_value(cell: Cell) -> float:
    value = cell.value if isinstance(cell, Estimate) else cell
    if not isinstance(value, float):
        raise TypeError(f"Expected a measured value, got {cell!r}.")
    return value


def _compare_with_baseline(
    recipes: str, title: str, column: str, number_format: str, ranking_column: str = ""
) -> list[str]:
    """Format `column` for the first recipe's model, and for the best other measured method."""
    rows = {
        str(next(iter(row.values()))): row
        for recipe in recipes.split()
        for row in _load_table(recipe, title).rows
    }
    model, *others = (name for name in rows if not name.startswith("Published"))
    baseline = max(others, key=lambda name: _get_value(rows[name][ranking_column or column]))
    values = [format(_get_value(rows[name][column]), number_format) for name in (model, baseline)]
    return [f"**{values[0]}**", f"{values[1]} ({baseline})"]


def _render_headline() -> str:
    origin, artist = "checkpoints/origin/README.md#figures", "checkpoints/artist/README.md#figures"
    measures = {
        "[Names the source](docs/source.md#how-often-it-is-right) of a copy, photo or repaint": (
            ("source", "Against cosine retrieval", "Right work named", ".0%")
        ),
        "Names a source where there is none": (
            ("source", "Against cosine retrieval", "False sources", ".1%", "Right work named")
        ),
        f"[Finds generated pictures]({origin}) from unseen sources": (
            ("origin", "Against a linear probe", "Generated found AI", ".0%")
        ),
        "Calls human art from unseen sources AI": (
            ("origin", "Against a linear probe", "Paintings found AI", ".1%")
        ),
        "[Scores a derivative above all its rivals](docs/research.md#the-first-paper)": (
            ("pairs siamese", "Triplets", "Hardest rival", ".0%")
        ),
        f"[Retrieves works by the same painter]({artist}), for unseen painters": (
            ("artist", "Neighbours for painters left out", "Same painter in the top 6", ".0%")
        ),
        "[Separates Van Gogh from all others](docs/research.md#the-second-paper), mAP": (
            ("artist baseline finetune", "Retrieval", "mAP", ".2f")
        ),
    }
    rows = [[label, *_compare_with_baseline(*arguments)] for label, arguments in measures.items()]
    return _format_markdown(["Task", "artsim", "Strongest baseline"], rows)


def _format_markdown(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def main() -> None:
    for path in list_pages():
        path.write_bytes(render_page(path.read_text(encoding="utf-8")).encode())


if __name__ == "__main__":
    main()
