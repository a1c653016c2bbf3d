"""A training stage's resumable state, in one safetensors file that is replaced atomically."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from artsim.metrics.results import Metrics
from artsim.runtime.errors import ArtsimError
from artsim.runtime.files import DocumentFormat, write_atomically

_STATE_FORMAT = DocumentFormat()


@dataclass
class Position:
    """The field names are stored keys."""

    epoch: int = 0  # epochs finished
    batch: int = 0  # batches finished in this epoch
    step: int = 0
    rate_factor: float = 1.0  # multiplies the learning rate
    best_loss: float = float("inf")
    flat_epochs: int = 0  # consecutive epochs without a lower validation loss
    sums: dict[str, float] = field(default_factory=dict)  # per metric in this epoch, and "rows"
    scaler: dict[str, float] = field(default_factory=dict)  # `GradScaler.state_dict()`
    history: list[Metrics] = field(default_factory=list)


class TrainingState:
    def __init__(self, path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.path, self.model, self.optimizer = path, model, optimizer
        self.position = Position()
        self.best_weights: dict[str, Tensor] = {}
        if path.exists():
            self._load_from_file()

    def update_best_weights(self) -> None:
        self.best_weights = {
            name: t.detach().clone() for name, t in self.model.state_dict().items()
        }

    def save_to_file(self) -> None:
        groups = {"model": self.model.state_dict(), "best": self.best_weights}
        groups |= {str(n): moments for n, moments in self.optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        metadata = {
            "format": str(_STATE_FORMAT.version),
            "position": json.dumps(asdict(self.position)),
        }
        # Unlike `save_file`, `write_bytes` raises OSError on a full disk.
        with write_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(safetensors.torch.save(tensors, metadata))

    def _load_from_file(self) -> None:
        groups: dict[str, dict[str, Tensor]] = {"best": {}}
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                _STATE_FORMAT.check_version(int(file.metadata()["format"]), str(self.path))
                self.position = Position(**json.loads(file.metadata()["position"]))
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/", 1)
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            self.model.load_state_dict(groups.pop("model"))
        except (
            safetensors.SafetensorError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
        ) as error:
            raise ArtsimError(
                f"The saved state {self.path} is corrupt. Delete it to restart the run."
            ) from error
        self.best_weights = groups.pop("best")
        moments = {int(index): members for index, members in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
