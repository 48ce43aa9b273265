"""A decoded picture, and its reduction to the small square of bytes that the networks take."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from PIL import ExifTags, Image, ImageOps

SIDE = 32
CHANNELS = 3
RGBA = CHANNELS + 1  # an axis that is no longer than this holds channels, not rows or columns
WHITE_8 = 2**8 - 1
WHITE_16 = 2**16 - 1
UPRIGHT = 1  # among EXIF's orientations
REAL_KINDS = "buif"  # NumPy's booleans, unsigned and signed integers, and floats
MAX_PIXELS = 500_000_000  # pixel-shift cameras reach 400 million
MOST_CHANNELS = 256
MAX_VALUES = RGBA * MAX_PIXELS  # over all the channels of one picture
STRIP_PIXELS = 1 << 20  # a large picture is converted in strips of this size, which bounds the copies


@dataclass(frozen=True)
class Picture:
    """Pixels as numbers of any type."""

    values: np.ndarray  # (height, width, channels)
    alpha: np.ndarray | None = None  # (height, width), from 0 to `opaque`
    opaque: float = 1
    bits: int | None = None  # the depth that its file declares
    orientation: int = UPRIGHT

    def __post_init__(self) -> None:
        is_float = self.values.dtype.kind == "f"
        if is_float and not np.isfinite([self.values.min(), self.values.max()]).all():
            raise ValueError("it has NaN or infinite pixels, which need filling in")


Decoded = Image.Image | Picture


def _no_bands() -> NoReturn:
    raise ValueError(f"it has no more than {CHANNELS} channels")


@dataclass(frozen=True)
class Source:
    """An image of which only the header has been read. Its set decides how it is decoded."""

    longer_side: int
    channels: int  # grey can count as three, and a fourth that could be transparency counts
    as_colours: Callable[[int], AbstractContextManager[Decoded]]  # up to three channels, for a given side
    as_bands: Callable[[], AbstractContextManager[Picture]] = _no_bands  # all of more than three channels
    fourth_is_data: Callable[[], bool] = lambda: False  # whether it looks so, if there are four


def too_many_channels(channels: int, limit: int = CHANNELS) -> ValueError:
    return ValueError(f"it has {channels} channels, and the limit is {limit}: choose or merge some")


def looks_like_alpha(values: np.ndarray, opaque: float) -> bool:
    """Most of what shows in a transparent picture is fully opaque, whereas a measurement seldom saturates."""
    return bool(2 * np.count_nonzero(values == opaque) > np.count_nonzero(values))


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} x {height} pixels, and the limit is {MAX_PIXELS:,}")


def channels_last(values: np.ndarray) -> np.ndarray:
    """An array that does not name its axes, as (height, width, channels)."""
    if values.ndim == 2:
        return values[..., None]
    first, _, last = values.shape
    if last > RGBA and first < last:
        return np.moveaxis(values, 0, 2)
    return values


def band_axis(shape: tuple[int, ...]) -> int:
    """Which end of three unnamed axes holds the channels, if there can be any number of them."""
    first, middle, last = shape
    if min(first, last) > RGBA:  # two equal axes are the sides of a square
        if first == middle:
            return 2
        if middle == last:
            return 0
    return 0 if last > RGBA and first < last else 2


def strips(width: int, height: int) -> list[slice]:
    rows = max(1, STRIP_PIXELS // width)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def to_bytes(values: np.ndarray, black: float | np.ndarray, white: float | np.ndarray) -> np.ndarray:
    """Map `black` to 0 and `white` to 255. Either can hold a value for each channel."""
    shape = np.broadcast_shapes(values.shape, np.shape(black))
    result = np.empty(shape, np.uint8)
    for rows in strips(shape[1], shape[0]):
        levels = (values[rows].astype(np.float64) - black) * (WHITE_8 / (white - black))
        result[rows] = levels.round().clip(0, WHITE_8)
    return result


def to_pillow(picture: Picture) -> Image.Image:
    """A picture of bytes. Two channels become red and green."""
    values = picture.values
    if values.shape[2] == 1:
        values = values[..., 0]
    elif values.shape[2] == 2:
        values = np.dstack([values, np.zeros_like(values[..., 0])])
    if picture.alpha is not None:
        values = np.dstack([values, to_bytes(picture.alpha, 0, picture.opaque)])
    image = Image.fromarray(values)
    image.getexif()[ExifTags.Base.Orientation] = picture.orientation
    return image


def _on_white(image: Image.Image) -> Image.Image:
    """An RGBA image is changed in place."""
    if image.mode != "RGBA":
        image = image.convert("RGBA")
    for rows in strips(*image.size):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        sheet = Image.new("RGBA", strip.size, "white")
        image.paste(Image.alpha_composite(sheet, strip), (0, rows.start))
    return image


def _resized(image: Image.Image, side: int) -> Image.Image:
    return image.resize((side, side), Image.Resampling.BILINEAR)


def to_array(image: Image.Image, side: int = SIDE) -> np.ndarray:
    """An 8-bit image upright, on white where transparent, and resized. The image itself may be changed."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.has_transparency_data:
        image = _on_white(image)
        bands = [_resized(image.getchannel(band), side) for band in "RGB"]  # one at a time, to copy least
        return np.asarray(Image.merge("RGB", bands))
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    small = _resized(image, side)
    return np.asarray(small if small.mode == "RGB" else small.convert("RGB"))


def for_display(image: np.ndarray) -> np.ndarray:
    """An image of bytes as RGB. More than three channels are averaged in three runs, so that all show."""
    values = np.atleast_3d(image)
    if values.shape[2] <= CHANNELS:
        return np.array(to_pillow(Picture(values)).convert("RGB"))
    colours = [run.mean(2) for run in np.array_split(values, CHANNELS, axis=2)]
    return np.dstack(colours).round().astype(np.uint8)
