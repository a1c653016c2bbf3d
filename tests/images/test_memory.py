import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import pyvips
from PIL import Image

from artsim.images import memory
from artsim.images.formats import ImageError
from artsim.images.loader import load_picture
from artsim.images.memory import MAX_DECODING_BYTES, reserve_memory
from tests.images.helpers import HARVEST, encode_image


def test_reserve_memory_serializes_large_decodes_and_admits_small_ones():
    has_started = threading.Event()

    def decode_large_image():
        with reserve_memory(MAX_DECODING_BYTES // 2 + 1):
            has_started.set()

    with ThreadPoolExecutor(1) as executor:
        with reserve_memory(MAX_DECODING_BYTES // 2):
            executor.submit(decode_large_image)
            assert load_picture(encode_image(HARVEST, "JPEG")).size == HARVEST.size
            assert not has_started.wait(0.1)
        assert has_started.wait(60)


@pytest.mark.parametrize(
    ("whole_suffix", "streamed_suffix"),
    [(".jpg[interlace]", ".jpg"), (".png[interlace]", ".png"), (".webp", ".tif")],
)
def test_load_picture_counts_memory_of_formats_that_are_held_whole(
    monkeypatch, whole_suffix, streamed_suffix
):
    monkeypatch.setattr(memory, "MAX_DECODING_BYTES", 3_000_000)
    image = pyvips.Image.black(200, 1600 * 4, bands=3).copy(interpretation="srgb")
    assert load_picture(image.write_to_buffer(streamed_suffix), 64).size == (200, 6400)
    with pytest.raises(ImageError, match="the limit is 3 MB"):
        load_picture(image.write_to_buffer(whole_suffix), 64)


def test_load_picture_rejects_largest_progressive_jpeg_from_header():
    content = bytearray(encode_image(HARVEST, "JPEG", progressive=True, subsampling=0))
    size_offset = content.index(b"\xff\xc2") + 5
    content[size_offset : size_offset + 4] = (17_000).to_bytes(2) * 2
    with pytest.raises(ImageError, match=r"takes 1,7\d\d MB .* baseline JPEG"):
        load_picture(bytes(content))


def test_load_picture_rejects_jpeg_with_excessive_scans():
    content = encode_image(HARVEST, "JPEG", progressive=True)[:-2]
    last_scan = content[content.rindex(b"\xff\xda") :][:12]
    with pytest.raises(ImageError, match="more than 200 scans"):
        load_picture(content + last_scan * 300 + b"\xff\xd9")


def test_load_picture_returns_smaller_image_if_large_side_exceeds_budget(monkeypatch):
    monkeypatch.setattr(memory, "MAX_DECODING_BYTES", 45_000_000)
    loaded = load_picture(encode_image(Image.new("L", (2000, 2000)), "JPEG"), 2000)
    assert (loaded.size, loaded.image.size) == ((2000, 2000), (1500, 1500))
