"""Images as a program holds them: arrays, lists of arrays, Pillow images or paths."""

import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from hebbkit.base.errors import InputError
from hebbkit.base.progress import Report
from hebbkit.data.images.formats import from_pillow, opened
from hebbkit.data.images.pixels import (
    CHANNELS,
    REAL_KINDS,
    RGBA,
    WHITE_8,
    WHITE_16,
    Picture,
    Source,
    band_axis,
    channels_last,
    looks_like_alpha,
    too_many_channels,
)
from hebbkit.data.images.reading import THREADS, USUAL, Wanted, read_images, unreadable
from hebbkit.data.images.scales import Scale

OPAQUE = (1, WHITE_8, WHITE_16)
DEEP_FORMATS = ("TIFF", "PNG", "PPM")  # these can hold more than Pillow shows

Item = Path | Image.Image | np.ndarray
Items = list[Item] | np.ndarray  # an array stays whole, as it could be a single image
Shape = tuple[int, ...]


def _from_tensor(tensor: torch.Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu()
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type
        tensor = tensor.float()
    return np.asarray(tensor)


def _item(value: Any) -> Item:
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser()
    if isinstance(value, Image.Image):
        return value
    if isinstance(value, torch.Tensor):
        return _from_tensor(value)
    return np.asarray(value)


def _check_is_image(values: np.ndarray, n: int) -> None:
    if values.ndim == 1:
        side = math.isqrt(len(values))
        is_shaped = side > RGBA and side**2 == len(values)
    else:
        is_shaped = values.ndim in (2, 3) and values.size > 0
    if values.dtype.kind not in REAL_KINDS or not is_shaped:
        raise InputError(
            f"X[{n}] is {values.dtype} with shape {values.shape}, which is not an image. X must hold paths, "
            "or arrays shaped (height, width) or (height, width, channels). For one image, pass [X]."
        )
    if values.ndim == 2 and values.shape[1] <= RGBA < values.shape[0]:
        raise InputError(
            f"X[{n}] has shape {values.shape}, like one row of an image. For one image, pass [X]."
        )


def _members(X: Any) -> Items:
    if hasattr(X, "to_numpy"):
        X = X.to_numpy()
    if isinstance(X, torch.Tensor):
        X = _from_tensor(X)
    if isinstance(X, np.ndarray):
        if X.dtype.kind in REAL_KINDS and X.ndim > 1:
            return np.asarray(X)
        if X.shape[1:] == (1,):  # a table's one column of paths
            X = X[:, 0]
    return [_item(value) for value in X]


def to_items(X: Any) -> Items:
    """X as a sequence, each member of which could be an image."""
    if isinstance(X, str | os.PathLike | Image.Image) or not hasattr(X, "__iter__"):
        raise InputError(f"X must be an array or a list of images or paths, not {X!r:.100}.")
    items = _members(X)
    if len(items) == 0:
        raise InputError("X holds no images.")
    for n, item in enumerate(items):
        if isinstance(item, np.ndarray):
            _check_is_image(item, n)
    return items


def common_shape(items: Items) -> Shape | None:
    """The shape of each image, if all are arrays of one shape."""
    shapes = {item.shape if isinstance(item, np.ndarray) else None for item in items}
    return shapes.pop() if len(shapes) == 1 else None


def _is_grey(shape: Shape | None) -> bool:
    if shape is None:
        return False
    return len(shape) <= 2 or 1 in shape


def _could_be_channels(items: Items, fitted: Shape | None) -> bool:
    """Whether an array of a few grey images could be one in colour. After a fit on grey arrays it is not."""
    if not isinstance(items, np.ndarray) or _is_grey(fitted):
        return False
    return items.ndim == 3 and 1 < len(items) <= RGBA


def check_is_batch(items: Items, fitted: Shape | None) -> None:
    """One image could pass for many: its rows for flattened squares, or its channels for grey images."""
    shape = common_shape(items)
    if shape is None or shape == fitted:
        return
    whole = (len(items), *shape)
    could_be_rows = len(shape) == 1
    is_like_one_in_fit = whole == fitted and len(items) > 1
    if could_be_rows or is_like_one_in_fit or _could_be_channels(items, fitted):
        raise InputError(
            f"X has shape {whole}, so it could be one image or {len(items)}. For one image, pass [X]. "
            "For several, shape X as (images, height, width, channels), or as it was in fit."
        )


def as_grid(values: np.ndarray) -> np.ndarray:
    """One image as (height, width, channels)."""
    if values.ndim == 1:
        values = values.reshape(math.isqrt(len(values)), -1)
    return channels_last(values)


def _opaque(fourth: np.ndarray) -> float | None:
    """The value that stands for opaque, if this channel can be transparency at all."""
    top = WHITE_8 if fourth.dtype == np.uint8 else fourth.max()
    return float(top) if top in OPAQUE else None


def _colours(values: np.ndarray) -> Picture:
    values = as_grid(values)
    channels = values.shape[2]
    if channels <= CHANNELS:
        return Picture(values)
    alpha = values[..., CHANNELS]
    opaque = _opaque(alpha)
    if channels > RGBA or opaque is None:
        raise too_many_channels(channels)
    return Picture(values[..., :CHANNELS], alpha, opaque)


def _array_source(values: np.ndarray) -> Source:
    bands = np.moveaxis(values, band_axis(values.shape), 2) if values.ndim == 3 else as_grid(values)
    height, width, channels = bands.shape

    def fourth_is_data() -> bool:
        fourth = bands[..., CHANNELS]
        opaque = _opaque(fourth)
        return opaque is None or not looks_like_alpha(fourth, opaque)

    return Source(
        max(height, width),
        channels,
        as_colours=lambda side: nullcontext(_colours(values)),
        as_bands=lambda: nullcontext(Picture(bands)),
        fourth_is_data=fourth_is_data,
    )


def _pillow_source(image: Image.Image) -> Source:
    return Source(max(image.size), CHANNELS, lambda side: nullcontext(from_pillow(image.copy())))


def _unread_file(image: Any) -> Path | None:
    """The file of an image straight from `Image.open`, if that could hold more than Pillow shows."""
    is_untouched = image.format in DEEP_FORMATS and image.tile and image.tell() == 0
    if is_untouched and os.path.isfile(image.filename):
        return Path(os.fsdecode(image.filename))
    return None


def open_item(item: Item) -> AbstractContextManager[Source]:
    if isinstance(item, np.ndarray):
        return nullcontext(_array_source(item))
    if isinstance(item, Path):
        return opened(item)
    path = _unread_file(item)
    return opened(path) if path else nullcontext(_pillow_source(item))


def to_images(
    items: Items, fitted: Scale | None, report: Report, open_one: Callable = open_item, wanted: Wanted = USUAL
) -> tuple[np.ndarray, Scale]:
    """The images as uint8 (n, side, side, channels), and their scale. `fitted` is the one of `fit`."""
    names = [str(item) if isinstance(item, Path) else f"X[{n}]" for n, item in enumerate(items)]
    threads = THREADS if all(isinstance(item, Path) for item in items) else 1
    images, reasons, scale = read_images(
        len(items), lambda n: open_one(items[n]), report, fitted, threads, wanted
    )
    if reasons:
        raise unreadable({names[n]: reason for n, reason in reasons.items()})
    return images, scale
