"""What a method consists of: an encoder that learns features, and a read-out that learns from labels.

Both are frozen dataclasses. Their fields, and the constants of their modules, are the method's
configuration, from which its results take their names.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from hebbkit.base.progress import Report, silent
from hebbkit.base.streams import seeded
from hebbkit.data.datasets import Examples
from hebbkit.methods.settings import LABEL_SETTINGS, Settings
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.own_network import Blueprint
from hebbkit.rules import AnyRule

_PLAIN = (int, float, str, tuple)
_MIXTURES = 64

Shape = tuple[int, ...]  # of one image: height, width and channels
Allocate = Callable[[int, int], Tensor]  # gives room for a matrix of features


@cache
def _mixtures(features: int) -> Tensor:
    """NumPy promises that this generator's numbers never change."""
    return torch.from_numpy(np.random.RandomState(0).randn(features, _MIXTURES)).float()


class Unlabelled(NamedTuple):
    """What an encoder learns from. Images are uint8, (n, height, width, channels)."""

    train: Tensor
    validation: Tensor
    population: Tensor  # the images whose statistics standardise the inputs


class Labelled(NamedTuple):
    """The same, for an encoder that `needs_labels`."""

    train: Examples
    validation: Examples
    population: Tensor
    classes: int
    weight_decay: float
    regime: float


class Learned(NamedTuple):
    """What learning leaves besides the weights."""

    curve: tuple[float, ...] = ()  # the validation score after each epoch
    codes: Tensor | None = None  # whatever spares the encoder a second pass over the images it learned from


@dataclass(frozen=True)
class Encoder(ABC):
    """How a network is built, how it learns, and how it turns images into features."""

    uses: ClassVar[tuple[str, ...]] = ("pretrain_images", "precision")  # the `Settings` that affect it
    depends_on: ClassVar[tuple[ModuleType, ...]] = ()  # other modules whose constants do
    needs_labels: ClassVar[bool] = False
    is_papers_network: ClassVar[bool] = False  # other networks stay out of the paper's tables
    takes_any_shape: ClassVar[bool] = False  # if not, the classifier gives it 32x32 RGB

    @abstractmethod
    def build(self, settings: Settings, shape: Shape) -> nn.Module:
        """A network that has learned nothing."""

    @abstractmethod
    def fit(self, net: Any, data: Any, trainer: Trainer) -> Learned:
        """Train the network in place, on `Unlabelled` data or, if it needs labels, `Labelled`."""

    def encode(self, net: Any, images: Tensor, layer: int) -> Tensor:
        """A row of features for each image."""
        return net(images)

    @property
    def layers(self) -> tuple[int, ...]:
        """Those that can be read. A lone one is read whichever layers a sweep asks for."""
        return (1,)

    @property
    def learns_by(self) -> AnyRule | None:
        """A rule that a user could replace. Results are named by what it computes."""
        return None

    def features(
        self, net: Any, images: Tensor, codes: Tensor | None, allocate: Allocate | None
    ) -> "Features":
        return Features(self, net, images, codes, allocate)

    @property
    def settings(self) -> tuple[str, ...]:
        """Those of `uses` that apply as it is configured."""
        return self.uses

    @property
    def own_network(self) -> Blueprint | None:
        return None

    def on_network(self, network: Blueprint) -> Self:
        """Its version for a user's network. An encoder with a network of its own keeps that."""
        return self

    def for_own_images(self, mirror: bool | None, colour: bool | None) -> Self:
        """The classifier's version. The arguments say which changes never alter a class. None is unknown."""
        return self

    def appearance(self, net: Any, features: Tensor) -> Tensor:
        """What tells whether an image looks like any seen before. A saved model holds some such rows.

        A few random mixtures keep the distances between images, and are too few to redraw one.
        """
        return features @ _mixtures(features.shape[1]).to(features)

    def content(self, net: Any, features: Tensor) -> Tensor:
        """The columns by which to tell whether two images show the same."""
        return features

    def describe(self, net: Any, shape: Shape) -> dict[str, Any]:
        """What `rebuild` needs, as plain values that are stored beside the weights."""
        plain = {name: value for name, value in vars(self).items() if isinstance(value, _PLAIN)}
        return {"fields": plain, "shape": shape}

    def rebuild(self, record: dict[str, Any]) -> nn.Module:
        """A network for stored weights to go into. Making it must leave the random generators alone."""
        with seeded("rebuild"):
            return replace(self, **record["fields"]).build(Settings(), record["shape"])


