from PIL import Image

import artsim
from artsim.images.transforms import adjust_hue


def test_pairs_recipe_trains_model_that_compare_uses(home, starter, tmp_path):
    original_path = starter / "mary-cassatt_summertime.jpg"
    adjust_hue(Image.open(original_path), 60).save(copy_path := tmp_path / "copy.jpg")
    bundled_model = artsim.info()["models"]["pairs"]
    run = artsim.train("pairs", "example", settings={"synthetic": 13, "copies": 1})
    artsim.activate_run(run.name)
    assert artsim.info()["models"]["pairs"] != bundled_model
    assert artsim.run_results(run.name).tables[0].rows
    negative = artsim.compare(original_path, starter / "albrecht-durer_lion.jpg")
    assert artsim.compare(original_path, copy_path).similarity > negative.similarity + 0.3
