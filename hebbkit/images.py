"""Image files to 32x32 RGB arrays."""

from io import BytesIO
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageOps

from hebbkit.errors import InputError
from hebbkit.network import SIDE

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def is_clutter(name: str) -> bool:
    """Whether a relative path is hidden, or is one that macOS or Jupyter leaves behind."""
    return any(part.startswith((".", "__MACOSX")) for part in name.split("/"))


def is_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def to_array(image: Image.Image) -> np.ndarray:
    """Upright, 8-bit, on white where transparent, and resized with the bilinear filter."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def decode(content: bytes, name: str) -> np.ndarray:
    try:
        return to_array(Image.open(BytesIO(content)))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {name} ({error}). Replace or remove it.") from error
