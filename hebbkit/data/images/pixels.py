"""A decoded picture, and its reduction to the small square that a network takes."""

from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps

SIDE = 32
CHANNELS = 3
MOST_CHANNELS = 256
RGBA = CHANNELS + 1  # an axis that is no longer than this holds channels, not rows or columns
WHITE_8 = 2**8 - 1
WHITE_16 = 2**16 - 1
UPRIGHT = 1  # among EXIF's orientations
REAL_KINDS = "buif"  # NumPy's booleans, unsigned and signed integers, and floats
MAX_PIXELS = 500_000_000  # pixel-shift cameras reach 400 million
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
        channels = self.values.shape[2]
        if channels > MOST_CHANNELS:
            raise too_many_channels(channels, MOST_CHANNELS)
        is_float = self.values.dtype.kind == "f"
        if is_float and not np.isfinite([self.values.min(), self.values.max()]).all():
            raise ValueError("it has NaN or infinite pixels, which need filling in")


def too_many_channels(channels: int, limit: int = CHANNELS) -> ValueError:
    return ValueError(f"it has {channels} channels, and the limit is {limit}: choose or merge some")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} x {height} pixels, and the limit is {MAX_PIXELS:,}")


def channels_last(values: np.ndarray) -> np.ndarray:
    """An array that does not name its axes, as (height, width, channels)."""
    if values.ndim == 2:
        return values[..., None]
    first, middle, last = values.shape
    is_square_so_far = first == middle > RGBA
    if last > RGBA and first < last and not is_square_so_far:
        return np.moveaxis(values, 0, 2)
    return values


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
    """An image of bytes as RGB. Of many channels, each third is averaged into one colour."""
    thirds = np.array_split(image, CHANNELS, axis=2)
    return np.dstack([third.mean(2) for third in thirds]).round().astype(np.uint8)
