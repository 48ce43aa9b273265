"""How far apart two small pictures are, if exposure, noise and a slight shift do not count.

Lengths are in the pixels of a picture that is `SIDE` wide. Each three channels make one grey layer.
"""

from itertools import product

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter
from torch import Tensor

from hebbkit.base.products import matmul
from hebbkit.data.images.pixels import CHANNELS, SIDE

NOISE_BLUR = 0.7  # in pixels. What is finer is noise.
LIGHTING_BLUR = 3.0  # what is coarser is lighting
SHIFT = 2  # the most whole pixels by which two pictures are lined up
OUTLINE_BLUR = 2.0  # an outline is a thumbnail so blurred that a shift hardly changes it
OUTLINE_STEP = 4
FAINT = 1e-2  # in grey levels. A picture with less detail than this has only rounding errors.
MINOR_LAYER = 1 / 4  # a layer with less than this share of the richest one's detail may be mostly noise
UNRELATED = 2**0.5  # the distance between two unit vectors at right angles
CHUNK = 256


def _blur(pictures: np.ndarray, pixels: float) -> np.ndarray:
    return gaussian_filter(pictures, pixels, mode="nearest", axes=(2, 3))


def _layers(images: np.ndarray) -> np.ndarray:
    triples = np.split(images, range(CHANNELS, images.shape[3], CHANNELS), axis=3)
    layers = np.stack([triple.mean(3, dtype=np.float32) for triple in triples], 1)
    if layers.shape[2:] == (SIDE, SIDE):
        return layers
    return F.interpolate(torch.from_numpy(layers), (SIDE, SIDE), mode="bilinear", antialias=True).numpy()


def details(images: np.ndarray) -> Tensor:
    """The edges and textures (n, layers, SIDE, SIDE) of images (n, side, side, channels)."""
    chunks = np.split(images, range(CHUNK, len(images), CHUNK))
    grey = np.concatenate([_layers(chunk) for chunk in chunks])
    detail = _blur(grey, NOISE_BLUR)
    detail -= _blur(grey, LIGHTING_BLUR)
    return torch.from_numpy(detail)


def candidates(pictures: Tensor, asked: Tensor, among: Tensor, count: int) -> Tensor:
    """Pairs (n, 2) of each picture in `asked` with the `count` in `among` that have the nearest outlines."""
    middle = slice(OUTLINE_STEP // 2, None, OUTLINE_STEP)
    outlines = torch.from_numpy(_blur(pictures.numpy(), OUTLINE_BLUR))[..., middle, middle]
    outlines = F.normalize(outlines.flatten(1))
    others = outlines[among].T
    count = min(count + 1, len(among))  # one more, as a picture finds itself
    nearest = [matmul(chunk, others).topk(count).indices for chunk in outlines[asked].split(CHUNK)]
    pairs = torch.stack([asked.repeat_interleave(count), among[torch.cat(nearest).flatten()]], 1)
    return pairs[pairs[:, 0] != pairs[:, 1]].sort(1).values.unique(dim=0)


def _line_up(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The middle of each picture in a, and the window of its partner in b that matches it best."""
    middle = a[:, SHIFT:-SHIFT, SHIFT:-SHIFT]
    side = middle.shape[1]
    places = list(product(range(2 * SHIFT + 1), repeat=2))
    windows = b.unfold(1, side, 1).unfold(2, side, 1)
    overlaps = torch.stack([(middle * windows[:, row, column]).sum((1, 2)) for row, column in places])
    row, column = torch.tensor(places)[overlaps.argmax(0)].T
    return middle, windows[torch.arange(len(b)), row, column]


def _layer_distances(a: Tensor, b: Tensor) -> Tensor:
    a, b = _line_up(a, b)
    blank = (a.std((1, 2)) < FAINT) | (b.std((1, 2)) < FAINT)
    a, b = F.normalize(a, dim=(1, 2)), F.normalize(b, dim=(1, 2))  # type: ignore[arg-type]
    difference = (a - b).flatten(1)
    # A shift by part of a pixel adds a multiple of the slope, so the difference along it is left out.
    for slope in torch.gradient(a + b, dim=(1, 2)):
        direction = F.normalize(slope.flatten(1))
        difference -= (difference * direction).sum(1, keepdim=True) * direction
    return difference.norm(dim=1).masked_fill(blank, UNRELATED)


def _distances(a: Tensor, b: Tensor) -> Tensor:
    """Two pictures are as far apart as their least alike layers. A minor layer counts for less."""
    apart = _layer_distances(a.flatten(0, 1), b.flatten(0, 1)).view(len(a), -1)
    detail = torch.maximum(a.std((2, 3)), b.std((2, 3))).clamp(min=FAINT)
    weights = detail / (MINOR_LAYER * detail.amax(1, keepdim=True))
    return (apart * weights.clamp(max=1)).amax(1)


def distances(pictures: Tensor, pairs: Tensor) -> Tensor:
    """For each pair of `details`: 0 for the same picture, and about 1.4 for unrelated or blank ones."""
    if not len(pairs):
        return torch.empty(0)
    return torch.cat([_distances(pictures[some[:, 0]], pictures[some[:, 1]]) for some in pairs.split(CHUNK)])
