"""TIFF files as microscopes and scientific programs write them."""

import logging
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from hebbkit.data.images.pixels import (
    CHANNELS,
    MOST_CHANNELS,
    REAL_KINDS,
    UPRIGHT,
    Picture,
    channels_last,
    check_size,
    too_many_channels,
)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_COLOUR_SAMPLES = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.RGB: 3}
_COREL_ALPHA = 999
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA, _COREL_ALPHA)
_SEQUENCES = {"T": "a time series", "Z": "a z-stack"}

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # it prints a line for every odd tag


def _stack(name: str, count: int) -> ValueError:
    return ValueError(f"it is {name} of {count} images: save one image, or a projection, in each file")


def _is_cut_short(tiff: TiffFile) -> bool:
    """Whether the last page that is there points to a further one, which may be a channel."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
    return any(pointer)


def _size(image: Any) -> tuple[int, int]:
    return image.keyframe.imagewidth, image.keyframe.imagelength


def _main_image(tiff: TiffFile) -> Any:
    """The page or series that holds the picture, without its thumbnails and smaller copies."""
    if not tiff.pages or _is_cut_short(tiff):
        raise ValueError("it is damaged or cut short")
    if tiff.is_ome and not tiff.pages.is_multipage:  # its series would draw on other files
        return tiff.pages.first
    first = tiff.series[0]
    lacks_planes = tiff.is_imagej and first.kind == "generic"
    if lacks_planes or (tiff.is_ome and None in first):
        raise ValueError("some of its channels or slices are missing")
    alike = [series for series in tiff.series if _size(series) == _size(first)]
    if len(alike) > 1:
        raise _stack("a stack", len(alike))
    return first


def _is_bare_array(image: Any) -> bool:
    """Whether a program saved an array with a few channels, and did not name its axes."""
    return "Q" in image.axes and image.ndim == 3 and min(image.shape[0], image.shape[2]) <= CHANNELS


def _check_is_one_picture(image: Any) -> None:
    for axis, length in zip(image.axes, image.shape):
        if axis not in "YXCS" and length > 1:
            raise _stack(_SEQUENCES.get(axis, "a stack"), length)
    channels = dict(zip(image.axes, image.shape)).get("C", 1)
    if channels > MOST_CHANNELS:
        raise too_many_channels(channels, MOST_CHANNELS)


def _is_ordinary(page: Any) -> bool:
    """Whether a page is a picture for the eye, with nothing in it that Pillow would lose."""
    if page.photometric not in _COLOUR_SAMPLES:
        return True
    alphas = page.extrasamples.count(EXTRASAMPLE.UNASSALPHA)
    if page.photometric == PHOTOMETRIC.RGB:
        alphas += page.extrasamples.count(EXTRASAMPLE.ASSOCALPHA)
    has_other_samples = page.samplesperpixel > _COLOUR_SAMPLES[page.photometric] + alphas
    return page.dtype in (np.uint8, np.bool_) and not has_other_samples


def _values(image: Any) -> np.ndarray:
    """The pixels as (height, width, channels)."""
    values = image.asarray()
    if _is_bare_array(image):
        return channels_last(values)
    values = np.moveaxis(values, [image.axes.index("Y"), image.axes.index("X")], [0, 1])
    return values.reshape(*values.shape[:2], -1)


def _picture(values: np.ndarray, page: Any) -> Picture:
    if values.dtype.kind not in REAL_KINDS:
        raise ValueError(f"its pixels are {values.dtype}, not real numbers")
    white = 1 if values.dtype.kind == "f" else 2**page.bitspersample - 1
    alpha = None
    if page.extrasamples and page.extrasamples[-1] in _ALPHAS:
        values, alpha = values[..., :-1], values[..., -1]
        if page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:  # the colours were multiplied by it
            cover = np.where(alpha > 0, alpha / white, 1)
            values = np.minimum(values / cover[..., None], white).astype(values.dtype)
    surplus = values[..., CHANNELS:]
    if (
        page.photometric == PHOTOMETRIC.RGB and surplus.size and surplus.min() == surplus.max()
    ):  # padding, as in RGBX
        values = values[..., :CHANNELS]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = ~values if values.dtype.kind in "bi" else white - values
    return Picture(values, alpha, white, page.bitspersample, page.tags.valueof("Orientation", UPRIGHT))


def find_picture(tiff: TiffFile) -> Any:
    """The file's one picture, not yet decoded, or None if it is an ordinary one for Pillow."""
    image = _main_image(tiff)
    page = image.keyframe
    check_size(*_size(image))
    if not _is_bare_array(image):
        _check_is_one_picture(image)
    if image.size == page.size and _is_ordinary(page):
        return None
    return image


def decode(image: Any) -> Picture:
    return _picture(_values(image), image.keyframe)
