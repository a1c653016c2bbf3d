"""The per-session state of the Examine tab."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from artsim.images.thumbnails import create_thumbnail
from artsim.images.transforms import Crop
from artsim.pipeline.batch import BatchInput
from artsim.pipeline.results import Examination, release_image, reload_image
from artsim.report.messages import Result, get_sort_key
from artsim.report.references import verify_references
from artsim.runtime.errors import ArtsimError


@dataclass(frozen=True)
class BatchRow:
    result: Result  # its image is released, to bound the memory of a large batch
    thumbnail: bytes | None


@dataclass
class ExamineTabState:
    """Concurrent handlers share one instance, so a row can be opened while its batch runs."""

    queries: list[BatchInput] = field(default_factory=list)
    rows: dict[int, BatchRow] = field(default_factory=dict)  # by index in `queries`
    crops: dict[int, Crop | None] = field(default_factory=dict)  # by index in `queries`
    selected_index: int | None = None
    filter_name: str = "all"
    page: int = 1
    request_id: str = ""  # a running handler discards its results when this changes
    is_running: bool = False

    def start_request(self, queries: list[BatchInput]) -> str:
        """Clear the results and return a new `request_id`. Passing `self.queries` keeps `crops`."""
        if queries is not self.queries:
            self.queries, self.crops = queries, {}
        self.rows, self.selected_index, self.filter_name, self.page = {}, None, "all", 1
        self.request_id, self.is_running = uuid.uuid4().hex, len(queries) > 1
        return self.request_id

    def store_result(self, index: int, result: Result) -> None:
        if isinstance(result, Examination):
            self.rows[index] = BatchRow(release_image(result), create_thumbnail(result.image, 128))
        else:
            self.rows[index] = BatchRow(result, None)

    def list_results(self) -> list[Result]:
        if not self.rows:
            raise ArtsimError("Examine a picture first.")
        return sorted((row.result for row in self.rows.copy().values()), key=get_sort_key)

    def load_examination(self, index: int | None) -> Examination:
        """Return a row's result with its image. Raises `ImageError` if the file has changed."""
        row = None if index is None else self.rows.get(index)
        if not row or not isinstance(row.result, Examination):
            raise ArtsimError("This result is no longer available. Examine the picture again.")
        require_uploads([row.result])
        verify_references(row.result)
        return reload_image(row.result)


def require_uploads(results: Iterable[Result]) -> None:
    """Raise if every examined file in `results` has expired."""
    paths = [result.file for result in results if isinstance(result, Examination)]
    if paths and not any(map(os.path.exists, paths)):
        raise ArtsimError("This upload has expired and was deleted. Drop the file in again.")
