"""The AdamW training loop, on accelerate: seeded, and resumable at any step."""

import atexit
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import Tensor, nn

from artsim.encoders.precision import enable_autocast
from artsim.runtime.device import get_device
from artsim.runtime.distributed import get_world_size
from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.training.context import TrainingContext
from artsim.training.state import TrainingState

LossFunction = Callable[[np.ndarray], dict[str, Tensor]]
ValidationFunction = Callable[[], dict[str, float]]

_SAVE_INTERVAL_FACTOR = 30  # the interval between saves, as a multiple of the last save's duration


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    learning_rate: float
    steps: int = 0  # the total to report as progress, if the epochs differ in length
    weight_decay: float = 0.0
    # Both count consecutive epochs without a lower validation loss; 0 disables them.
    early_stopping_epochs: int = 0
    lr_plateau_epochs: int = 0  # halve the learning rate after this many
    keep_best: bool = True  # restore the weights with the lowest validation loss at the end


class _LossModule(nn.Module):
    """DDP synchronizes gradients only for what runs inside the wrapped module's `forward`."""

    def __init__(self, model: nn.Module, compute_losses: LossFunction) -> None:
        super().__init__()
        self.model, self.compute_losses = model, compute_losses

    def forward(self, rows: np.ndarray) -> dict[str, Tensor]:
        with enable_autocast():
            return self.compute_losses(rows)


