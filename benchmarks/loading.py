"""Load scans of the largest WikiArt size, each in a new process.

python -m benchmarks.loading
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from artsim.images.loader import load_picture
from artsim.runtime.home import get_bundled_directory
from benchmarks.measurement import get_peak_megabytes, measure_seconds, print_row

WIDTH, HEIGHT = 15_754, 17_768
ENCODINGS = {
    "JPEG": ("scan.jpg", {"Q": 90}),
    "TIFF": ("scan.tif", {}),
    "TIFF with LZW": ("scan.tif", {"compression": "lzw"}),
    "progressive JPEG": ("scan.jpg", {"Q": 90, "interlace": True}),
}


def main() -> None:
    import pyvips

    painting = get_bundled_directory("assets") / "starter" / "vincent-van-gogh_the-harvest.jpg"
    with TemporaryDirectory() as directory:
        for encoding, (name, options) in ENCODINGS.items():
            scan = pyvips.Image.thumbnail(str(painting), WIDTH, height=HEIGHT, size="force")
            scan.write_to_file(str(path := Path(directory, name)), **options)
            measured = subprocess.check_output(
                [sys.executable, "-m", __spec__.name, path], text=True
            )
            size = path.stat().st_size / 1e6
            print_row(
                f"Loading a {WIDTH:,} x {HEIGHT:,} {encoding} of {size:,.0f} MB", measured.strip()
            )


if __name__ == "__main__":
    if sys.argv[1:]:
        duration = measure_seconds(lambda: load_picture(sys.argv[1]))
        print(f"{duration:.1f} s, {get_peak_megabytes():.0f} MB")
    else:
        main()
