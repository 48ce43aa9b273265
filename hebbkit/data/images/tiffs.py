"""TIFF files as microscopes and scientific programs write them."""

import logging
from typing import Any

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

from hebbkit.data.images.pixels import (
    CHANNELS,
    MAX_VALUES,
    REAL_KINDS,
    RGBA,
    UPRIGHT,
    Picture,
    band_axis,
    check_size,
    looks_like_alpha,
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
    """Whether a program saved an array with channels, and did not name its axes."""
    return "Q" in image.axes and image.ndim == 3


def _check_is_one_picture(image: Any) -> None:
    for axis, length in zip(image.axes, image.shape):
        if axis not in "YXCS" and length > 1:
            raise _stack(_SEQUENCES.get(axis, "a stack"), length)


def _named_channels(image: Any) -> int:
    return dict(zip(image.axes, image.shape)).get("C", 1)


def _is_ordinary(page: Any) -> bool:
    """Whether a page is a picture for the eye, with nothing in it that Pillow would lose."""
    if page.photometric not in _COLOUR_SAMPLES:
        return True
    alphas = page.extrasamples.count(EXTRASAMPLE.UNASSALPHA)
    if page.photometric == PHOTOMETRIC.RGB:
        alphas += page.extrasamples.count(EXTRASAMPLE.ASSOCALPHA)
    has_other_samples = page.samplesperpixel > _COLOUR_SAMPLES[page.photometric] + alphas
    return page.dtype in (np.uint8, np.bool_) and not has_other_samples


def _shape(image: Any) -> tuple[int, int, int]:
    """The height, the width and the number of values in a pixel."""
    if _is_bare_array(image):
        sides = list(image.shape)
        samples = sides.pop(band_axis(image.shape))
        return sides[0], sides[1], samples
    width, height = _size(image)
    return height, width, image.size // (width * height)


def _values(image: Any) -> np.ndarray:
    """The pixels as (height, width, samples)."""
    values = image.asarray()
    if values.dtype.kind not in REAL_KINDS:
        raise ValueError(f"its pixels are {values.dtype}, not real numbers")
    if _is_bare_array(image):
        return np.moveaxis(values, band_axis(values.shape), 2)
    values = np.moveaxis(values, [image.axes.index("Y"), image.axes.index("X")], [0, 1])
    return values.reshape(*values.shape[:2], -1)


def _white(page: Any) -> int:
    return 1 if page.dtype.kind == "f" else 2**page.bitspersample - 1


def _declares_alpha(page: Any) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] in _ALPHAS


def _has_doubtful_alpha(image: Any) -> bool:
    """tifffile and GDAL call the last of four bands transparency, unless they are told otherwise."""
    page = image.keyframe
    is_their_default = page.extrasamples == (EXTRASAMPLE.UNASSALPHA,) and _shape(image)[2] == RGBA
    return is_their_default and (page.is_geotiff or page.is_shaped or "tifffile" in page.software)


def _split_alpha(values: np.ndarray, page: Any) -> tuple[np.ndarray, np.ndarray | None]:
    if not _declares_alpha(page):
        return values, None
    values, alpha = values[..., :-1], values[..., -1]
    if page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:  # the colours were multiplied by it
        cover = np.where(alpha > 0, alpha / _white(page), 1)
        values = np.minimum(values / cover[..., None], _white(page)).astype(values.dtype)
    return values, alpha


def _is_padding(values: np.ndarray) -> bool:
    """As the X of RGBX is."""
    return bool(values.min() == values.max())


def _picture(values: np.ndarray, alpha: np.ndarray | None, page: Any) -> Picture:
    white = _white(page)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        values = ~values if values.dtype.kind in "bi" else white - values
    return Picture(values, alpha, white, page.bitspersample, page.tags.valueof("Orientation", UPRIGHT))


def find_picture(tiff: TiffFile) -> Any:
    """The file's one picture, not yet decoded."""
    image = _main_image(tiff)
    check_size(*_size(image))
    if not _is_bare_array(image):
        _check_is_one_picture(image)
    return image


def suits_pillow(image: Any) -> bool:
    return image.size == image.keyframe.size and _is_ordinary(image.keyframe)


def longer_side(image: Any) -> int:
    return max(_shape(image)[:2])


def count_channels(image: Any) -> int:
    """Transparency counts only if it is doubtful."""
    page = image.keyframe
    if _has_doubtful_alpha(image):
        return RGBA
    if suits_pillow(image):
        return CHANNELS
    return _shape(image)[2] - _declares_alpha(page)


def fourth_is_data(image: Any) -> bool:
    """Whether the last of four channels looks like a measurement, and not like transparency or padding."""
    if _named_channels(image) == RGBA:
        return True
    fourth = _values(image)[..., CHANNELS]
    if _has_doubtful_alpha(image):
        return not looks_like_alpha(fourth, _white(image.keyframe))
    return not _is_padding(fourth)


def decode_colours(image: Any) -> Picture:
    if _is_bare_array(image) and min(image.shape[0], image.shape[2]) > CHANNELS:
        _check_is_one_picture(image)
    if _named_channels(image) > CHANNELS:
        raise too_many_channels(_named_channels(image))
    values, alpha = _split_alpha(_values(image), image.keyframe)
    if values.shape[2] > CHANNELS and not _is_padding(values[..., CHANNELS:]):
        raise too_many_channels(values.shape[2])
    return _picture(values[..., :CHANNELS], alpha, image.keyframe)


def decode_bands(image: Any) -> Picture:
    if image.size > MAX_VALUES:
        raise ValueError(f"its channels hold {image.size:,} values, and the limit is {MAX_VALUES:,}")
    if _has_doubtful_alpha(image):
        return _picture(_values(image), None, image.keyframe)
    values, alpha = _split_alpha(_values(image), image.keyframe)
    return _picture(values, alpha, image.keyframe)
