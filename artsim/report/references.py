"""Verify that the works which a result shows are still the ones that it was examined against."""

from artsim.collection.labels import get_work_title
from artsim.collection.store import Collection
from artsim.pipeline.results import Examination
from artsim.report.messages import list_displayed_works
from artsim.runtime.errors import ArtsimError


def verify_references(result: Examination) -> None:
    """Previews are read by id, and a collection that was deleted and rebuilt reuses ids."""
    works = list_displayed_works(result)
    stored_works = Collection(result.collection).get_works(work.id for work in works)
    stored_hashes = {work.id: work.sha256 for work in stored_works}
    for work in works:
        if stored_hashes.get(work.id) != work.sha256:
            raise ArtsimError(
                f"“{get_work_title(work)}” was removed from {result.collection} or replaced after "
                "the examination. Examine the picture again."
            )
