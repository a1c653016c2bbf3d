"""Decode TIFF. tifffile reads the structure, and the pixels that libvips cannot stream."""

import logging
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyvips
import tifffile
from tifffile import PHOTOMETRIC, TiffPage

from artsim.images.decoders.output import (
    DecoderOutput,
    compute_scale,
    estimate_output_bytes,
)
from artsim.images.decoders.vips import decode_stream, downscale_image, open_image, wrap_array
from artsim.images.formats import MAX_PAGE_COUNT, MIN_IMAGE_SIZE, ImageError, check_size
from artsim.images.memory import reserve_memory

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # errors are raised instead

_ORIENTATION_TAG = 274
_RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_MIN_THUMBNAIL_REDUCTION = 3  # for a page that lacks the flag for reduced resolution
_REMEDY = "Save it with LZW compression, or at a smaller size."


def decode_file(file: BinaryIO, max_size: int, page_index: int = 0) -> DecoderOutput:
    with _open_tiff(file) as tiff:
        if not _is_camera_raw(tiff):
            pages = _list_pages(tiff)
            return replace(_decode_page(file, pages[page_index], max_size), page_count=len(pages))
    from artsim.images.decoders import raw

    return raw.decode_file(file, max_size)


def count_pages(file: BinaryIO) -> int:
    with _open_tiff(file) as tiff:
        return 1 if _is_camera_raw(tiff) else len(_list_pages(tiff))


def _open_tiff(file: BinaryIO) -> tifffile.TiffFile:
    file.seek(0)
    return tifffile.TiffFile(file, name="image.tif", is_lsm=False, is_scanimage=False)


def _list_subimages(page: TiffPage) -> list[TiffPage]:
    return [subimage.aspage() for subimage in islice(page.pages or (), 16)]


def _is_camera_raw(tiff: tifffile.TiffFile) -> bool:
    first = tiff.pages.first
    pages = [first, *_list_subimages(first)]
    return first.is_dng or any(page.photometric in _RAW_PHOTOMETRICS for page in pages)


def _list_pages(tiff: tifffile.TiffFile) -> list[TiffPage]:
    """Return the pages that a viewer shows, without thumbnails, pyramid levels and masks."""
    directories = [page.aspage() for page in islice(tiff.pages, MAX_PAGE_COUNT + 1)]
    if len(directories) > MAX_PAGE_COUNT:
        raise ImageError(f"The TIFF has more than {MAX_PAGE_COUNT:,} pages.")
    pages: list[TiffPage] = []
    for directory in directories:
        subimages = _list_subimages(directory) if directory.is_reduced else []
        page = next((image for image in subimages if not image.is_reduced), directory)
        if not (page.is_reduced or page.is_mask or (pages and _is_thumbnail(page, pages[-1]))):
            pages.append(page)
    if len(pages) > 1 and _is_thumbnail(pages[0], pages[1]):
        del pages[0]
    return pages or directories[:1]


def _is_thumbnail(page: TiffPage, original: TiffPage) -> bool:
    if min(page.imagewidth, page.imagelength) < MIN_IMAGE_SIZE:
        return True
    reduction = original.imagewidth / page.imagewidth
    has_same_shape = abs(original.imagelength / max(reduction, 1) - page.imagelength) <= 2
    return reduction >= _MIN_THUMBNAIL_REDUCTION and has_same_shape


def _decode_page(file: BinaryIO, page: TiffPage, max_size: int) -> DecoderOutput:
    check_size(page.imagewidth, page.imagelength)
    segment_ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    try:
        return _stream_page(file, page, max_size)
    except OSError:  # libvips lacks Zstandard, LZMA, packed 12-bit samples, 8-bit Lab and more
        if max(segment_ends, default=0) > page.parent.filehandle.size:
            raise
    return _decode_whole_page(page, max_size)


def _stream_page(file: BinaryIO, page: TiffPage, max_size: int) -> DecoderOutput:
    page_index, subifd_index = (*page.treeindex, -1)[:2]
    with open_image(file, "tiffload_source", page=page_index, subifd=subifd_index) as image:
        tile_row_bytes = page.nbytes * min(page.tilelength, page.imagelength) // page.imagelength
        codec_bytes = 2 * tile_row_bytes + max(page.databytecounts, default=0) * (
            page.compression != 1
        )
        return decode_stream(_select_bands(image, page), max_size, codec_bytes, remedy=_REMEDY)


def _select_bands(image: pyvips.Image, page: TiffPage) -> pyvips.Image:
    """Drop the extra samples, except alpha. An unspecified one is a selection or a spot color."""
    color_band_count = image.bands - len(page.extrasamples)
    if not page.extrasamples or color_band_count < 1 or image.coding != "none":
        return image
    alpha_indices = [index for index, kind in enumerate(page.extrasamples) if kind]
    if alpha_indices:
        return image[:color_band_count].bandjoin(image[color_band_count + alpha_indices[0]])
    return image[:color_band_count]


def _decode_whole_page(page: TiffPage, max_size: int) -> DecoderOutput:
    size = (page.imagewidth, page.imagelength)
    segment_bytes = int(np.prod(page.chunks, dtype=float)) * (page.nbytes // page.size)
    byte_count = page.nbytes + 2 * segment_bytes + estimate_output_bytes(size, max_size)
    with reserve_memory(byte_count, _REMEDY):
        try:
            pixels = page.asarray(squeeze=False, maxworkers=1, buffersize=1 << 24)
        except NotImplementedError as error:
            raise ImageError(f"This kind of TIFF cannot be read. {_REMEDY}") from error
        first, *others = (wrap_array(plane[0]) for plane in pixels)
        image = _apply_photometric(first.bandjoin(others) if others else first, page)
        downscaled = downscale_image(_select_bands(image, page), compute_scale(size, max_size))
        del pixels, first, others, image
    orientation = int(page.tags.valueof(_ORIENTATION_TAG, 1))
    return DecoderOutput(downscaled, size, orientation, page.iccprofile)


def _apply_photometric(image: pyvips.Image, page: TiffPage) -> pyvips.Image:
    max_value = 2**page.bitspersample - 1
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return image.maplut(wrap_array((page.colormap.T[None] >> 8).astype(np.uint8)))
    if page.photometric == PHOTOMETRIC.CIELAB:  # a and b are signed
        chroma = image[1:3] * (256 / (max_value + 1))
        chroma = (chroma >= 128).ifthenelse(chroma - 256, chroma)
        lab = (image[0] * (100 / max_value)).bandjoin(chroma)
        return lab.copy(interpretation="lab").colourspace("srgb")
    if page.bitspersample < 8:
        image, max_value = ((image > 0) if max_value == 1 else image * (255 / max_value)), 255
        image = image.cast("uchar")
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return (max_value - image).cast(image.format) if page.sampleformat == 1 else -image
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return image.copy(interpretation="cmyk")
    is_linear = image.format == "float" and image.bands >= 3 and not page.iccprofile
    return image.copy(interpretation="scrgb") if is_linear else image
