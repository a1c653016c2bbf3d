"""Benchmarks of the collection operations."""

import random

from gradio_client import handle_file

import artsim
from artsim.collection.editing import delete_stale_features
from artsim.collection.store import Collection
from benchmarks.interfaces.feature import FeatureBenchmark
from benchmarks.interfaces.harness import COLLECTION_NAME
from benchmarks.measurement import run_command

_WORK_COUNTS = {"10 works": 10, "200 works": 200}
_COLLECTIONS = {"27 works": "starter", "2,700 works": COLLECTION_NAME}
_DUPLICATE_WORK_COUNTS = {
    "10 works": 10,
    "300 works": 300,
}  # above 200 works, a prefilter skips most
_TAB = "#collections-tab"


class AddBenchmark(FeatureBenchmark):
    title, sizes = "Add pictures", _WORK_COUNTS

    def create_input(self, count):
        paths = self.harness.create_images(count, 1000)
        return paths[0].stem, paths

    def run_python(self, inputs):
        artsim.add_to_collection(*inputs)

    def run_cli(self, inputs):
        run_command("collection", "add", inputs[0], *inputs[1])

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("collection_add", inputs[0], list(map(handle_file, inputs[1])))

    def prepare_tab(self, inputs):
        tab = self.harness.open_tab("Collections")
        self.harness.click_buttons("Add works")
        tab.get_by_label("Add to collection").fill(inputs[0])

    def run_tab(self, inputs):
        self.harness.upload_files("#collection-files", inputs[1])
        self.harness.click_buttons("Add these files")
        self.harness.wait_for_text(_TAB, f"works to {inputs[0]}")


class CollectionBenchmark(FeatureBenchmark):
    """The first element of an input is a collection's name."""

    sizes = _COLLECTIONS

    def prepare_tab(self, inputs):
        self.harness.open_tab("Collections")
        self.harness.wait_for_text("#gallery", "works")
        self.harness.select_option("Collection", inputs[0])
        self.harness.wait_for_text("#gallery", f"{len(Collection(inputs[0])):,} works")
        self.harness.click_buttons("Manage this collection")


class SearchBenchmark(CollectionBenchmark):
    title, repeat_count = "Search by title", 3
    parameter, mode, expected_text = "words", "Title", "Remove 1 work"

    def create_input(self, name):
        (work,) = artsim.browse_collection(name, page=random.randrange(9), page_size=1).works
        return name, work.file

    def run_python(self, inputs):
        artsim.browse_collection(inputs[0], **{self.parameter: inputs[1]})

    def run_cli(self, inputs):
        run_command("collection", "show", inputs[0], f"--{self.parameter}", inputs[1])

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("collection_browse", inputs[0], **{self.parameter: inputs[1]})

    def prepare_tab(self, inputs):
        super().prepare_tab(inputs)
        self.harness.page.get_by_role("radio", name=self.mode).check()
        self.harness.page.wait_for_timeout(500)
        self.harness.page.get_by_label("Search", exact=True).fill(inputs[1])

    def run_tab(self, inputs):
        self.harness.page.keyboard.press("Enter")
        self.harness.wait_for_text("#gallery", self.expected_text)


class DescriptionBenchmark(SearchBenchmark):
    title = "Search by description"
    parameter, mode, expected_text = "description", "Description", "the best fit first"

    def create_input(self, name):
        return name, f"{random.randrange(1000)} boats on a beach"


