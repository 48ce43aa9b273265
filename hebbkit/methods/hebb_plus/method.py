"""`hebb_plus` as an encoder, and its read-out."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from hebbkit.base.progress import Report
from hebbkit.methods import ridge
from hebbkit.methods.hebb_plus import network, subspaces, views
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.network import HebbPlus
from hebbkit.methods.interfaces import Allocate, Encoder, Features, Fitted, Learned, Shape, Task, Unlabelled
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import chunks, in_chunks

_LAPTOP: dict[str, Any] = {
    "filters": (128, 384, 1024),
    "channels": (48, 96, 384),
    "slow": 512,
    "prototypes": 2048,
}
# What shaped the features of a network whose record, from format 1, does not say so.
_UNRECORDED = {
    "kernels": (5, 3, 3),
    "filter_inhibition": 0.4,
    "prototype_inhibition": 1.0,
    "code_weight": 0.4,
}
_PARTS_UP_TO = 2000  # labels. With more, scoring each part would cost as much as pre-training.


class FromCodes(Features):
    """For a network whose `fit` returns the codes of the first images."""

    def _compute(self, layer: int, report: Report) -> Tensor:
        if self.codes is None:
            return super()._compute(layer, report)
        codes = self.codes[: len(self.images)].to(self.images.device)
        rest = self.images[len(codes) :]
        if len(rest):
            codes = torch.cat([codes, in_chunks(self.net.encode, rest, report)])
        return in_chunks(self.net.expand, codes)


@dataclass
class _WithParts(FromCodes):
    _parts: dict[str, Tensor] = field(default_factory=dict)

    def parts(self, count: int | None = None) -> dict[str, Tensor]:
        """The features after each part, for the first `count` images. It must be the same in every call."""
        if not self._parts:
            pieces = [self.net.parts(chunk) for chunk in chunks(self.images[:count])]
            for name in list(pieces[0]):
                self._parts[name] = torch.cat([piece.pop(name) for piece in pieces])
        return self._parts


@dataclass(frozen=True)
class HebbPlusEncoder(Encoder):
    depends_on = (network, subspaces, views)

    design: Design = field(default_factory=Design)

    @property
    def layers(self) -> tuple[int, ...]:
        """Three convolutions and the trace rule come before the prototypes."""
        return (5,)

    def build(self, settings: Settings, shape: Shape) -> HebbPlus:
        return HebbPlus(self.design, shape)

    def fit(self, net: HebbPlus, data: Unlabelled, trainer: Trainer) -> Learned:
        return Learned(codes=net.fit(data.train, trainer))

    def features(
        self, net: HebbPlus, images: Tensor, codes: Tensor | None, allocate: Allocate | None
    ) -> Features:
        return _WithParts(self, net, images, codes)

    def for_own_images(self, mirror: bool | None, colour: bool | None) -> Self:
        design = replace(self.design, mirror=bool(mirror), colour=bool(colour), **_LAPTOP)
        return replace(self, design=design)

    def describe(self, net: HebbPlus, shape: Shape) -> dict[str, Any]:
        return {"design": asdict(net.design), "shape": shape}

    def rebuild(self, record: dict[str, Any]) -> HebbPlus:
        """A record with no shape is of 32x32 RGB images."""
        encoder = replace(self, design=Design(**_UNRECORDED | record["design"]))
        with torch.device("meta"):
            return encoder.build(Settings(), record.get("shape", (32, 32, 3)))


@dataclass(frozen=True)
class HebbPlusRidge(ridge.Ridge):
    """With few labels it also scores each part. With plenty it also reads the convolutions."""

    maps_weight: float = 2.0  # of the convolutions' features, beside the others

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        train: Any = task.train
        with trainer.autocast():
            x = train.at(task.layer, trainer.report)
        if len(task.labels) >= self.plenty:
            return self._with_maps(task, x[task.labelled], trainer)
        fitted = self._on_prototypes(task, x[task.labelled], x[task.unlabelled])
        last_labelled = torch.arange(len(x), device=x.device)[task.labelled].max()
        if last_labelled >= _PARTS_UP_TO:
            return fitted
        with trainer.autocast():
            earlier = {name: rows for name, rows in train.parts(_PARTS_UP_TO).items() if name != "prototypes"}
        parts = {name: self._on_centred(task, name, rows[task.labelled]) for name, rows in earlier.items()}
        parts["prototypes"] = self._on_prototypes(task, x[task.labelled], None)
        return fitted._replace(parts=parts)

    def _on_prototypes(self, task: Task, x: Tensor, unlabelled: Tensor | None) -> Fitted:
        return self.fit_to(task, x, unlabelled, lambda features: features.parts()["prototypes"])

    def _on_centred(self, task: Task, name: str, x: Tensor) -> Fitted:
        mean = x.mean(0)

        def read(features: _WithParts) -> Tensor:
            return F.normalize(features.parts()[name] - mean)

        return self.fit_to(task, F.normalize(x - mean), None, read)

    def _with_maps(self, task: Task, x: Tensor, trainer: Trainer) -> Fitted:
        with trainer.autocast():
            maps = in_chunks(task.train.net.convolve, task.train.images[task.labelled])
        mean = maps.mean(0)

        def joined(x: Tensor, maps: Tensor) -> Tensor:
            centred = in_chunks(lambda chunk: self.maps_weight * F.normalize(chunk - mean), maps)
            return torch.cat([x, centred], 1)

        def read(features: _WithParts) -> Tensor:
            parts = features.parts()
            return joined(parts["prototypes"], parts["mirror"])

        return self.fit_to(task, joined(x, maps), None, read)

    def for_own_images(self) -> ridge.Ridge:
        plain = {name: getattr(self, name) for name in asdict(ridge.Ridge())}
        return ridge.Ridge(**plain).for_uneven_classes()
