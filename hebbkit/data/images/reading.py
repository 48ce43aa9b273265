"""A set of images to bytes, all of one shape and on one scale."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from hebbkit.base.errors import InputError
from hebbkit.base.progress import Report
from hebbkit.data.images import scales, survey
from hebbkit.data.images.formats import SUFFIXES, opened, own_pixel_limit
from hebbkit.data.images.pixels import (
    CHANNELS,
    MOST_CHANNELS,
    SIDE,
    UPRIGHT,
    Decoded,
    Picture,
    Source,
    to_array,
    to_bytes,
    to_pillow,
    too_many_channels,
)
from hebbkit.data.images.scales import Extent, Levels, Scale

DECODING = 2  # part of a cache's stamp: raise it whenever some file would decode to other bytes
SHAPE = (SIDE, SIDE, CHANNELS)
MIN_SIDE = 16
MAX_SIDE = 256
SURVEY_SHARE = 0.1  # of the progress, for reading the headers
THREADS = min(8, os.cpu_count() or 1)
BATCH = 16  # images that a thread reads in one go
MOST_NAMED = 10  # files, in one message

_LEFT_BEHIND = ("thumbs.db", "desktop.ini", "icon\r", "@eadir")

Opener = Callable[[int], AbstractContextManager[Source | Decoded]]  # from an image's position


class Wanted(NamedTuple):
    """The shape to read images in. None stands for whatever suits the set."""

    side: int | None = SIDE
    channels: int | None = CHANNELS

    def check(self) -> None:
        if self.side is not None and not MIN_SIDE <= self.side <= MAX_SIDE:
            raise InputError(f"The size must be from {MIN_SIDE} to {MAX_SIDE} pixels, not {self.side}.")
        if self.channels is not None and not CHANNELS <= self.channels <= MOST_CHANNELS:
            raise InputError(
                f"Images are read with {CHANNELS} to {MOST_CHANNELS} channels, not {self.channels}."
            )


USUAL = Wanted()


class _Plan(NamedTuple):
    side: int
    channels: int
    most_colours: int  # an image with no more channels than this goes into a set of RGB images
    others: str  # the images that set the number of channels, for a message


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
    black, white = np.array(levels)[:, :channels]
    return replace(picture, values=to_bytes(picture.values, black, white))


def _shrunk(picture: Picture, side: int) -> np.ndarray:
    height, width, channels = picture.values.shape
    if picture.values.dtype == np.bool_:
        picture = _scaled(picture, scales.UNIT.for_channels(max(channels, CHANNELS)))
    is_plain = picture.alpha is None and picture.orientation == UPRIGHT
    if is_plain and height == width == side and channels >= CHANNELS:
        return picture.values
    if channels <= CHANNELS:
        return to_array(to_pillow(picture), side)
    triples = np.split(picture.values, range(CHANNELS, channels, CHANNELS), axis=2)  # as Pillow takes them
    shrunk = [_shrunk(replace(picture, values=triple), side) for triple in triples]
    return np.dstack(shrunk)[..., :channels]


def _as_source(image: Source | Decoded) -> Source:
    if isinstance(image, Source):
        return image
    if isinstance(image, Image.Image):
        return Source(max(image.size), CHANNELS, lambda side: nullcontext(image))
    height, width, channels = image.values.shape
    return Source(max(height, width), channels, lambda side: nullcontext(image), lambda: nullcontext(image))


def _decoded(source: Source, plan: _Plan) -> AbstractContextManager[Decoded]:
    if plan.channels == CHANNELS and source.channels <= plan.most_colours:
        return source.as_colours(plan.side)
    if source.channels > MOST_CHANNELS:
        raise too_many_channels(source.channels, MOST_CHANNELS)
    if source.channels != plan.channels:
        found = source.channels if source.channels > CHANNELS else f"{CHANNELS} or fewer"
        raise ValueError(f"it has {found} channels, and {plan.others} have {plan.channels}")
    return source.as_bands()


def _for_each(
    positions: Sequence[int], work: Callable[[int], None], report_done: Callable[[int], object], threads: int
) -> dict[int, str]:
    """Do the work for each image, and return the reason wherever it failed."""
    reasons = {}

    def do_batch(start: int) -> int:
        for n in positions[start : start + BATCH]:
            try:
                work(n)
            except Exception as error:  # decoders raise many kinds
                reasons[n] = getattr(error, "strerror", None) or str(error) or repr(error)
        return start

    with own_pixel_limit(), ThreadPoolExecutor(threads) as pool:
        for start in pool.map(do_batch, range(0, len(positions), BATCH)):
            report_done(start)
    return reasons


def _glances(
    count: int, open_image: Opener, report: Report, threads: int, wanted: Wanted
) -> list[survey.Glance]:
    """Those that fail are left out. They fail again when they are read."""
    glances = []

    def glance(n: int) -> None:
        with open_image(n) as image:
            glances.append(survey.glance_at(_as_source(image), wanted.channels is None))

    _for_each(range(count), glance, lambda done: report(SURVEY_SHARE * done / count), threads)
    return glances


def _plan(wanted: Wanted, glances: list[survey.Glance]) -> _Plan:
    side = wanted.side or survey.side_for(glances)
    if wanted.channels is None:
        return _Plan(side, survey.channels_for(glances), survey.most_colours(glances), "the other images")
    return _Plan(side, wanted.channels, sys.maxsize, "the images in fit")  # `as_colours` has its own refusals


class _Reading:
    """The images of a set as far as they are read. Those that wait for a scale have only an extent."""

    def __init__(self, count: int, open_image: Opener, scale: Scale | None, plan: _Plan) -> None:
        self.open_image = open_image
        self.scale = scale
        self.plan = plan
        self.images = np.zeros((count, plan.side, plan.side, plan.channels), np.uint8)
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
        self.images[n] = _shrunk(_scaled(picture, levels), self.plan.side)

    def _read(self, n: int) -> None:
        with self.open_image(n) as source, _decoded(_as_source(source), self.plan) as image:
            if isinstance(image, Image.Image):
                self.images[n] = to_array(image, self.plan.side)
            elif image.values.dtype in (np.uint8, np.bool_):
                self.images[n] = _shrunk(image, self.plan.side)
            elif self.scale is None:
                self.extents[n] = scales.extent_of(image)
            else:
                self._read_deep(n, image, self.scale)

    def read(self, positions: Sequence[int], report_done: Callable[[int], None], threads: int) -> None:
        self.reasons |= _for_each(positions, self._read, report_done, threads)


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
    wanted.check()
    needs_survey = None in wanted
    glances = _glances(count, open_image, report, threads, wanted) if needs_survey else []
    surveyed = SURVEY_SHARE if needs_survey else 0
    reading = _Reading(count, open_image, scale, _plan(wanted, glances))

    def report_done(done: int) -> None:
        """Opening an image only to measure it is half of its work."""
        share = max(0, done - len(reading.extents) / 2) / count
        report(surveyed + (1 - surveyed) * share)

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