def fit_model(
    context: TrainingContext,
    model: nn.Module,
    schedule: Schedule,
    sample_batches: Callable[[int, np.random.Generator], Sequence[np.ndarray]],
    compute_losses: LossFunction,
    validate: ValidationFunction | None = None,
    stage: str = "training",
) -> None:
    """Train `model`, which is on `get_torch_device()` and was built after `torch.manual_seed`.

    `sample_batches(epoch, random)` returns an epoch's batches; each is sharded over the processes.
    `compute_losses(rows)` returns the mean "loss", and other means to plot, such as "accuracy".
    `validate()` returns the same keys for held-out data. Each call in a run needs its own `stage`.
    """
    accelerator = _create_accelerator()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, weight_decay=schedule.weight_decay, fused=True)
    state = TrainingState(context.directory / f"{stage}.safetensors", model, optimizer)
    position, scaler = state.position, accelerator.scaler
    if scaler and position.scaler:
        scaler.load_state_dict(position.scaler)
    loss_module, optimizer = accelerator.prepare(_LossModule(model, compute_losses), optimizer)
    for metrics in position.history:
        context.record_metrics(metrics)

    def train_batch(batch: np.ndarray) -> None:
        rank, process_count = accelerator.process_index, accelerator.num_processes
        # Seed by step, so that a resumed run draws the same dropout masks as an uninterrupted one.
        seeds = np.random.SeedSequence([context.seed, position.step, rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        shard = batch[rank::process_count]
        fraction = len(shard) / len(batch)
        # A process with an empty shard must still join the backward pass, with weight 0.
        outputs = loss_module(shard if len(shard) else batch[:1])
        optimizer.zero_grad()
        # DDP averages the gradients over processes; reweight them to the mean over rows.
        accelerator.backward(outputs["loss"] * (fraction * process_count))
        shard_means = torch.stack([value.detach().float() for value in outputs.values()])
        means = accelerator.reduce(shard_means * fraction, "sum")
        if not means.isfinite().all():
            raise ArtsimError("Training diverged: the loss is not finite. Lower learning_rate.")
        optimizer.param_groups[0]["lr"] = schedule.learning_rate * position.rate_factor
        optimizer.step()
        for name, mean in [*zip(outputs, means.tolist(), strict=True), ("rows", 1)]:
            position.sums[name] = position.sums.get(name, 0) + mean * len(batch)
        position.batch, position.step = position.batch + 1, position.step + 1

    def save_state() -> None:
        if accelerator.is_main_process:
            position.scaler = scaler.state_dict() if scaler else {}
            state.save_to_file()

    next_save_time, max_flat_epochs = 0.0, schedule.early_stopping_epochs or float("inf")
    while position.epoch < schedule.epochs and position.flat_epochs < max_flat_epochs:
        model.train()
        random = np.random.default_rng([context.seed, position.epoch])
        batches = sample_batches(position.epoch, random)
        step_count = schedule.steps or schedule.epochs * len(batches)
        for batch in batches[position.batch :]:
            try:
                context.progress(position.step, step_count, f"{stage.capitalize()} steps")
            except Cancelled:
                accelerator.set_trigger()
            is_cancelled = accelerator.check_trigger()  # true in all processes, at the same step
            if position.step and (is_cancelled or time.monotonic() > next_save_time):
                start_time = time.monotonic()
                save_state()
                duration = time.monotonic() - start_time
                next_save_time = start_time + _SAVE_INTERVAL_FACTOR * duration
            if is_cancelled:
                accelerator.wait_for_everyone()  # a launcher kills all processes once one exits
                raise Cancelled
            train_batch(batch)
        _finish_epoch(accelerator, state, schedule, validate, stage)
        context.record_metrics(position.history[-1])
    save_state()
    accelerator.wait_for_everyone()
    if state.best_weights:
        model.load_state_dict(state.best_weights)
    model.eval()


def split_shuffled_batches(
    rows: np.ndarray, batch_size: int, random: np.random.Generator
) -> list[np.ndarray]:
    return np.split(random.permutation(rows), range(batch_size, len(rows), batch_size))


def _create_accelerator() -> Accelerator:
    """Return a new instance, with its own loss scaler.

    All instances in a process share one device, precision and process group, so the arguments
    depend only on `get_device()`, which is constant. They override `accelerate config`.
    """
    device, world_size = get_device(), get_world_size()
    if device.kind == "mps" and world_size > 1:
        raise ArtsimError(
            f"Training on MPS supports 1 process, got {world_size}. Use 1, or ARTSIM_DEVICE=cpu."
        )
    # Some parameters get no gradient, such as the key bias in the last of the `TopBlocks`.
    handlers = [DistributedDataParallelKwargs(find_unused_parameters=True)]
    if device.kind == "cuda" and world_size > 1 and not torch.distributed.is_nccl_available():
        handlers.append(InitProcessGroupKwargs(backend="gloo"))
    try:
        accelerator = Accelerator(
            cpu=device.kind == "cpu",
            device_placement=False,
            # This only enables loss scaling: `_LossModule` applies autocast, for bfloat16 too.
            mixed_precision="fp16" if device.precision == "float16" else "no",
            dynamo_backend="no",
            kwargs_handlers=handlers,
        )
    except ValueError as error:  # such as other code in this process having set another precision
        raise ArtsimError(f"accelerate cannot train on {device}: {error}") from error
    mode = accelerator.distributed_type.value
    actual = (accelerator.device.type, accelerator.num_processes)
    if actual != (device.kind, world_size) or mode not in ("NO", "MULTI_CPU", "MULTI_GPU"):
        raise ArtsimError(
            f"Training needs {world_size} data-parallel process(es) on {device.kind}, but "
            f"accelerate is set up for {actual[1]} on {actual[0]} (distributed_type {mode}). Check "
            "ARTSIM_DEVICE and `accelerate config`."
        )
    atexit.register(accelerator.state.destroy_process_group)  # does nothing without a group
    return accelerator


def _finish_epoch(
    accelerator: Accelerator,
    state: TrainingState,
    schedule: Schedule,
    validate: ValidationFunction | None,
    stage: str,
) -> None:
    position = state.position
    row_count = position.sums.pop("rows", 1)
    metrics = {name: total / row_count for name, total in position.sums.items()}
    if validate:
        state.model.eval()
        with torch.no_grad():
            scores = validate()
        # Average over processes, so that rounding cannot make one stop early without the others.
        values = torch.tensor([float(v) for v in scores.values()], device=accelerator.device)
        means = accelerator.reduce(values, "mean").tolist()
        metrics |= {f"val_{name}": mean for name, mean in zip(scores, means, strict=True)}
        if metrics["val_loss"] < position.best_loss:
            position.best_loss, position.flat_epochs = metrics["val_loss"], 0
            if schedule.keep_best:
                state.update_best_weights()
        else:
            position.flat_epochs += 1
            if schedule.lr_plateau_epochs and not position.flat_epochs % schedule.lr_plateau_epochs:
                position.rate_factor /= 2
    position.epoch, position.batch, position.sums = position.epoch + 1, 0, {}
    position.history.append(
        {"stage": stage, "epoch": position.epoch, "step": position.step, **metrics}
    )
