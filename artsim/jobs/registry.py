"""The functions that a job can run, by the key that `job.json` stores as `target`."""

import pkgutil
from collections.abc import Callable

from artsim.runtime.errors import ArtsimError

# Stored jobs contain these keys and the keyword arguments of their functions, so neither may
# change. The values are import paths, so that a worker imports only its own target's module.
JOB_TARGETS = {
    "artsim.jobs.training:_train": "artsim.jobs.training:run_training",
    "artsim.jobs.training:_evaluate": "artsim.jobs.training:run_evaluation",
    "artsim.jobs.training:_reindex": "artsim.jobs.training:run_reindexing",
    "artsim.jobs.generation:run": "artsim.jobs.generation:run_dataset_generation",
    "artsim.jobs.collections:add": "artsim.jobs.collections:run_import",
    "artsim.jobs.collections:fetch": "artsim.jobs.collections:run_download",
    "artsim.jobs.collections:reindex": "artsim.jobs.collections:run_reindexing",
    "artsim.jobs.collections:duplicates": "artsim.jobs.collections:run_duplicate_search",
    "artsim.jobs.collections:check_threshold": "artsim.jobs.collections:run_threshold_check",
}


def get_import_path(target: str) -> str:
    if target.startswith("tests."):  # a test cannot register its target in the worker process
        return target
    if target not in JOB_TARGETS:
        raise ArtsimError(
            f"The job's target must be one of {', '.join(JOB_TARGETS)}, got {target!r}. If a newer "
            "artsim created the job, upgrade artsim."
        )
    return JOB_TARGETS[target]


def load_target(target: str) -> Callable[..., object]:
    return pkgutil.resolve_name(get_import_path(target))
