"""A set of images to bytes of one shape, all on one scale."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from hebbkit.base.errors import InputError
from hebbkit.base.progress import Report
from hebbkit.data.images import scales
from hebbkit.data.images.formats import SUFFIXES, opened, own_pixel_limit
from hebbkit.data.images.pixels import (
    CHANNELS,
    SIDE,
    UPRIGHT,
    Picture,
    to_array,
    to_bytes,
    to_pillow,
    too_many_channels,
)
from hebbkit.data.images.scales import Extent, Levels, Scale

DECODING = 2  # part of a cache's stamp: raise it whenever some file would decode to other bytes
SHAPE = (SIDE, SIDE, CHANNELS)
LARGER_SIDE = 64
SMALL = 48  # pixels. Images with shorter sides gain nothing from the larger one.
THREADS = min(8, os.cpu_count() or 1)
BATCH = 16  # images that a thread reads in one go
MOST_NAMED = 10  # files, in one message

_LEFT_BEHIND = ("thumbs.db", "desktop.ini", "icon\r", "@eadir")

Opener = Callable[[int], AbstractContextManager[Image.Image | Picture]]  # from an image's position


class Wanted(NamedTuple):
    """The shape to give each image. None stands for what suits the set."""

    side: int | None = SIDE
    channels: int | None = CHANNELS


USUAL = Wanted()


def is_clutter(name: str) -> bool:
    """Whether a relative path is hidden, or is one that an operating system or Jupyter leaves behind."""
    return any(part.startswith((".", "__MACOSX")) or part.lower() in _LEFT_BEHIND for part in name.split("/"))


def is_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def list_reasons(reasons: dict[str, str]) -> str:
    first = list(reasons.items())[:MOST_NAMED]
    return "; ".join(f"{name} ({reason})" for name, reason in first)


def unreadable(reasons: dict[str, str]) -> InputError:
    listed = list_reasons(reasons)
    if len(reasons) > MOST_NAMED:
        listed += f", and {len(reasons) - MOST_NAMED} more"
    return InputError(f"Cannot read the image {listed}. Replace or remove it.")


def _scaled(picture: Picture, levels: Levels) -> Picture:
    """The picture in bytes."""
    channels = picture.values.shape[2]
    if channels == 1 and levels != Levels.between(levels.black[0], levels.white[0]):
        channels = CHANNELS  # grey, among images whose channels have scales of their own
    black, white = levels.of_channels(channels)
    return replace(picture, values=to_bytes(picture.values, black, white))


def _shrunk(picture: Picture, side: int) -> np.ndarray:
    if picture.values.dtype == np.bool_:
        picture = _scaled(picture, scales.UNIT)
    values, channels = picture.values, _channels(picture)
    if values.shape == (side, side, channels) and picture.alpha is None and picture.orientation == UPRIGHT:
        return values
    triples = [replace(picture, values=values[..., n : n + CHANNELS]) for n in range(0, channels, CHANNELS)]
    return np.dstack([to_array(to_pillow(triple), side) for triple in triples])[..., :channels]


def _channels(image: Image.Image | Picture) -> int:
    """As a network gets them: fewer than three become three."""
    return CHANNELS if isinstance(image, Image.Image) else max(CHANNELS, image.values.shape[2])


def _check_channels(image: Image.Image | Picture, wanted: int) -> None:
    found = _channels(image)
    if found != wanted:
        if wanted == CHANNELS:
            raise too_many_channels(found)
        has = f"{CHANNELS} or fewer" if found == CHANNELS else found
        raise ValueError(f"it has {has} channels, and the other images have {wanted}")


def _shape_for(count: int, open_image: Opener, wanted: Wanted, threads: int) -> tuple[int, int, int]:
    """What is not given follows the set's median side, and its most common number of channels."""

    def look(n: int) -> tuple[int, int] | None:
        with suppress(Exception), open_image(n) as image:  # reading it will give the reason
            sides = image.size if isinstance(image, Image.Image) else image.values.shape[:2]
            return max(sides), _channels(image)
        return None

    side, channels = wanted
    if side is None or channels is None:
        with own_pixel_limit(), ThreadPoolExecutor(threads) as pool:
            found = list(filter(None, pool.map(look, range(count)))) or [(SIDE, CHANNELS)]
        sides, counts = zip(*found)
        side = side or (SIDE if np.median(sides) < SMALL else LARGER_SIDE)
        channels = channels or Counter(sorted(counts)).most_common(1)[0][0]
    return side, side, channels


