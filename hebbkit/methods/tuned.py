"""Backprop with a fair chance: augmentation, and a schedule that was tuned on validation images."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit.data.datasets import Examples
from hebbkit.methods.interfaces import Labelled, Learned
from hebbkit.methods.paper import PaperNetwork, fit_standardisation
from hebbkit.methods.training import Trainer
from hebbkit.nn.heads import NetworkWithHead
from hebbkit.nn.network import Network


def flip_and_crop(images: Tensor, shift: int, mirror: bool = True) -> Tensor:
    """Mirror half of the images (n, side, side, 3), and move each by up to `shift`, reflecting the border."""
    count, side = images.shape[:2]
    moved = torch.arange(side) + torch.randint(-shift, shift + 1, (2, count, 1))
    last = side - 1
    rows, columns = last - (last - moved.abs()).abs()
    stays = torch.rand(count, 1) < 0.5
    if mirror:
        columns = columns.where(stays, columns.flip(1))
    return images[torch.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]


@dataclass(frozen=True)
class TunedBackprop(PaperNetwork):
    uses = ("epochs", "batch_size", "pooling", "precision")
    needs_labels = True

    lr: float = 0.003
    warm_up: int = 3  # epochs
    most_repeats: int = 10  # of an image in an epoch: the fewer the labels, the more often each is shown
    decay_per_repeat: float = 0.015
    label_smoothing: float = 0.1
    shift: int = 4  # pixels
    mirror: bool = True

    def train(self, model: nn.Module, labelled: Examples, regime: float, trainer: Trainer) -> None:
        """The rate ends near zero, so the last epoch is kept."""
        size, epochs = len(labelled.labels), trainer.settings.epochs
        repeats = max(1, min(self.most_repeats, round(regime**-0.5)))

        def lr_at(epoch: int) -> float:
            cosine = 1 + math.cos(math.pi * (epoch - 1) / epochs)
            return self.lr * min(1, epoch / self.warm_up) * cosine / 2

        def loss(batch: Tensor) -> Tensor:
            images, labels = labelled.take(batch % size)
            logits = model(flip_and_crop(images, self.shift, self.mirror))
            return F.cross_entropy(logits, labels, label_smoothing=self.label_smoothing)

        decay = self.decay_per_repeat * repeats
        replace(trainer, schedule=lr_at).sgd(model, loss, size * repeats, epochs, None, decay)

    def fit(self, net: Network, data: Labelled, trainer: Trainer) -> Learned:
        fit_standardisation(net, data.population)
        self.train(NetworkWithHead(net, data.classes).to(trainer.device), data.train, data.regime, trainer)
        return Learned()

    def for_own_images(self, mirror: bool | None, colour: bool | None) -> Self:
        return replace(self, mirror=bool(mirror))
