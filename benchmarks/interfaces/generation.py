"""Generate, with the engines that a CPU can run."""

import artsim
from benchmarks.interfaces.feature import IMAGE_SIZES, FeatureBenchmark
from benchmarks.measurement import run_command

_STEP_COUNT = 4  # few enough that the data set overhead is measurable


class ImageBenchmark(FeatureBenchmark):
    sizes = IMAGE_SIZES

    def create_input(self, image_size):
        return *self.harness.create_images(1, image_size), self.harness.create_directory()

    def prepare_tab(self, inputs):
        self.harness.open_tab("Generate").get_by_label(self.engine, exact=True).check()
        self.harness.upload_files("#generate-upload", inputs[0])
        self.harness.wait_for_text("#generate-original", inputs[0].stem)


class EditBenchmark(ImageBenchmark):
    title, engine, repeat_count = "Make a plain edit", "Plain edit", 3

    def run_python(self, inputs):
        artsim.edit_picture(*inputs, mirror=True)

    def run_cli(self, inputs):
        run_command("edit", inputs[0], "--out", inputs[1], "--mirror")

    def prepare_tab(self, inputs):
        super().prepare_tab(inputs)
        self.harness.page.get_by_label("Mirror", exact=True).check()

    def run_tab(self, inputs):
        self.harness.click_buttons("Apply the edit")
        self.harness.wait_for_text("#variants", "Mirrored")


class RestyleBenchmark(ImageBenchmark):
    title, engine = "Restyle, moderate", "Restyle"

    def run_python(self, inputs):
        artsim.generate(*inputs, artsim.GenerationSettings(engine="restyle"))

    def run_cli(self, inputs):
        run_command("generate", inputs[0], "--out", inputs[1], "--engine", "restyle")

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("generate", inputs[0], engine="restyle")

    def run_tab(self, inputs):
        self.harness.page.locator("#generate-start").click()
        self.harness.wait_for_text("#variants", "Siamese similarity")


class DataSetBenchmark(FeatureBenchmark):
    title, sizes = f"Generate a data set, {_STEP_COUNT} steps", {"2 works": 2, "6 works": 6}

    def create_input(self, count):
        return self.harness.create_collection(count), self.harness.create_directory()

    def run_python(self, inputs):
        settings = artsim.GenerationSettings(engine="restyle", steps=_STEP_COUNT)
        artsim.generate_dataset(*inputs, settings)

    def run_cli(self, inputs):
        options = ("--engine", "restyle", "--steps", _STEP_COUNT)
        run_command("dataset", inputs[0], "--out", inputs[1], *options)

    def prepare_tab(self, inputs):
        tab = self.harness.open_tab("Generate")
        tab.get_by_label("Restyle", exact=True).check()
        self.harness.click_buttons("Settings", "Make a data set")
        tab.get_by_label("number input for Steps").fill(str(_STEP_COUNT))
        self.harness.select_option("Collection", inputs[0])
        tab.get_by_role("textbox", name="Folder", exact=True).fill(str(inputs[1]))

    def run_tab(self, inputs):
        self.harness.click_buttons("Start the data set")
        self.harness.wait_for_text("#dataset", f"generated picture in {inputs[1].resolve()}")


BENCHMARKS = (EditBenchmark, RestyleBenchmark, DataSetBenchmark)
