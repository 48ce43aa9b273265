"""Groups of near-duplicates: one picture that was copied, saved again, resized or shot in a burst."""

from functools import cache
from hashlib import sha256

import numpy as np
import torch
from scipy.cluster.hierarchy import DisjointSet
from torch import Tensor

from hebbkit.data import likeness

NEIGHBOURS = 5  # that each picture is compared with
ALWAYS_SAME = 0.2  # pictures nearer than this are near-duplicates in any set
SHARE_OF_USUAL = 0.4  # and so are those nearer than this share of the set's usual distance to a neighbour
CHAIN_REACH = 2  # in limits: how far apart the parts of a group can be, once it holds most of a class


def _join(pictures: Tensor, labels: np.ndarray, pairs: Tensor, distances: Tensor, limit: float) -> Tensor:
    """Join the pairs within `limit`, the nearest first, and return the first picture of each one's group.

    Small steps can lead from any picture to any other, so a chain stops at half of a class.
    """
    _, classes, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sets = DisjointSet(range(len(pictures)))

    @cache
    def far_apart(a: int, b: int) -> bool:
        return float(likeness.distances(pictures, torch.tensor([[a, b]]))) > CHAIN_REACH * limit

    near = distances < limit
    for first, second in pairs[near][distances[near].argsort(stable=True)].tolist():
        a, b = sets[first], sets[second]
        too_large = sets.subset_size(a) + sets.subset_size(b) > class_sizes[classes[a]] / 2
        if a != b and not (too_large and far_apart(a, b)):
            sets.merge(a, b)
    leaders: dict[int, int] = {}
    return torch.tensor([leaders.setdefault(sets[n], n) for n in range(len(pictures))])


def _leaders(pictures: Tensor, labels: np.ndarray) -> np.ndarray:
    """The sure groups come first. The distances between them tell how alike different pictures are."""
    everyone = torch.arange(len(pictures))
    pairs = likeness.candidates(pictures, everyone, everyone, NEIGHBOURS)
    distances = likeness.distances(pictures, pairs)
    leaders = _join(pictures, labels, pairs, distances, ALWAYS_SAME)

    # The frames of a long burst have only found each other, so one of each group looks further.
    groups, sizes = leaders.unique(return_counts=True)
    if (sizes > 1).any():
        more = likeness.candidates(pictures, groups[sizes > 1], groups, NEIGHBOURS)
        pairs = torch.cat([pairs, more])
        distances = torch.cat([distances, likeness.distances(pictures, more)])

    between_groups = distances[leaders[pairs[:, 0]] != leaders[pairs[:, 1]]]
    if not len(between_groups):
        return leaders.numpy()
    limit = max(ALWAYS_SAME, SHARE_OF_USUAL * float(between_groups.median()))
    return _join(pictures, labels, pairs, distances, limit).numpy()


def _backdrops(leaders: np.ndarray, labels: np.ndarray) -> list[int]:
    """The groups that hold most of several classes, as when a fixed camera sees sound and flawed parts."""
    holders = []
    for label in np.unique(labels[labels >= 0]):
        groups, sizes = np.unique(leaders[labels == label], return_counts=True)
        if sizes.max() > max(1, sizes.sum() / 2):
            holders.append(groups[sizes.argmax()])
    return [group for group in set(holders) if holders.count(group) > 1]


def groups(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each image, of any side and channels, the position of the first in its group. -1 is no label."""
    first_copy: dict[bytes, int] = {}
    copies = [first_copy.setdefault(sha256(image.tobytes()).digest(), n) for n, image in enumerate(images)]
    distinct, positions = np.unique(copies, return_inverse=True)
    pictures = likeness.details(images[distinct])
    labels = labels[distinct]
    leaders = _leaders(pictures, labels)
    for group in _backdrops(leaders, labels):
        members = np.flatnonzero(leaders == group)
        alike = pictures[torch.from_numpy(members)]
        foregrounds = alike - alike.mean(0)
        leaders[members] = members[_leaders(foregrounds, labels[members])]
    return distinct[leaders][positions]
