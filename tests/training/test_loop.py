import json

import numpy as np
import pytest
import safetensors
import torch

from artsim.runtime.errors import ArtsimError, Cancelled
from artsim.training import loop
from tests.training.targets import build_cancelling_progress, fit_linear_model


def read_state(directory):
    with safetensors.safe_open(directory / "training.safetensors", "pt") as file:
        return set(file.keys()), json.loads(file.metadata()["position"])


def test_fit_model_halves_rate_stops_early_and_restores_best_epoch(tmp_path):
    losses, epoch_weights = iter([3, 1, 2, 2, 2, 2, 2, 0]), []

    def record_weights(model):
        epoch_weights.append(model.weight[0].tolist())
        return {"loss": next(losses)}

    schedule = {"learning_rate": 1e-3, "early_stopping_epochs": 5, "lr_plateau_epochs": 3}
    weights, history = fit_linear_model(tmp_path, record_weights, epochs=20, **schedule)
    assert len(history) == 7
    assert weights == epoch_weights[1]
    update_norms = np.linalg.norm(np.diff(epoch_weights, axis=0), axis=1)
    assert update_norms[4] / update_norms[3] == pytest.approx(0.5, abs=0.15)


def test_state_file_keeps_released_keys(tmp_path):
    fit_linear_model(tmp_path, lambda model: {"loss": 1}, epochs=1)
    tensor_keys, position = read_state(tmp_path)
    expected = {f"{g}/{name}" for g in ("model", "best") for name in ("weight", "bias", "unused")}
    expected |= {f"{i}/{name}" for i in (0, 1) for name in ("step", "exp_avg", "exp_avg_sq")}
    assert tensor_keys == expected
    fields = "epoch batch step rate_factor best_loss flat_epochs sums scaler history"
    assert list(position) == fields.split()


def test_loss_scale_is_restored_on_resume(tmp_path, monkeypatch):
    create_accelerator = loop._create_accelerator

    def create_scaling_accelerator():
        """accelerate creates a scaler only on a GPU. This one doubles its scale at each step."""
        accelerator = create_accelerator()
        accelerator.scaler = torch.amp.GradScaler("cpu", init_scale=1, growth_interval=1)
        return accelerator

    expected_weights, _ = fit_linear_model(tmp_path / "unscaled")
    monkeypatch.setattr(loop, "_create_accelerator", create_scaling_accelerator)
    with pytest.raises(Cancelled):
        fit_linear_model(tmp_path, progress=build_cancelling_progress(4))
    weights, _ = fit_linear_model(tmp_path)
    assert read_state(tmp_path)[1]["scaler"]["scale"] == 2**15
    assert weights == expected_weights


def test_fit_model_rejects_non_finite_loss(tmp_path):
    with pytest.raises(ArtsimError, match="diverged"):
        fit_linear_model(tmp_path, learning_rate=1e30)


def test_fit_model_rejects_world_size_that_accelerate_did_not_join(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "get_world_size", lambda: 2)
    with pytest.raises(ArtsimError, match=r"process.* 1|1 process"):
        fit_linear_model(tmp_path)
