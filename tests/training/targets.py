"""Functions that the tests run in subprocesses."""

import os
from pathlib import Path

from artsim.runtime.errors import Cancelled
from artsim.runtime.progress import ignore_progress

SMALL_SETTINGS = {
    "layers": 1,
    "feed_forward": 32,
    "epochs": 4,
    "batch_size": 8,
    "both_splits": False,
}


def fit_linear_model(directory, validate=None, progress=ignore_progress, **schedule_overrides):
    """A least-squares fit in float32, whose last batch has fewer rows than two processes."""
    import numpy as np
    import torch

    from artsim.training.context import TrainingContext
    from artsim.training.loop import Schedule, fit_model, split_shuffled_batches

    torch.manual_seed(0)
    model, x = torch.nn.Linear(3, 1), torch.randn(11, 3)
    model.unused = torch.nn.Parameter(torch.ones(1))  # gets no gradient, which DDP must tolerate
    context = TrainingContext(Path(directory), progress=progress)

    @torch.autocast("cpu", enabled=False)
    def compute_losses(rows):
        return {"loss": (model(x[rows])[:, 0] - x[rows].sum(1)).square().mean()}

    fit_model(
        context,
        model,
        Schedule(**{"epochs": 5, "learning_rate": 0.1} | schedule_overrides),
        lambda _, random: split_shuffled_batches(np.arange(11), 5, random),
        compute_losses,
        validate and (lambda: validate(model)),
    )
    return model.weight[0].tolist(), context.history


def build_cancelling_progress(step):
    def cancel_at_step(done, total, message):
        if "steps" in message and done == step:
            raise Cancelled

    return cancel_at_step


def train_distributed(context):
    from artsim.pipeline.training import train

    # Only the second process is cancelled. Both must stop at step 4, and then resume.
    is_cancelled = False
    try:
        step = 4 if os.environ["RANK"] == "1" else None
        fit_linear_model(context.directory, progress=build_cancelling_progress(step))
    except Cancelled:
        is_cancelled = True
    assert is_cancelled
    weights, _ = fit_linear_model(context.directory)
    options = {"progress": context.report_progress, "record": context.record_metrics}
    train("siamese", "example", name="distributed", settings=SMALL_SETTINGS, **options)
    return {"weights": weights, "processes": os.environ["WORLD_SIZE"]}


def train_with_frequent_saves(home, name, step_event):
    os.environ["ARTSIM_HOME"] = home
    from artsim.pipeline.training import train
    from artsim.training import loop

    loop._SAVE_INTERVAL_FACTOR = 0  # so that most kills interrupt a save

    def signal_step(done, total, message):
        if "steps" in message:
            step_event.set()

    train("siamese", "example", name=name, settings=SMALL_SETTINGS, progress=signal_step)


def switch_models_forever(home, directories, activation_event):
    os.environ["ARTSIM_HOME"] = home
    from artsim.encoders.model_store import deactivate_model
    from artsim.pipeline.registry import activate_model

    while True:
        for directory in directories:
            role = activate_model(directory)
            activation_event.set()
        deactivate_model(role)
