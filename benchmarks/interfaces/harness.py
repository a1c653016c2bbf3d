"""A running workbench with a client and a browser, and inputs that no cache has seen."""

import random
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from gradio_client import Client, handle_file
from playwright.sync_api import Locator, Page, sync_playwright

import artsim
from artsim.images import transforms
from artsim.images.loader import load_picture
from benchmarks.measurement import ARTSIM_COMMAND, measure_median_seconds, print_row, run_command
from tests.browser import create_client, find_free_port, open_tab, start_chromium

COLLECTION_NAME = "benchmark"
_CONTAINS_TEXT_SCRIPT = (
    "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
)


@dataclass
class BenchmarkHarness:
    image_paths: list[Path]  # none is in the collection
    temporary_directory: Path
    url: str
    client: Client
    page: Page

    def create_directory(self) -> Path:
        return Path(mkdtemp(dir=self.temporary_directory))

    def create_images(self, count: int, image_size: int) -> list[Path]:
        """Write images to a new directory. Each is cropped at random, so that no cache holds it."""
        directory, paths = self.create_directory(), []
        for source in random.sample(self.image_paths, count):
            box = (random.uniform(0, 0.03), random.uniform(0, 0.03), 1, 1)
            image = transforms.crop_image(load_picture(source).image, box)
            size = [round(length * image_size / max(image.size)) for length in image.size]
            paths.append(directory / f"{random.getrandbits(40):x}.jpg")
            image.resize(size).save(paths[-1], quality=90)
        return paths

    def create_collection(self, works: int) -> str:
        paths = self.create_images(works, 500)
        artsim.add_to_collection(paths[0].stem, paths)
        return paths[0].stem

    def call_endpoint(self, endpoint: str, *inputs: Any, **options: Any) -> Any:
        uploaded = [handle_file(value) if isinstance(value, Path) else value for value in inputs]
        return self.client.predict(*uploaded, api_name=f"/{endpoint}", **options)

    def open_tab(self, tab: str) -> Locator:
        self.page.goto(self.url)
        self.wait_for_text("#examine-tab", "Settings ·")
        return open_tab(self.page, tab)

    def click_buttons(self, *buttons: str) -> None:
        for name in buttons:
            self.page.get_by_role("button", name=name).first.click()

    def select_option(self, label: str, option: str) -> None:
        self.page.get_by_role("combobox", name=label, exact=True).click()
        self.page.get_by_role("option", name=option).first.click()

    def upload_files(self, box: str, files: Path | list[Path]) -> None:
        self.page.locator(f"{box} input[type=file]").first.set_input_files(files)

    def wait_for_text(self, selector: str, text: str) -> None:
        wait_for_text(self.page, selector, text)


def wait_for_text(page: Page, selector: str, text: str) -> None:
    """Poll every 10 ms. A Playwright locator polls only every 500 ms."""
    page.wait_for_function(_CONTAINS_TEXT_SCRIPT, arg=[selector, text], polling=10)


@contextmanager
def start_harness(image_paths: list[Path]) -> Iterator[BenchmarkHarness]:
    print_row("`artsim --help`", f"{measure_median_seconds(run_command, ['--help'] * 5):.2f} s")
    with TemporaryDirectory() as temporary_directory, sync_playwright() as playwright:
        page = start_chromium(playwright).new_page()
        page.set_default_timeout(180_000)
        port, started = find_free_port(), time.perf_counter()
        serving = [*ARTSIM_COMMAND, "serve", "--port", str(port)]
        with subprocess.Popen(serving, stdout=subprocess.PIPE) as server:
            try:
                url = re.findall(r"http\S+", server.stdout.readline().decode())[0]
                served = time.perf_counter() - started
                page.goto(url)
                wait_for_text(page, "#examine-tab", "try an example")
                drawn = time.perf_counter() - started
                wait_for_text(page, "#examine-tab", "Settings ·")
                built = time.perf_counter() - started
                print_row(
                    "The page is served; drawn; has its starter collection",
                    f"{served:.1f} s; {drawn:.1f} s; {built:.1f} s",
                )
                with closing(create_client(url)) as client:
                    yield BenchmarkHarness(
                        image_paths, Path(temporary_directory), url, client, page
                    )
            finally:
                server.terminate()
