import numpy as np
from PIL import Image

import artsim
from artsim.copy_detection.match_classifier import fit_match_classifier
from artsim.images.transforms import adjust_hue


def test_fit_match_classifier_learns_disjunction_with_non_negative_weights():
    features = np.random.default_rng(0).uniform(size=(800, 3))
    labels = (features[:, 0] > 0.8) | (features[:, 1] > 0.8)
    features[:, 2] -= 0.2 * labels
    tensors = fit_match_classifier(features, labels, weight_decay=1e-5, seed=0)
    logits = np.logaddexp(0, features @ tensors["in"] + tensors["bias"]).sum(1) + tensors["shift"]
    assert ((logits > 0) == labels).mean() > 0.97
    assert tensors["in"].min() >= 0


def test_source_recipe_trains_model_that_examine_uses(home, starter, tmp_path):
    original = Image.open(starter / "mary-cassatt_summertime.jpg")
    adjust_hue(original, 60).save(copy_path := tmp_path / "copy.jpg")
    bundled_model = artsim.info()["models"]["source"]
    run = artsim.train("source", "example", settings={"synthetic": 13, "trials": 4})
    artsim.activate_run(run.name)
    assert artsim.info()["models"]["source"] != bundled_model
    assert artsim.run_results(run.name).tables[0].rows
    assert artsim.examine(copy_path).source.title == "Summertime"
