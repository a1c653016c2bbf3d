from artsim.pipeline.evaluation import run_results
from artsim.pipeline.training import train
from tests.ai_detection.solarized_dataset import write_solarized_dataset


def test_protocol_recipe_predicts_with_its_own_classifier(starter, tmp_path):
    run = train("protocol", write_solarized_dataset(starter, tmp_path))
    model_row = run_results(run.name).tables[0].rows[0]
    assert model_row["Decided by"] == "Its own classifier"
    assert model_row["Balanced accuracy"].value >= 0.75
