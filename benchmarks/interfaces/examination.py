"""Examine and Compare."""

from concurrent.futures import ThreadPoolExecutor

import httpx

import artsim
from artsim.runtime.tables import write_table
from benchmarks.interfaces.feature import IMAGE_SIZES, FeatureBenchmark
from benchmarks.interfaces.harness import COLLECTION_NAME
from benchmarks.measurement import run_command


class ExamineBenchmark(FeatureBenchmark):
    title, sizes, repeat_count = "Examine a picture", IMAGE_SIZES, 5

    def create_input(self, image_size):
        return self.harness.create_images(1, image_size)

    def run_python(self, paths):
        return list(artsim.examine_all(paths, collection=COLLECTION_NAME))

    def run_cli(self, paths):
        run_command("examine", *paths, "--collection", COLLECTION_NAME)

    def run_endpoint(self, paths):
        with ThreadPoolExecutor(3) as callers:
            list(
                callers.map(
                    lambda p: self.harness.call_endpoint("examine", p, COLLECTION_NAME), paths
                )
            )

    def prepare_tab(self, paths):
        self.harness.open_tab("Examine")
        self.harness.wait_for_text("#examine-tab", f"collection: {COLLECTION_NAME}")

    def run_tab(self, paths):
        self.harness.upload_files("#suspects", paths)
        if len(paths) == 1:
            self.harness.wait_for_text("#findings", paths[0].name)
        else:
            self.harness.wait_for_text("#batch", f"{len(paths)} pictures examined")


class BatchBenchmark(ExamineBenchmark):
    title, sizes, repeat_count = "Examine a batch", {"5 pictures": 5, "50 pictures": 50}, 1

    def create_input(self, count):
        return self.harness.create_images(count, 1000)


class ReportBenchmark(FeatureBenchmark):
    """The command has to examine the pictures too."""

    title, sizes = "Write the report", {"1 picture": 1, "50 pictures": 50}

    def create_input(self, count):
        paths = self.harness.create_images(count, 1000)
        return (
            paths,
            ExamineBenchmark(self.harness).run_python(paths),
            self.harness.create_directory() / "report.pdf",
        )

    def run_python(self, inputs):
        artsim.write_report(*inputs[1:])

    def run_cli(self, inputs):
        paths, _, report = inputs
        run_command("examine", *paths, "--collection", COLLECTION_NAME, "--report", report)

    def prepare_tab(self, inputs):
        (examine := ExamineBenchmark(self.harness)).prepare_tab(inputs[0])
        examine.run_tab(inputs[0])

    def run_tab(self, inputs):
        with self.harness.page.expect_download():
            self.harness.click_buttons("Download the report")


class CompareBenchmark(FeatureBenchmark):
    """The tab also matches the pair, and draws the evidence and the histogram."""

    title, sizes, repeat_count = "Compare a pair", IMAGE_SIZES, 5

    def create_input(self, image_size):
        return self.harness.create_images(2, image_size)

    def run_python(self, pair):
        artsim.compare(*pair)

    def run_cli(self, pair):
        run_command("compare", *pair)

    def run_endpoint(self, pair):
        self.harness.call_endpoint("compare", *pair)

    def prepare_tab(self, pair):
        self.harness.open_tab("Compare")
        self.harness.upload_files("#compare-original", pair[0])
        self.harness.wait_for_text("#comparison", pair[0].name)

    def run_tab(self, pair):
        self.harness.upload_files("#compare-suspect", pair[1])
        self.harness.wait_for_text("#comparison", "Evidence")


class CompareOverHttpBenchmark(FeatureBenchmark):
    """Without gradio_client, which sets up TLS for each request and polls every 50 ms."""

    title, sizes, repeat_count = "The same, by plain HTTP requests", IMAGE_SIZES, 15

    def __init__(self, harness):
        super().__init__(harness)
        self.http = httpx.Client(
            base_url=harness.client.src_prefixed, headers=harness.client.headers
        )

    def create_input(self, image_size):
        return self.harness.create_images(2, image_size)

    def run_endpoint(self, pair):
        uploaded = self.http.post(
            "upload", files=[("files", (p.name, p.read_bytes())) for p in pair]
        )
        files = [{"path": path, "meta": {"_type": "gradio.FileData"}} for path in uploaded.json()]
        event = self.http.post("call/compare", json={"data": files}).json()["event_id"]
        assert "similarity" in self.http.get(f"call/compare/{event}").text


class PairsBenchmark(FeatureBenchmark):
    title, sizes = "Compare a table of pairs", {"10 pairs": 10, "200 pairs": 200}

    def create_input(self, count):
        paths = self.harness.create_images(2 * count, 1000)
        pairs, table = list(zip(paths[::2], paths[1::2], strict=True)), paths[0].with_suffix(".csv")
        write_table(table, "ab", ({"a": a, "b": b} for a, b in pairs))
        return pairs, table

    def run_python(self, inputs):
        list(artsim.compare_all(inputs[0]))

    def run_cli(self, inputs):
        run_command("compare", "--pairs", inputs[1])


BENCHMARKS = (
    ExamineBenchmark,
    BatchBenchmark,
    ReportBenchmark,
    CompareBenchmark,
    CompareOverHttpBenchmark,
    PairsBenchmark,
)