@dataclass
class Features:
    """A trained network's features for a set of images, computed when they are first asked for."""

    encoder: Encoder
    net: Any
    images: Tensor
    codes: Tensor | None = None
    allocate: Allocate | None = None
    _latest: dict[int, Tensor] = field(default_factory=dict)

    def at(self, layer: int, report: Report = silent) -> Tensor:
        """One row per image, valid until another layer is asked for."""
        if layer not in self._latest:
            self._latest.clear()
            with torch.no_grad():
                self._latest[layer] = self._compute(layer, report)
        return self._latest[layer]

    def _compute(self, layer: int, report: Report) -> Tensor:
        return in_chunks(lambda chunk: self.encoder.encode(self.net, chunk, layer), self.images, report)


class Task(NamedTuple):
    """What a read-out learns from."""

    layer: int
    train: Features
    labelled: slice | Tensor  # which of `train` have labels
    labels: Tensor  # theirs
    unlabelled: slice | Tensor  # which others it may learn from
    validation: Features
    validation_labels: Tensor
    classes: int
    weight_decay: float


class Fitted(NamedTuple):
    """A linear classifier, and the network whose features it reads."""

    net: nn.Module
    head: nn.Linear
    logits: Callable[[Features], Tensor]  # for other images, given the trained encoder's `Features` of them
    curve: list[float] | None = None  # validation top-1 after each epoch, if it has epochs
    parts: dict[str, "Fitted"] | None = None  # simpler classifiers, which show what each part adds
    chosen: str | None = None  # the kind of features that it reads, if it had a choice
    reads: Callable[[Tensor], Tensor] | None = None  # those, from all the features


@dataclass(frozen=True)
class ReadOut(ABC):
    """How labels turn a trained encoder into a classifier."""

    uses: ClassVar[tuple[str, ...]] = ()
    depends_on: ClassVar[tuple[ModuleType, ...]] = ()
    changes_network: ClassVar[bool] = False  # if not, one layer's features serve every regime

    @abstractmethod
    def fit(self, task: Task, trainer: Trainer) -> Fitted: ...

    @property
    def wants_unlabelled(self) -> bool:
        return False

    def for_uneven_classes(self) -> Self:
        """Its version for images whose classes, unlike a benchmark's, need not be equally common."""
        return self

    def for_own_images(self) -> "ReadOut":
        """The classifier's version, whose head must read exactly what the encoder gives."""
        return self.for_uneven_classes()


@dataclass(frozen=True)
class Method:
    name: str
    encoder: Encoder
    read_out: ReadOut
    shares: str | None = None  # another method, whose trained network it reads
    control: str | None = None  # the same method without its learning, for comparisons
    variant_of: str | None = None  # the method from which it differs only by its rule
    arguments: tuple[tuple[str, Any], ...] = ()  # of that rule, by name
    tolerates_bfloat16: bool = False  # whether its benchmark results were shown to stay the same in it

    def on_network(self, network: Blueprint) -> Self:
        return replace(self, encoder=self.encoder.on_network(network), tolerates_bfloat16=False)

    @property
    def backbone(self) -> str:
        """The name under which its trained network is stored."""
        return self.shares or self.name

    @property
    def settings(self) -> tuple[str, ...]:
        """Those that affect its results."""
        return tuple(dict.fromkeys(self.encoder.settings + self.read_out.uses + LABEL_SETTINGS))

    @property
    def only_layer(self) -> int | None:
        layers = self.encoder.layers
        return layers[0] if len(layers) == 1 else None
