from artsim.pipeline.evaluation import run_results
from artsim.pipeline.registry import load_model
from artsim.pipeline.training import train
from tests.ai_detection.solarized_dataset import write_solarized_dataset


def test_canvas_recipe_lowers_loss_and_evaluates(starter, tmp_path):
    run = train("canvas", write_solarized_dataset(starter, tmp_path), settings={"scenes": 16})
    results = run_results(run.name)
    assert load_model(run.folder).checkpoint.role == "canvas"
    assert results.history[-1]["loss"] < 0.7 * results.history[0]["loss"]
    assert [row["Group"] for row in results.tables[0].rows] == ["Bare pictures", "Synthetic scenes"]
