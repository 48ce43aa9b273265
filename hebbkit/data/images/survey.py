"""Which side and how many channels suit a set of images. The order of the images does not matter."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from hebbkit.data.images.pixels import CHANNELS, MOST_CHANNELS, RGBA, SIDE, Source

LARGE_SIDE = 2 * SIDE
LARGE_FROM = (SIDE + LARGE_SIDE) / 2


class Glance(NamedTuple):
    """What one image tells about its set."""

    longer_side: int
    channels: int
    fourth_is_data: bool


def glance_at(source: Source, judge_fourth: bool) -> Glance:
    """Only the judgement of a fourth channel needs any pixels."""
    fourth_is_data = judge_fourth and source.channels == RGBA and source.fourth_is_data()
    return Glance(source.longer_side, source.channels, fourth_is_data)


def side_for(glances: Sequence[Glance]) -> int:
    if glances and median(glance.longer_side for glance in glances) >= LARGE_FROM:
        return LARGE_SIDE
    return SIDE


def most_colours(glances: Sequence[Glance]) -> int:
    """The most channels that are still read as RGB: four, unless the set's fourth is a measurement."""
    votes = [glance.fourth_is_data for glance in glances if glance.channels == RGBA]
    return CHANNELS if 2 * sum(votes) >= len(votes) else RGBA


def channels_for(glances: Sequence[Glance]) -> int:
    """The commonest number of channels, and of two such numbers the larger."""
    colours = most_colours(glances)
    counts = [glance.channels for glance in glances if glance.channels <= MOST_CHANNELS]
    tally = Counter(CHANNELS if count <= colours else count for count in counts)
    return max(tally, key=lambda count: (tally[count], count), default=CHANNELS)
