"""Crops of the two photographs that scikit-learn ships (by danielbuechele and vultilion, CC BY 2.0)."""

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_images
from torch import Tensor


def photos(shrink: int = 1) -> Tensor:
    """A temple and a flower, as uint8 (2, height, width, 3)."""
    return torch.from_numpy(
        np.stack([np.asarray(Image.fromarray(a).reduce(shrink)) for a in load_sample_images().images])
    )


def crops(count: int, side: int = 32) -> Tensor:
    """Always the same random crops, from three scales, as uint8 (count, side, side, 3)."""
    random, pieces = np.random.RandomState(0), []
    sources = [photo for shrink in (2, 3, 5) for photo in photos(shrink)]
    for n in random.randint(len(sources), size=count):
        top, left = (random.randint(size - side + 1) for size in sources[n].shape[:2])
        pieces.append(sources[n][top : top + side, left : left + side])
    return torch.stack(pieces)
