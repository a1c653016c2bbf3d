"""Time one visitor's examinations while another sends the costliest inputs that the limits allow.

python -m benchmarks.contention [NAME...]

Each load is compared with idle examinations just before it, on the same server over loopback.
"""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyvips
from fpdf import FPDF

from artsim.images.formats import MAX_MEGAPIXELS
from artsim.images.memory import MAX_DECODING_BYTES
from artsim.runtime.home import get_bundled_directory
from artsim.ui.limits import VISITOR_LIMITS
from benchmarks.measurement import ARTSIM_COMMAND, measure_seconds, print_row
from tests.browser import find_free_port
from tests.page_session import PageSession

SAMPLE_COUNT = 5
PAINTINGS = sorted((get_bundled_directory("assets") / "starter").glob("*.jpg"))
SETTINGS = "starter", "Vincent van Gogh", 24, "ours"

Load = Callable[[], None]


def require_text(expected: str, response: str) -> None:
    if expected not in response:
        raise RuntimeError(f"Expected {expected!r} in the response, got {response[:500]!r}.")


def examine_file(session: PageSession, path: Path) -> None:
    require_text("summary", session.call_handler("examine", session.upload_file(path), *SETTINGS))


def write_scan(path: Path, pixel_count: float, **options: object) -> Path:
    """Tile a painting, so that the file has detail everywhere."""
    size = int(pixel_count**0.5)
    painting = pyvips.Image.new_from_file(str(PAINTINGS[0]))
    painting.embed(0, 0, size, size, extend="mirror").write_to_file(str(path), **options)
    return path


def prepare_restyle(session: PageSession, directory: Path) -> Load:
    """Few steps, sent repeatedly. More steps or variants last longer at the same load."""
    options = "moderate", "restyle", "", "", "", "", "", None, 4, 7.5, 0, 1
    file = session.upload_file(PAINTINGS[0])

    def restyle_image() -> None:
        require_text("similarity", session.call_handler("generate", file, *options))

    restyle_image()  # imports torch, so that the measurement covers the optimization
    return restyle_image


def prepare_baseline(session: PageSession, directory: Path) -> Load:
    path = write_scan(directory / "baseline.jpg", MAX_MEGAPIXELS * 1e6, Q=40)
    return lambda: examine_file(session, path)


def prepare_progressive(session: PageSession, directory: Path) -> Load:
    pixel_count = 0.95 * MAX_DECODING_BYTES / 6  # three 16-bit coefficients per pixel
    path = write_scan(
        directory / "progressive.jpg", pixel_count, Q=60, interlace=True, subsample_mode="off"
    )

    def examine_twice() -> None:
        with closing(PageSession(session.url)) as other_session, ThreadPoolExecutor(2) as executor:
            list(executor.map(examine_file, [session, other_session], [path, path]))

    return examine_twice


def prepare_pdf(session: PageSession, directory: Path) -> Load:
    document, background = FPDF(), write_scan(directory / "background.jpg", 35e6, Q=30)
    for _ in range(2000):
        document.add_page()
        document.image(background, 0, 0, document.w)
    document.output(path := directory / "background.pdf")

    def submit_pdf() -> None:
        response = session.call_handler("submit_paths", None, [session.upload_file(path)])
        require_text("Examining", response)

    return submit_pdf


def prepare_batch(session: PageSession, directory: Path) -> Load:
    """Every image has a source, which is the slow path."""
    files = [session.upload_file(path) for path in PAINTINGS]
    batch = [files[index % len(files)] for index in range(VISITOR_LIMITS.max_batch_size)]

    def examine_batch() -> None:
        session.call_handler("submit_paths", None, batch)
        require_text("pictures examined", session.call_handler("examine_batch", None, *SETTINGS))

    return examine_batch


def prepare_report(session: PageSession, directory: Path) -> Load:
    """Reports the results of the "batch" load, which must come first."""
    fields = "", "", "A note. " * 1250
    return lambda: require_text(".pdf", session.call_handler("export_report", None, *fields))


# Restyle is first, so that the later peaks include torch's memory.
LOADS = {
    "restyle": ("Restyle", prepare_restyle),
    "baseline": (f"A JPEG of {MAX_MEGAPIXELS} megapixels", prepare_baseline),
    "progressive": ("The largest progressive JPEG, twice at once", prepare_progressive),
    "pdf": ("A PDF with one background on 2,000 pages", prepare_pdf),
    "batch": (f"A batch of {VISITOR_LIMITS.max_batch_size}", prepare_batch),
    "report": ("That batch's report", prepare_report),
}


def measure_load(title: str, load: Load, session: PageSession, server: psutil.Process) -> None:
    def time_examinations() -> list[float]:
        paths = PAINTINGS[:SAMPLE_COUNT]
        return [measure_seconds(lambda path=path: examine_file(session, path)) for path in paths]

    def repeat_load() -> None:
        while not is_measured.is_set():
            load()

    idle_times, is_measured, peak_bytes = time_examinations(), threading.Event(), 0
    with ThreadPoolExecutor(2) as executor:
        loading = executor.submit(repeat_load)
        time.sleep(1)  # for the load's upload
        measuring = executor.submit(time_examinations)
        measuring.add_done_callback(lambda _: is_measured.set())
        while not loading.done():
            with suppress(psutil.NoSuchProcess):
                processes = [server, *server.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(p.memory_info().rss for p in processes))
            time.sleep(0.05)
    loading.result()
    idle, loaded = statistics.median(idle_times), statistics.median(measuring.result())
    print_row(
        title,
        f"{idle:.2f} s idle, {loaded:.2f} s loaded ({loaded / idle:.1f} times; "
        f"slowest {max(measuring.result()):.2f} s), peak {peak_bytes / 1e9:.2f} GB",
    )


def main(names: list[str]) -> None:
    port = find_free_port()
    command = [*ARTSIM_COMMAND, "serve", "--visitors", "--host", "127.0.0.1", "--port", str(port)]
    url = f"http://127.0.0.1:{port}/"
    with (
        TemporaryDirectory() as directory,
        subprocess.Popen(command, stdout=subprocess.PIPE) as server,
    ):
        try:
            server.stdout.readline()
            with closing(PageSession(url)) as session, closing(PageSession(url)) as load_session:
                examine_file(session, PAINTINGS[0])  # waits for the models
                for name in names or LOADS:
                    title, prepare_load = LOADS[name]
                    load = prepare_load(load_session, Path(directory))
                    measure_load(title, load, session, psutil.Process(server.pid))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(sys.argv[1:])
