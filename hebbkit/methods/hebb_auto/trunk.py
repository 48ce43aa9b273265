"""The competitive convolutions that all of `hebb_auto`'s feature sets share."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.network import MAX_POOL, CompetitiveBlock
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.heads import flat

LAST_SIDE = 8  # each block halves the side of the maps, until they are about this small
FEWEST_BLOCKS = 3
GRID = 2  # the last block's places, along each side
WINDOW_SHARE = 5 / 8  # of a side, that one place covers
LONGEST_PATCH = 600  # values. Images of many channels get a smaller first kernel.
SAMPLE_PIXELS = 2_500_000  # in all the images that the filters learn from


def _for_shape(design: Design, shape: tuple[int, ...]) -> Design:
    """The design's last blocks, as many as the images' size calls for."""
    *sides, channels = shape
    halvings = round(math.log2(min(sides) / LAST_SIDE))
    count = min(max(FEWEST_BLOCKS, halvings + 1), len(design.filters))
    kernels = range(design.kernels[0], 0, -2)
    first = next((kernel for kernel in kernels if channels * kernel**2 <= LONGEST_PATCH), 1)
    return replace(
        design,
        filters=design.filters[-count:],
        channels=design.channels[-count:],
        kernels=(first, *design.kernels[1:count]),
    )


def _places(sides: list[int]) -> nn.AvgPool2d:
    """Two overlapping windows along each side."""
    height, width = (min(math.ceil(WINDOW_SHARE * side), side - 1) for side in sides)
    return nn.AvgPool2d((height, width), (sides[0] - height, sides[1] - width))


class Trunk(nn.Module):
    """It describes images (n, channels, height, width) in two ways, each a row of unit length.

    The texture is every filter's mean response, wherever it was. The layout is the last block's
    responses in each quarter of the image.
    """

    def __init__(self, design: Design, shape: tuple[int, ...]) -> None:
        super().__init__()
        *sides, channels = shape
        smallest = GRID * MAX_POOL[1] ** (FEWEST_BLOCKS - 1)
        if min(sides) < smallest:
            raise ValueError(f"Images need {smallest} pixels a side or more, not {sides}.")
        design = _for_shape(design, shape)
        *inputs, last_inputs = channels, *design.channels[:-1]
        self.early = nn.ModuleList(
            CompetitiveBlock(design, n, count, nn.MaxPool2d(*MAX_POOL)) for n, count in enumerate(inputs)
        )
        sides = [side // MAX_POOL[1] ** len(inputs) for side in sides]
        self.last = CompetitiveBlock(design, len(inputs), last_inputs, _places(sides))
        del self.last.project  # nothing reads it
        self.widths = {"texture": sum(design.filters), "layout": GRID**2 * design.filters[-1]}

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        means = []
        for block in self._early():
            responses = block.respond(x)
            means.append(responses.mean((2, 3)))
            x = block.project(responses)
        responses = self.last.respond(x)
        means.append(responses.mean((2, 3)))
        texture = torch.cat([F.normalize(mean.float()) for mean in means], 1)
        return {"texture": F.normalize(texture), "layout": F.normalize(flat(responses).float())}

    def _early(self) -> list[CompetitiveBlock]:
        return list(self.early)  # type: ignore[arg-type]

    def learn(self, x: Tensor) -> None:
        """One block after another."""
        for block in self._early():
            block.learn_filters(x)
            block.learn_projection(x)
            x = in_chunks(block, x)
        self.last.learn_filters(x)
