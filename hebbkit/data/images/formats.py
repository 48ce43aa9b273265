"""Opening an image file with a decoder that keeps all of its depth and channels."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image
from tifffile import TiffFile

from hebbkit.data.images import tiffs
from hebbkit.data.images.pixels import (
    CHANNELS,
    RGBA,
    SIDE,
    UPRIGHT,
    WHITE_8,
    WHITE_16,
    Decoded,
    Picture,
    Source,
    check_size,
)

FORMATS = ("JPEG", "PNG", "AVIF", "BMP", "GIF", "PPM", "TIFF", "WEBP")
SUFFIXES = {suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS}
DRAFT_SIDE = 8 * SIDE  # a large JPEG decodes several times faster when shrunk towards this
DRAFT_MARGIN = 4  # for other sides: the fewest decoded pixels across one pixel of the result
HUGE = 50_000_000  # pixels; such pictures are decoded one at a time

_one_at_a_time = Lock()


@contextmanager
def own_pixel_limit() -> Iterator[None]:
    """Pillow's limit, which is global, would refuse the pictures of some phones."""
    limit = Image.MAX_IMAGE_PIXELS
    Image.MAX_IMAGE_PIXELS = None
    try:
        yield
    finally:
        if limit is not None:  # otherwise another thread has lifted it, and will put it back
            Image.MAX_IMAGE_PIXELS = limit


def _turn(pixels: int) -> AbstractContextManager:
    return _one_at_a_time if pixels > HUGE else nullcontext()


def from_pillow(image: Image.Image) -> Decoded:
    """An 8-bit image as it is, and a deeper one as numbers."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)[..., None]
    return Picture(values, orientation=image.getexif().get(ExifTags.Base.Orientation, UPRIGHT))


def _deep_png(image: Image.Image, file: BinaryIO) -> Picture:
    exif = Image.Image.getexif(image)  # PNG's own method would decode the picture
    orientation = exif.get(ExifTags.Base.Orientation, UPRIGHT)
    file.seek(0)
    values = np.atleast_3d(imagecodecs.png_decode(file.read()))
    has_alpha = values.shape[2] in (2, RGBA)
    if has_alpha:
        return Picture(values[..., :-1], values[..., -1], WHITE_16, orientation=orientation)
    return Picture(values, orientation=orientation)


def _deep_pnm(image: Any, file: BinaryIO) -> Picture:
    shape = image.height, image.width, len(image.getbands())
    file.seek(image.tile[0].offset)
    values = np.frombuffer(file.read(), ">u2", np.prod(shape)).reshape(shape)
    return Picture(values, bits=image.tile[0].args[-1].bit_length())


def _decoded(image: Any, file: BinaryIO) -> Decoded:
    """Pillow alone would keep only the upper 8 bits of a colour PNG or PNM."""
    if image.format == "PNG" and ";16" in image.tile[0].args:
        return _deep_png(image, file)
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and image.tile[0].args[-1] > WHITE_8:
        return _deep_pnm(image, file)
    return from_pillow(image)


def _header(file: BinaryIO | Path) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except Image.UnidentifiedImageError as error:
        raise ValueError(f"it is damaged, or not one of {', '.join(FORMATS)}") from error


@contextmanager
def _drafted(image: Image.Image, side: int) -> Iterator[Image.Image]:
    """A draft's last row and column can jut out of the picture.

    Cutting that off allows a coarser draft. At the usual side it stays, as stored results rest on it.
    """
    check_size(*image.size)
    size = image.size
    least = DRAFT_SIDE if side == SIDE else DRAFT_MARGIN * side
    draft = image.draft(None, (least, least))
    with _turn(image.width * image.height):
        if draft and side != SIDE and image.size != size:
            _, box = draft
            image = image.resize((side, side), Image.Resampling.BILINEAR, box)
        yield image


@contextmanager
def with_pillow(file: BinaryIO | Path, side: int = SIDE) -> Iterator[Image.Image]:
    with _header(file) as header, _drafted(header, side) as image:
        yield image


def _pillow_source(header: Image.Image, file: BinaryIO) -> Source:
    @contextmanager
    def as_colours(side: int) -> Iterator[Decoded]:
        with _drafted(header, side) as image:
            yield _decoded(image, file)

    return Source(max(header.size), CHANNELS, as_colours)


def _tiff_source(found: Any, file: BinaryIO) -> Source:
    @contextmanager
    def as_colours(side: int) -> Iterator[Decoded]:
        if tiffs.suits_pillow(found):
            with with_pillow(file, side) as image:
                yield from_pillow(image)
        else:
            with _turn(found.size):
                yield tiffs.decode_colours(found)

    @contextmanager
    def as_bands() -> Iterator[Picture]:
        with _turn(found.size):
            yield tiffs.decode_bands(found)

    def fourth_is_data() -> bool:
        with _turn(found.size):
            return tiffs.fourth_is_data(found)

    channels = tiffs.count_channels(found)
    return Source(tiffs.longer_side(found), channels, as_colours, as_bands, fourth_is_data)


@contextmanager
def opened(source: Path | bytes) -> Iterator[Source]:
    """The picture in a file, to be decoded inside the block."""
    with BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        is_tiff = file.read(len(tiffs.SIGNATURES[0])) in tiffs.SIGNATURES
        file.seek(0)
        if is_tiff:
            with TiffFile(file) as tiff:
                yield _tiff_source(tiffs.find_picture(tiff), file)
        else:
            with _header(file) as header:
                yield _pillow_source(header, file)
