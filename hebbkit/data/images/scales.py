"""Which values are black and white, in pictures that are not plain bytes.

`measure` looks at a whole set once. After that, `levels_for` looks at one picture only.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hebbkit.data.images.pixels import CHANNELS, WHITE_8, WHITE_16, Picture

SAMPLE_PIXELS = 1 << 18  # a picture's range is taken from about this many pixels, or fewer of many channels
ODD_PIXELS = 0.001  # the share of a picture's pixels, at each end, that can be outliers
ODD_PICTURES = 0.025  # the same for the pictures of a set
PIXEL_REACH = 1  # an outlying pixel is further from the others than this many times their range
PICTURE_REACH = 3  # the same for an outlying picture
WELL_FILLED = 1 / 4  # a set that uses no more of a usual scale is stretched
WEAK_CHANNEL = 1 / 16  # a channel that uses less of a scale needs one of its own
ROUNDING = 0.01  # how far a set can stray outside a usual scale, as a share of that scale
OVERSHOOT = 0.25  # the same for one picture after `fit`, as filters and noise leave it
WHOLE_LEVEL = 1e-3  # a value this near to an 8-bit level is that level
DIM_BYTES = 8  # values that stay below this are not clearly on the scale 0-255
DIM_WORDS = 4096  # values that stay below this could have 10, 12 or 16 bits


class Levels(NamedTuple):
    """The values of black and of white in each channel."""

    black: tuple[float, ...]
    white: tuple[float, ...]

    @classmethod
    def between(cls, black: float, white: float, channels: int = CHANNELS) -> "Levels":
        return cls((float(black),) * channels, (float(white),) * channels)

    def for_channels(self, channels: int) -> "Levels":
        """A range that all channels share, for another number of them. Other levels stay as they are."""
        is_shared = len(set(zip(self.black, self.white))) == 1
        return Levels.between(self.black[0], self.white[0], channels) if is_shared else self


UNIT = Levels.between(0, 1)
BYTES = Levels.between(0, WHITE_8)
WORDS = Levels.between(0, WHITE_16)
USUAL = (UNIT, BYTES, WORDS)

Scale = dict[str, Levels]  # for each kind of number that the set held


@dataclass(frozen=True)
class Extent:
    """The values that a picture, or a set, uses."""

    kind: str  # "float", "integer", or a depth such as "16-bit"
    nominal: Levels  # what that kind of number runs over by convention
    lows: np.ndarray  # for each channel; NaN where it has no such channel
    highs: np.ndarray
    lossless: frozenset[Levels]  # the usual scales on which every value is a whole level

    @property
    def low(self) -> float:
        return float(np.nanmin(self.lows))

    @property
    def high(self) -> float:
        return float(np.nanmax(self.highs))

    def lies_in(self, levels: Levels, margin: float) -> bool:
        white = levels.white[0]
        if self.kind.endswith("-bit"):  # a camera's counts do not overshoot
            return self.high <= white
        lowest = -margin * max(self.high, 1)
        return lowest <= self.low and self.high <= white * (1 + margin)

    @property
    def is_fractions(self) -> bool:
        return self.lies_in(UNIT, OVERSHOOT) and BYTES not in self.lossless


def _range(values: np.ndarray, odd: int, reach: float) -> tuple[float, float]:
    """The lowest and highest value, apart from up to `odd` outliers at each end."""
    ordered = np.sort(values, axis=None)
    odd = min(odd, (len(ordered) - 1) // 2)
    low, high = ordered[odd], ordered[-1 - odd]
    if high > low:
        gap = reach * (high - low)
        ordered = ordered[(ordered >= low - gap) & (ordered <= high + gap)]
    return ordered[0], ordered[-1]


def _kind(picture: Picture) -> tuple[str, Levels]:
    dtype = picture.values.dtype
    if dtype.kind == "f":
        return "float", UNIT
    if dtype.kind == "u" and dtype.itemsize == 2:
        bits = picture.bits or 16
        return f"{bits}-bit", Levels.between(0, 2**bits - 1)
    return "integer", BYTES


def _is_lossless(values: np.ndarray, levels: Levels) -> bool:
    exact = values * (WHITE_8 / levels.white[0])
    whole = exact.round()
    is_erased = values.any() and not whole.any()
    return not is_erased and np.abs(exact - whole).max() < WHOLE_LEVEL


def extent_of(picture: Picture) -> Extent:
    height, width, channels = picture.values.shape
    pixels = SAMPLE_PIXELS * CHANNELS // max(channels, CHANNELS)
    step = math.ceil(math.sqrt(height * width / pixels))
    sample = picture.values[::step, ::step].astype(np.float64)
    odd = math.ceil(ODD_PIXELS * sample[..., 0].size)
    ranges = [_range(sample[..., channel], odd, PIXEL_REACH) for channel in range(channels)]
    if channels == 1:
        ranges *= CHANNELS
    elif channels == 2:
        ranges.append((math.nan, math.nan))
    lows, highs = np.transpose(ranges)
    lossless = frozenset(levels for levels in USUAL if _is_lossless(sample, levels))
    return Extent(*_kind(picture), lows, highs, lossless)


def _joined(extents: Sequence[Extent]) -> Extent:
    ends = np.array([end for extent in extents for end in (extent.lows, extent.highs)])
    odd = 2 * round(ODD_PICTURES * len(extents))  # a picture has two ends
    ranges = np.full((ends.shape[1], 2), math.nan)
    for channel, values in enumerate(ends.T):
        present = values[~np.isnan(values)]
        if len(present):
            ranges[channel] = _range(present, odd, PICTURE_REACH)
    lossless = frozenset.intersection(*(extent.lossless for extent in extents))
    first = min(extents, key=lambda extent: extent.kind)
    return Extent(first.kind, first.nominal, ranges[:, 0], ranges[:, 1], lossless)


def _has_weak_channel(used: Extent, span: float) -> bool:
    spans = used.highs - used.lows
    return bool(((spans > 0) & (spans < WEAK_CHANNEL * span)).any())


def _suits(used: Extent, levels: Levels) -> bool:
    if not used.lies_in(levels, ROUNDING):
        return False
    span = levels.white[0]
    if levels in used.lossless:
        return used.high * WHITE_8 / span >= DIM_BYTES
    return used.high - used.low > WELL_FILLED * span and not _has_weak_channel(used, span)


def _stretched(used: Extent) -> Levels:
    """One range for all channels, which keeps colours, unless that would flatten a channel."""
    varies = used.highs > used.lows
    if not varies.any():
        return Levels.between(used.low, used.high + 1)
    low = used.lows[varies].min()
    high = used.highs[varies].max()
    if not _has_weak_channel(used, high - low):
        return Levels.between(low, high)
    black = np.where(varies, used.lows, low)
    white = np.where(varies, used.highs, high)
    return Levels(tuple(black.tolist()), tuple(white.tolist()))


def _shared_levels(extents: Sequence[Extent]) -> Levels:
    used = _joined(extents)
    if any(extent.is_fractions for extent in extents):  # on a usual scale they would later count as 0-1
        return _stretched(used)
    for levels in USUAL:
        if _suits(used, levels):
            return levels
    return _stretched(used)


def measure(extents: Sequence[Extent]) -> Scale:
    """Each kind of number keeps its nominal range if it suits that. The other kinds share one range."""
    scale: Scale = {}
    for kind in sorted({extent.kind for extent in extents} - {"integer"}):
        used = _joined([extent for extent in extents if extent.kind == kind])
        if _suits(used, used.nominal):
            scale[kind] = used.nominal
    others = [extent for extent in extents if extent.kind not in scale]
    if others:
        scale |= dict.fromkeys(sorted({extent.kind for extent in others}), _shared_levels(others))
    return {kind: levels.for_channels(len(extents[0].lows)) for kind, levels in scale.items()}


def is_lost(extent: Extent, levels: Levels) -> bool:
    """Whether a picture with some contrast would come out flat, or mostly black or white."""
    black, white = np.array(levels)
    spans = extent.highs - extent.lows
    shown = extent.highs.clip(black, white) - extent.lows.clip(black, white)
    half_a_level = (white - black) / (2 * WHITE_8)
    is_visible = (shown > half_a_level) & (shown > WELL_FILLED * spans)
    return bool((spans > 0).any() and not is_visible.any())


def _unlike_fit(extent: Extent) -> ValueError:
    return ValueError(
        f"its values run from {extent.low:g} to {extent.high:g}, unlike in fit: "
        "give it the type and scale of those images"
    )


def _by_convention(extent: Extent, fitted: Levels | None) -> Levels:
    """The usual scale that one picture is on. `fitted` settles the doubtful cases."""
    if extent.nominal not in USUAL:
        return extent.nominal
    if extent.is_fractions:
        return UNIT
    if extent.lies_in(UNIT, 0) and (fitted or extent.nominal) == UNIT:
        return UNIT
    if fitted is not None and fitted != UNIT and extent.lies_in(fitted, OVERSHOOT):
        return fitted
    for levels, dim in ((BYTES, DIM_BYTES), (WORDS, DIM_WORDS)):
        is_clear = extent.high >= dim or levels in extent.lossless
        if is_clear and extent.lies_in(levels, OVERSHOOT):
            return levels
    raise _unlike_fit(extent)


def _choose_levels(extent: Extent, scale: Scale) -> Levels:
    fitted = scale.get(extent.kind)
    if fitted is None:
        unusual = [levels for levels in scale.values() if levels not in USUAL]
        if not unusual:
            return _by_convention(extent, max(scale.values(), default=None))
        if is_lost(extent, unusual[0].for_channels(len(extent.lows))):
            raise _unlike_fit(extent)
        return unusual[0]
    if fitted not in USUAL:
        return fitted
    if extent.kind == "16-bit" and extent.high < DIM_WORDS:  # a little brighter than a dim set
        return fitted
    return _by_convention(extent, fitted)


def levels_for(extent: Extent, scale: Scale) -> Levels:
    """The levels of a picture that `measure` did not see."""
    like_usual = {kind: levels.for_channels(CHANNELS) for kind, levels in scale.items()}
    return _choose_levels(extent, like_usual).for_channels(len(extent.lows))
