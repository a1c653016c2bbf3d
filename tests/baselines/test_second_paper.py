import numpy as np
import pytest

from artsim.baselines.dinov2 import svm
from artsim.baselines.dinov2.evaluate import CONTROL_NAME
from artsim.baselines.query_figure import plot_query_figure
from artsim.collection.adding import add_entries
from artsim.collection.features import read_features
from artsim.collection.records import Entry, Record
from artsim.collection.store import Collection
from artsim.encoders.cache import Sample
from artsim.pipeline.activation import activate_run, reindex, restore_model
from artsim.pipeline.evaluation import run_results
from artsim.pipeline.query_figure import query_figure
from artsim.pipeline.registry import list_active_features, load_model
from artsim.pipeline.training import train
from artsim.runtime.errors import ArtsimError
from artsim.runtime.progress import ignore_progress

BASELINE_SETTINGS = {
    "encoder": "facebook/dinov2-small",
    "train_pictures": 4,
    "held_out_pictures": 2,
}
FINETUNE_SETTINGS = BASELINE_SETTINGS | {"iterations": 5, "batch_size": 4, "validate_every": 2}


@pytest.fixture(scope="module")
def finetune_run(new_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARTSIM_HOME", str(new_home()))
        yield train("finetune", "example", name="tuned", settings=FINETUNE_SETTINGS)


def test_finetune_lowers_loss_and_reports_iteration_count(finetune_run):
    results = run_results("tuned")
    assert [row["step"] for row in results.history] == [2, 4, 5]
    assert results.history[-1]["loss"] < results.history[0]["loss"]
    model_row = results.tables[0].rows[0]
    assert model_row["Method"].endswith("5 iterations")
    assert "Queries: 2 Vincent van Gogh, 2 Plagiarized, 1 Other." in results.tables[0].note
    authentic = (2 * model_row["Vincent van Gogh"] + model_row["Other"]) / 3
    balanced = (authentic + model_row["Plagiarized"]) / 2
    assert model_row["Balanced accuracy"].value == pytest.approx(balanced, abs=1e-4)


def test_baseline_matches_raw_dinov2_and_reuses_hidden_states(finetune_run, monkeypatch):
    monkeypatch.setattr("artsim.baselines.dinov2.network.compute_hidden_states", None)  # cached
    run = train("baseline", "example", settings=BASELINE_SETTINGS)
    recognition, retrieval = run_results(run.name).tables[:2]
    assert recognition.rows[0]["Decided by"].startswith("Cosine below")
    model_row, control, _, raw = retrieval.rows[:4]
    assert control == model_row | {"Method": CONTROL_NAME}
    assert recognition.rows[1] == run_results("tuned").tables[0].rows[1]
    assert model_row["mAP"].value == pytest.approx(raw["mAP"].value, abs=0.02)


def test_finetune_without_learning_equals_the_control(finetune_run, monkeypatch):
    fitted_weights, fit_svm = [], svm.fit_svm

    def record_svm(*arguments):
        fitted_weights.append(fit_svm(*arguments))
        return fitted_weights[-1]

    monkeypatch.setattr(svm, "fit_svm", record_svm)
    monkeypatch.setattr("artsim.baselines.dinov2.network.compute_hidden_states", None)  # cached
    settings = FINETUNE_SETTINGS | {"iterations": 1, "learning_rate": 0, "svm_c": 30}
    for table in run_results(train("finetune", "example", settings=settings).name).tables[:2]:
        model_row, control = table.rows[:2]
        assert control == model_row | {"Method": CONTROL_NAME}
    model_weights, control_weights = map(np.concatenate, fitted_weights)
    # A checkpoint rounds the top blocks to float16, so the embeddings differ slightly.
    assert np.linalg.norm(model_weights - control_weights) < 0.05 * np.linalg.norm(model_weights)


@pytest.mark.parametrize("imitations", [False, True])
def test_query_figure_outlines_incorrect_results(finetune_run, imitations):
    query = (
        finetune_run.folder.parents[1] / "datasets/example/detail/vincent-van-gogh_the-harvest.jpg"
    )
    figure = query_figure("finetune", "example", query, imitations=imitations)
    nearest, artist, others = figure.rows.values()
    assert ("Plagiarized" in [image.class_name for image in nearest]) == imitations
    assert [image.score for image in nearest] == sorted((f.score for f in nearest), reverse=True)
    assert all(image.wrong == (image.class_name != "Vincent van Gogh") for image in nearest)
    assert {image.class_name for image in artist} == {"Vincent van Gogh"}
    assert {image.class_name for image in others} == {"Other"}
    assert figure.wrong == (figure.label == "authentic")
    outlined = [axes.spines["top"].get_visible() for axes in plot_query_figure(figure).axes]
    assert sum(outlined) == figure.wrong + sum(image.wrong for image in nearest + others)


def test_activated_finetune_run_reindexes_collections(finetune_run, starter):
    paintings, collection = sorted(starter.glob("*.jpg"))[:2], Collection("few", create=True)
    add_entries(
        collection,
        [Entry(Record(file=path.name), path) for path in paintings],
        list_active_features(),
    )
    head = load_model(finetune_run.folder)
    assert activate_run("tuned") == "artist"
    assert not read_features(collection, head.feature, collection.list_ids())
    reindex()
    stored = np.stack(list(read_features(collection, head.feature, collection.list_ids()).values()))
    expected = head.embed_samples([Sample(path) for path in paintings], ignore_progress)
    assert (stored * expected).sum(1).min() > 0.95
    restore_model("artist")


def test_finetune_reports_missing_class(finetune_run):
    with pytest.raises(ArtsimError, match="no paintings by Frida Kahlo"):
        train("finetune", "example", settings=FINETUNE_SETTINGS | {"artist": "Frida Kahlo"})
