"""Every number that shapes a `hebb_plus` network, or how it learns."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Design:
    """The defaults are the sweep's `hebb_plus`. A tuple has a value for each block."""

    filters: tuple[int, ...] = (192, 768, 2048)
    channels: tuple[int, ...] = (48, 128, 768)  # that each block passes on
    slow: int = 1024  # the length of a code
    prototypes: int = 8192
    mirror: bool | None = True  # whether an image and its mirror image count as the same
    colour: bool | None = True  # whether a recoloured copy does too. `hebb_auto` takes None, and tries both.
    hebbian: bool = True  # False leaves filters and prototypes random

    kernels: tuple[int, ...] = (5, 3, 3)
    filter_inhibition: float = 0.4  # as a share of the responses' root mean square
    prototype_inhibition: float = 1.0
    code_weight: float = 0.4  # of the code, beside the prototypes' responses

    # Competition
    sample: int = 2000  # the images that the filters learn from
    patches: int = 60_000  # that are cut from them
    epochs: int = 2
    batch_size: int = 4000
    projection_positions: int = 100_000  # after pooling, from which a block learns to mix its channels down

    # Variances below a floor, which is a share of the mean variance, are not fully whitened.
    patch_floors: tuple[float, ...] = (0.01, 1.0, 1.0)
    channel_floor: float = 0.1
    map_floor: float = 0.3

    # The views that the trace rule compares
    pairs: int = 8000  # fewer images are each shown several times
    most_repeats: int = 8
    area: float = 0.7  # of a crop, on average
    area_reach: float = 0.3  # a reach is the most by which a view departs from the average, either way
    aspect_reach: float = 0.14  # the logarithm of the factor on a crop's width
    hue_reach: float = math.pi / 10
    tone_reach: float = 0.4  # for saturation, contrast and brightness
    grey_share: float = 0.3  # of the recoloured views, which lose all colour
