"""Advice to someone who labels images: which to label next, which labels to check, and how it is going."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from hebbkit.base.products import matmul
from hebbkit.methods import ridge
from hebbkit.nn.chunks import in_chunks

MOST_SUGGESTED = 1000
CANDIDATES = 2000  # unlabelled images, among which to choose
SETTLED = 10  # labels a class, by which uncertainty has its full weight
SURE_WEIGHT = 0.5  # that an image then has if the classifier is sure of it, against 1 if it is torn
FEWEST_CHECKED = 6  # labels, for an estimate of accuracy
CLEAR_LEAD = 0.3  # of another class over the given one, where a perfect fit would give it a lead of 1


def _weights(probabilities: Tensor, labels: int) -> Tensor:
    """A young classifier's doubts say little, so they count more as the labels grow."""
    first, second = probabilities.topk(2).values.T
    maturity = min(1, labels / probabilities.shape[1] / SETTLED)
    return 1 - maturity * (1 - SURE_WEIGHT) * (first - second).float()


def suggest(features: Tensor, is_labelled: Tensor, probabilities: Tensor | None, count: int) -> Tensor:
    """Rows without labels, best first. The rows are in a random order.

    Each in turn is the one that most raises the images' likeness to their nearest labelled one
    (Bae, Noh and Sutherland, 2024). So it is typical of many images, and unlike those before it.
    """
    candidates = (~is_labelled).nonzero()[:CANDIDATES, 0]
    if not len(candidates):
        return candidates
    mean = features.mean(0)
    x = F.normalize(features[candidates] - mean)
    likeness = matmul(x, x.T)
    covered = x.new_zeros(len(x))
    for rows in features[is_labelled].split(CANDIDATES):
        if len(rows):
            covered = covered.maximum(matmul(F.normalize(rows - mean), x.T).amax(0))
    weights = x.new_ones(len(x))
    if probabilities is not None:
        weights = _weights(probabilities[candidates], int(is_labelled.sum()))

    chosen: list[int] = []
    for _ in range(min(count, len(x))):
        gains = in_chunks(lambda rows: (rows - covered).relu_() @ weights, likeness)  # noqa: B023
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = covered.maximum(likeness[chosen[-1]])
    return candidates[chosen]


class Review(NamedTuple):
    accuracy: float | None
    doubts: dict[int, int]  # rows whose labels look wrong, worst first, and the class that each looks like


def review(x: Tensor, labels: Tensor, classes: int) -> Review:
    """Guess each label from the others. A class's only label cannot be guessed, and does not count."""
    settings = ridge.Ridge()
    groups = torch.arange(len(x), device=x.device).tensor_split(math.ceil(len(x) / settings.left_out))
    scores = torch.cat([ridge.left_out_scores(x[rows], labels[rows], classes, settings) for rows in groups])
    can_be_guessed = torch.cat([labels[rows].bincount()[labels[rows]] > 1 for rows in groups])
    if can_be_guessed.sum() < FEWEST_CHECKED:
        return Review(None, {})

    best, guesses = scores.max(1)
    accuracy = (guesses == labels)[can_be_guessed].float().mean().item()
    leads = (best - scores.gather(1, labels[:, None])[:, 0]).where(can_be_guessed, 0)
    worst_first = leads.argsort(descending=True, stable=True)[: int((leads > CLEAR_LEAD).sum())]
    return Review(accuracy, dict(zip(worst_first.tolist(), guesses[worst_first].tolist())))