class CorrectBenchmark(CollectionBenchmark):
    title, repeat_count = "Correct a record", 3

    def create_input(self, name):
        return name, artsim.browse_collection(name).works[0].id, str(random.getrandbits(30))

    def run_python(self, inputs):
        artsim.correct_work(*inputs[:2], year=inputs[2])

    def run_cli(self, inputs):
        run_command("collection", "edit", *inputs[:2], "--year", inputs[2])

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("collection_correct", *inputs[:2], {"year": inputs[2]})

    def prepare_tab(self, inputs):
        super().prepare_tab(inputs)
        self.harness.page.locator("#gallery .card").first.click()
        self.harness.click_buttons("Correct the record")
        self.harness.page.wait_for_timeout(500)
        self.harness.page.locator("#work").get_by_label("Year").fill(inputs[2])

    def run_tab(self, inputs):
        self.harness.click_buttons("Save the record")
        self.harness.wait_for_text("#gallery", inputs[2])


class DuplicatesBenchmark(CollectionBenchmark):
    title, sizes = "Find duplicates", _DUPLICATE_WORK_COUNTS

    def create_input(self, count):
        return [self.harness.create_collection(count)]

    def run_python(self, inputs):
        artsim.find_duplicates(*inputs)

    def run_cli(self, inputs):
        run_command("duplicates", *inputs)

    def run_tab(self, inputs):
        self.harness.click_buttons("Find duplicates and versions")
        self.harness.wait_for_text("#collection-jobs", f"versions in {inputs[0]}.")


class ExportBenchmark(CollectionBenchmark):
    title = "Export a collection"

    def create_input(self, name):
        return name, self.harness.create_directory()

    def run_python(self, inputs):
        artsim.export_collection(*inputs)

    def run_cli(self, inputs):
        run_command("collection", "export", *inputs)

    def run_tab(self, inputs):
        with self.harness.page.expect_download():
            self.harness.click_buttons("Export as one file")


class ImportBenchmark(AddBenchmark):
    title, sizes = "Import a collection", _COLLECTIONS

    def create_input(self, name):
        directory = self.harness.create_directory()
        return directory.name, [artsim.export_collection(name, directory)]

    def run_tab(self, inputs):
        self.harness.upload_files("#collection-files", inputs[1])
        self.harness.click_buttons("Add these files", f"Import as “{inputs[0]}”")
        self.harness.wait_for_text(_TAB, f"works to {inputs[0]}")


class RemoveBenchmark(CollectionBenchmark):
    title = "Remove all works"

    def create_input(self, name):
        copy, (file,) = ImportBenchmark(self.harness).create_input(name)
        artsim.import_collection(file, copy)
        return copy, Collection(copy).list_ids()

    def run_python(self, inputs):
        artsim.remove_works(*inputs)

    def run_cli(self, inputs):
        run_command("collection", "remove", inputs[0], *inputs[1])

    def run_endpoint(self, inputs):
        self.harness.call_endpoint("collection_remove", *inputs)

    def prepare_tab(self, inputs):
        super().prepare_tab(inputs)
        self.harness.page.get_by_label("Search", exact=True).fill("jpg")
        self.harness.page.keyboard.press("Enter")
        self.harness.click_buttons(f"Remove {len(inputs[1]):,} works…")

    def run_tab(self, inputs):
        self.harness.page.get_by_role("dialog").get_by_role("button", name="Remove").click()
        self.harness.wait_for_text("#gallery", "No work fits")


class ReindexBenchmark(CollectionBenchmark):
    title, sizes = "Index for another model", _WORK_COUNTS

    def create_input(self, count):
        name = self.harness.create_collection(count)
        delete_stale_features(Collection(name), active_names=())
        return [name]

    def run_python(self, inputs):
        artsim.reindex_collection(*inputs)

    def run_cli(self, inputs):
        run_command("collection", "reindex", *inputs)

    def run_tab(self, inputs):
        self.harness.click_buttons("Update for the current models")
        self.harness.wait_for_text(_TAB, f"{inputs[0]} is indexed")


BENCHMARKS = (
    AddBenchmark,
    SearchBenchmark,
    DescriptionBenchmark,
    CorrectBenchmark,
    DuplicatesBenchmark,
    ExportBenchmark,
    ImportBenchmark,
    RemoveBenchmark,
    ReindexBenchmark,
)