class _Reading:
    """The images of a set as far as they are read. Those that wait for a scale have only an extent."""

    def __init__(
        self, count: int, open_image: Opener, scale: Scale | None, shape: tuple[int, int, int]
    ) -> None:
        self.open_image = open_image
        self.scale = scale
        self.side, _, self.channels = shape
        self.images = np.zeros((count, *shape), np.uint8)
        self.reasons: dict[int, str] = {}
        self.extents: dict[int, Extent] = {}
        self.lost: list[int] = []

    def _read_deep(self, n: int, picture: Picture, scale: Scale) -> None:
        if n in self.extents:
            extent = self.extents[n]
            levels = scale[extent.kind]
        else:
            extent = scales.extent_of(picture)
            levels = scales.levels_for(extent, scale)
        if scales.is_lost(extent, levels):
            self.lost.append(n)
        self.images[n] = _shrunk(_scaled(picture, levels), self.side)

    def _read(self, n: int) -> None:
        with self.open_image(n) as image:
            _check_channels(image, self.channels)
            if isinstance(image, Image.Image):
                self.images[n] = to_array(image, self.side)
            elif image.values.dtype in (np.uint8, np.bool_):
                self.images[n] = _shrunk(image, self.side)
            elif self.scale is None:
                self.extents[n] = scales.extent_of(image)
            else:
                self._read_deep(n, image, self.scale)

    def read(self, positions: Sequence[int], report_done: Callable[[int], None], threads: int) -> None:
        def read_batch(start: int) -> int:
            for n in positions[start : start + BATCH]:
                try:
                    self._read(n)
                except Exception as error:  # decoders raise many kinds
                    self.reasons[n] = getattr(error, "strerror", None) or str(error) or repr(error)
            return start

        with own_pixel_limit(), ThreadPoolExecutor(threads) as pool:
            for start in pool.map(read_batch, range(0, len(positions), BATCH)):
                report_done(start)


def read_images(
    count: int,
    open_image: Opener,
    report: Report,
    scale: Scale | None,
    threads: int = 1,
    wanted: Wanted = USUAL,
) -> tuple[np.ndarray, dict[int, str], Scale]:
    """The images, by position the reason for each one that is left black, and their scale.

    Without a `scale`, images deeper than 8 bits are opened twice: to measure one, and then to apply it.
    """
    reading = _Reading(count, open_image, scale, _shape_for(count, open_image, wanted, threads))

    def report_done(done: int) -> None:
        """Opening an image only to measure it is half of its work."""
        report(max(0, done - len(reading.extents) / 2) / count)

    reading.read(range(count), report_done, threads)
    if reading.scale is None:
        waiting = sorted(reading.extents)
        reading.scale = scales.measure([reading.extents[n] for n in waiting])
        reading.read(waiting, lambda again: report_done(count + again // 2), threads)
    if reading.lost:
        warnings.warn(
            f"{len(reading.lost)} of the {count} images, such as number {min(reading.lost)} (from 0), "
            "come out nearly flat: their values are far from those of the set that fixed the scale.",
            stacklevel=2,
        )
    return reading.images, dict(sorted(reading.reasons.items())), reading.scale


def read_files(
    paths: Sequence[Path], report: Report, wanted: Wanted = USUAL
) -> tuple[np.ndarray, dict[int, str], Scale]:
    """`read_images` for files, in parallel."""
    return read_images(len(paths), lambda n: opened(paths[n]), report, None, THREADS, wanted)
