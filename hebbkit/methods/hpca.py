"""The paper's method, Hebbian PCA in all layers at once, and its untrained control. Neither sees a label."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import torch
from torch import Tensor

from hebbkit import rules
from hebbkit.base.errors import InputError
from hebbkit.methods.interfaces import Learned, Unlabelled
from hebbkit.methods.paper import PaperNetwork, fit_standardisation
from hebbkit.methods.training import Trainer
from hebbkit.nn.network import Network
from hebbkit.nn.own_network import Blueprint
from hebbkit.nn.updates import unchecked

_BEST_LAYER = 3  # with few labels. The classifier stops there.


def hebbian(net: Network, images: Tensor, trainer: Trainer) -> None:
    """Apply the network's rule, and keep the last epoch."""

    def step(batch: Tensor) -> None:
        with trainer.autocast():
            net.learn(net.standardise(images[batch]), trainer.settings.hebbian_lr)

    with unchecked():  # the trainer checks the weights after each epoch
        trainer.run(net, step, len(images), trainer.settings.pretrain_epochs)


@torch.no_grad()
def statistics_only(net: Network, images: Tensor, trainer: Trainer) -> None:
    """Leave the weights as they are, and let BN see one pass of the images."""

    def step(batch: Tensor) -> None:
        net(net.standardise(images[batch]))

    with trainer.autocast():
        trainer.run(net, step, len(images), 1)


@dataclass(frozen=True)
class Untrained(PaperNetwork):
    """The Hebbian network with its random starting weights."""

    uses: ClassVar[tuple[str, ...]] = ("pretrain_images", "batch_size", "modified_bn", "pooling", "precision")

    @property
    def _rule(self) -> rules.AnyRule:
        return self.learns_by or rules.hpca

    def fit(self, net: Network, data: Unlabelled, trainer: Trainer) -> Learned:
        fit_standardisation(net, data.population)
        statistics_only(net, data.train, trainer)
        return Learned()

    def for_own_images(self, mirror: bool | None, colour: bool | None) -> Self:
        return replace(self, depth=_BEST_LAYER)


@dataclass(frozen=True)
class Hebbian(Untrained):
    """The same start, and then a rule."""

    uses = ("pretrain_epochs", "hebbian_lr", *Untrained.uses)

    rule: rules.AnyRule | None = None  # by default Eq. 12, or in a user's network each layer's own

    @property
    def learns_by(self) -> rules.AnyRule | None:
        return self.rule if self.rule or self.blueprint else rules.hpca

    def on_network(self, network: Blueprint) -> Self:
        if not network.is_hebbian:
            raise InputError(
                "network has no Hebbian layer for a rule to train. Add one, or set methods to bp."
            )
        return super().on_network(network)

    def fit(self, net: Network, data: Unlabelled, trainer: Trainer) -> Learned:
        fit_standardisation(net, data.population)
        hebbian(net, data.train, trainer)
        return Learned()
