"""The images of a fit, kept so that new labels need no new features."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit.base.streams import seeded
from hebbkit.data.datasets import Examples, content_order
from hebbkit.methods import Fitted, Method
from hebbkit.methods.interfaces import Features
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks
from hebbkit.own_images import advice, learning
from hebbkit.own_images.familiarity import Familiarity
from hebbkit.own_images.inputs import Given, Labels


class Taught(NamedTuple):
    """What one set of labels gives. With fewer than two classes there is no head."""

    net: nn.Module
    head: nn.Linear | None
    chosen: str | None
    familiarity: Familiarity
    review: advice.Review  # its rows are positions among all the images
    features: Tensor  # of the images that took part


def _centring(x: Tensor) -> Callable[[Tensor], Tensor]:
    """To rows of unit length about the mean, as ridge regression's penalties expect."""
    mean = x.mean(0)
    return lambda rows: F.normalize(rows - mean)


def _review(
    method: Method, fitted: Fitted, x: Tensor, numbers: np.ndarray, positions: np.ndarray
) -> advice.Review:
    """x holds the features of the images at these positions."""
    if learning.has_seen_labels(method):  # then a label cannot be left out
        return advice.Review(None, {})
    known = numbers[positions] >= 0
    x, positions = in_chunks(fitted.reads or _centring(x), x)[known], positions[known]
    labels = torch.from_numpy(numbers[positions]).to(x.device)
    accuracy, doubts = advice.review(x, labels, fitted.head.out_features)
    return advice.Review(accuracy, {int(positions[row]): guess for row, guess in doubts.items()})


@dataclass
class Pool:
    method: Method
    given: Given  # with the latest labels
    net: nn.Module | None = None  # once it has learned without labels
    used: np.ndarray = field(init=False)  # the positions that took part, in an order fixed by content
    _features: Features | None = None
    _read: Tensor = field(init=False)  # what the head reads for those

    def _features_of(self, examples: Examples, classes: int, trainer: Trainer) -> Features:
        encoder, kept = self.method.encoder, self._features
        images = examples.inputs.to(trainer.device)
        if self.net is None or encoder.needs_labels:
            with seeded(*trainer.stream, device=trainer.device):
                kept = learning.learn(self.method, examples, classes, trainer)
        elif kept is None or not kept.images.equal(images):
            kept = encoder.features(self.net, images, kept.codes if kept else None, None)
        self.net, self._features = kept.net, kept
        return kept

    def teach(self, labels: Labels, trainer: Trainer) -> Taught:
        """Learn all that depends on these labels, and the features too if that has not been done."""
        images, numbers, classes = self.given.images, labels.numbers, len(labels.classes)
        order = np.array(content_order(images, numbers))  # so that names and order do not matter
        used = order[learning.taking_part(torch.from_numpy(numbers[order])).numpy()]
        examples = Examples(torch.from_numpy(images[used]), torch.from_numpy(numbers[used]))
        features = self._features_of(examples, classes, trainer)
        encoder = self.method.encoder

        fitted = None
        if classes > 1:
            with seeded(*trainer.stream, "read-out", device=trainer.device):
                fitted = learning.read_out(self.method, features, examples.labels, classes, trainer)
            if fitted.net is not features.net:
                features = encoder.features(fitted.net, features.images, None, None)
        x = features.at(learning.top_layer(self.method), trainer.report)
        known = (examples.labels >= 0).to(x.device)
        familiarity = Familiarity.of(encoder.appearance(features.net, x), known)
        taught = Taught(features.net, None, None, familiarity, advice.Review(None, {}), x)
        if fitted:
            review = _review(self.method, fitted, x, numbers, used)
            taught = taught._replace(head=fitted.head, chosen=fitted.chosen, review=review)
        self.given, self.used, self._read = replace(self.given, labels=labels), used, x
        return taught

    def suggest(self, probabilities: np.ndarray | None, count: int) -> np.ndarray:
        device = self._read.device
        is_labelled = torch.from_numpy(self.given.labels.numbers[self.used] >= 0).to(device)
        chances = None if probabilities is None else torch.from_numpy(probabilities[self.used]).to(device)
        content = self.method.encoder.content(self.net, self._read)
        return self.used[advice.suggest(content, is_labelled, chances, count).cpu().numpy()]
