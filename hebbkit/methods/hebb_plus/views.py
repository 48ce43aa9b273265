"""Random changes to an image that should not change what it shows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from hebbkit.methods.hebb_plus.design import Design


def _uniform(x: Tensor, reach: float) -> Tensor:
    """A number between -reach and reach for each image."""
    return (torch.rand(len(x), 1, 1, 1) * 2 - 1).mul(reach).to(x.device)


def crop(x: Tensor, design: Design) -> Tensor:
    """Enlarge a part of each image (n, channels, height, width)."""
    scale = (design.area + _uniform(x, design.area_reach)).sqrt()
    aspect = _uniform(x, design.aspect_reach).exp()
    width = (scale * aspect).clamp(max=1)
    height = (scale / aspect).clamp(max=1)
    across = _uniform(x, 1) * (1 - width)
    down = _uniform(x, 1) * (1 - height)
    zero = torch.zeros_like(scale)
    matrices = torch.cat([width, zero, across, zero, height, down], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrices, list(x.shape), align_corners=False)
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False)


def mirror(x: Tensor) -> Tensor:
    """Mirror half of the images."""
    return x.where(_uniform(x, 1) < 0, x.flip(3))


def turn(x: Tensor) -> Tensor:
    """After `mirror`, this makes all eight mirrorings and quarter turns equally likely. Oblongs get four."""
    x = x.where(_uniform(x, 1) < 0, x.flip(2))
    if x.shape[2] != x.shape[3]:
        return x
    return x.where(_uniform(x, 1) < 0, x.mT)


def recolour(x: Tensor, design: Design) -> Tensor:
    """Change the hue, saturation, contrast and brightness of values in [0, 1]. Some images turn grey."""
    grey = x.mean(1, keepdim=True)
    angle = _uniform(x, design.hue_reach)
    colour = (x - grey) * angle.cos() + (x.roll(1, 1) - x.roll(-1, 1)) * angle.sin() / 3**0.5
    saturation = 1 + _uniform(x, design.tone_reach)
    keeps_colour = _uniform(x, 0.5) > design.grey_share - 0.5
    x = grey + colour * saturation.where(keeps_colour, 0)
    contrast = 1 + _uniform(x, design.tone_reach)
    brightness = 1 + _uniform(x, design.tone_reach)
    mean = x.mean((1, 2, 3), keepdim=True)
    return (mean.lerp(x, contrast) * brightness).clamp(0, 1)
