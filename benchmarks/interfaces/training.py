"""Train and Evaluate, with the first paper's network at its default settings."""

import time

import artsim
from artsim.images import transforms
from artsim.images.loader import load_picture
from artsim.runtime.tables import write_table
from benchmarks.interfaces.feature import FeatureBenchmark
from benchmarks.measurement import run_command

_RECIPE = "siamese"
_PAIR_COUNTS = {"30 pairs": 30, "300 pairs": 300}
_RECIPE_NAMES = {"`baseline`": "baseline", "`origin`": "origin"}  # the fewest tables, and the most


class PairDataBenchmark(FeatureBenchmark):
    sizes = _PAIR_COUNTS

    def create_input(self, count):
        rows = []
        for path in self.harness.create_images(count, 500):
            edited = transforms.adjust_hue(transforms.hflip_image(load_picture(path).image), 90)
            edited.save(derived := path.with_stem(f"{path.stem}-edited"))
            rows.append({"original": path.name, "derived": derived.name})
        write_table(path.with_name("pairs.csv"), ("original", "derived"), rows)
        return path.parent

    def run_endpoint(self, data):
        job = self.harness.call_endpoint(self.action, _RECIPE, str(data))["job"]
        while (state := self.harness.call_endpoint("job_status", job)["state"]) == "running":
            time.sleep(0.25)
        assert state == "finished", state

    def run_python(self, data):
        getattr(artsim, self.action)(_RECIPE, data)

    def run_cli(self, data):
        run_command(self.action, _RECIPE, data)


class TrainBenchmark(PairDataBenchmark):
    title, action = "Train `siamese`", "train"

    def prepare_tab(self, data):
        tab = self.harness.open_tab("Train")
        tab.get_by_label("Data set").fill(str(data))
        self.harness.click_buttons("Settings")
        tab.get_by_label("Run name").fill(f"run {data.name}.1")

    def run_tab(self, data):
        self.harness.click_buttons("Start training")
        self.harness.page.wait_for_selector("#train-jobs progress")
        self.harness.wait_for_text("#train-jobs", "has this run's full results")


class EvaluateBenchmark(PairDataBenchmark):
    title, action = "Evaluate `siamese`", "evaluate"

    def prepare_tab(self, data):
        tab = self.harness.open_tab("Evaluate")
        self.harness.wait_for_text("#results", "Distributions")
        self.harness.click_buttons("Evaluate a model on a data set")
        tab.get_by_label("Data set").first.fill(str(data))

    def run_tab(self, data):
        self.harness.click_buttons("Start the evaluation")
        self.harness.wait_for_text("#results", f"split of {data.name}")


class ResultsBenchmark(FeatureBenchmark):
    title, repeat_count = "Read stored results", 3
    sizes = _RECIPE_NAMES

    def create_input(self, recipe):
        return recipe, artsim.stored_results(recipe).about["title"]

    def run_python(self, inputs):
        artsim.stored_results(inputs[0])

    def run_cli(self, inputs):
        run_command("evaluate", inputs[0])

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("results", inputs[0])

    def prepare_tab(self, inputs):
        self.harness.open_tab("Evaluate")
        self.harness.wait_for_text("#results", "Distributions")

    def run_tab(self, inputs):
        self.harness.select_option("Results of", inputs[1])
        self.harness.wait_for_text("#results", f"{inputs[1]}, on the")


BENCHMARKS = (TrainBenchmark, EvaluateBenchmark, ResultsBenchmark)
