"""Export results as CSV and JSON."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from artsim.collection.labels import get_file_name, get_work_title
from artsim.images.formats import Unreadable
from artsim.report.messages import Result, get_source_kind
from artsim.runtime.serialization import as_json
from artsim.runtime.tables import write_table

_COLUMNS = (
    *("file", "summary", "source_title", "source_artist", "source_year", "source_confidence"),
    *("source_kind", "what_changed", "origin", "ai_probability", "declared_ai", "generator"),
    *("nearest_title", "nearest_artist", "caveat", "collection", "sha256", "error"),
    *("source_inventory_number", "nearest_inventory_number"),
)


def serialize_without_paths(record: object) -> Any:
    """Like `as_json`, with each path reduced to its file name, to hide the server's directories."""

    def strip_directories(value: JsonValue, key: str = "") -> JsonValue:
        if isinstance(value, dict) and key != "columns":  # a catalog's headers are the user's
            return {name: strip_directories(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [strip_directories(item) for item in value]
        return get_file_name(str(value)) if key in ("file", "a", "b") else value

    return strip_directories(as_json(record))


def write_json(results: Iterable[Result], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        json.dump([serialize_without_paths(result) for result in results], file, ensure_ascii=False)


def write_csv(results: Iterable[Result], path: Path) -> None:
    """Each catalog column of a source follows the fixed columns, as "source: HEADER"."""
    rows = list(map(_build_csv_row, results))
    write_table(path, list(dict.fromkeys(chain(_COLUMNS, *rows))), rows)


def _build_csv_row(result: Result) -> dict[str, object]:
    row: dict[str, object] = {"file": get_file_name(result.file)}
    if isinstance(result, Unreadable):
        return row | {"error": result.error}
    if source := result.source:
        row |= {
            "source_title": get_work_title(source),
            "source_artist": source.artist,
            "source_year": source.year,
            "source_confidence": round(source.confidence, 4),
            "source_kind": get_source_kind(source),
            "what_changed": source.match.change.words,
            "source_inventory_number": source.inventory_number,
            **{f"source: {header}": cell for header, cell in source.columns.items()},
        }
    for nearest in result.neighbours[:1]:
        row |= {
            "nearest_title": get_work_title(nearest),
            "nearest_artist": nearest.artist,
            "nearest_inventory_number": nearest.inventory_number,
        }
    return row | {
        "summary": result.summary,
        "origin": result.origin.finding,
        "ai_probability": round(result.origin.ai_probability, 4),
        "declared_ai": result.origin.declared_ai,
        "generator": result.origin.metadata.generator,
        "caveat": result.caveat,
        "collection": result.collection,
        "sha256": result.sha256,
    }
