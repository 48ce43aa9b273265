"""`hebb_auto` as an encoder, and the read-out that chooses among its kinds of feature."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from hebbkit.methods import ridge
from hebbkit.methods.hebb_auto import network, trunk
from hebbkit.methods.hebb_auto.network import HebbAuto
from hebbkit.methods.hebb_plus import network as blocks
from hebbkit.methods.hebb_plus.design import Design
from hebbkit.methods.hebb_plus.method import FromCodes
from hebbkit.methods.interfaces import Allocate, Encoder, Features, Fitted, Learned, Shape, Task, Unlabelled
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.heads import fixed_linear

DESIGN = Design(
    filters=(32, 32, 64, 192, 384, 1024),  # small images skip the first blocks
    channels=(16, 16, 24, 48, 96, 1),
    kernels=(5, 3, 3, 3, 3, 3),
    patch_floors=(0.01, 1.0, 1.0, 1.0, 1.0, 1.0),
    slow=128,
    prototypes=512,
    mirror=None,
    colour=None,
    patches=30_000,
    batch_size=2000,
    projection_positions=25_000,
    map_floor=0.1,
    pairs=2000,
    most_repeats=4,
)


@dataclass(frozen=True)
class HebbAutoEncoder(Encoder):
    depends_on = (network, trunk, blocks)
    uses = ("pretrain_images",)
    takes_any_shape = True

    design: Design = DESIGN

    def build(self, settings: Settings, shape: Shape) -> HebbAuto:
        return HebbAuto(self.design, shape)

    def fit(self, net: HebbAuto, data: Unlabelled, trainer: Trainer) -> Learned:
        return Learned(codes=net.fit(data.train, trainer.report))

    def features(
        self, net: HebbAuto, images: Tensor, codes: Tensor | None, allocate: Allocate | None
    ) -> Features:
        return FromCodes(self, net, images, codes)

    def for_own_images(self, mirror: bool | None, colour: bool | None) -> Self:
        return replace(self, design=replace(self.design, mirror=mirror, colour=colour))

    def appearance(self, net: HebbAuto, features: Tensor) -> Tensor:
        return net.texture(features)

    def content(self, net: HebbAuto, features: Tensor) -> Tensor:
        return features[:, : -net.trunk.widths["texture"]]

    def describe(self, net: HebbAuto, shape: Shape) -> dict[str, Any]:
        return {"design": asdict(net.design), "shape": net.shape}

    def rebuild(self, record: dict[str, Any]) -> HebbAuto:
        with torch.device("meta"):
            return HebbAuto(Design(**record["design"]), record["shape"])


@dataclass(frozen=True)
class ChoosingRidge(ridge.Ridge):
    """It reads the kinds that best predict each label from the others. A close second shares the work."""

    most_kinds: int = 2
    evidence: float = 0.6  # of one label, in log-odds for each unit of relative error

    def shares(self, kinds: dict[str, Tensor], labels: Tensor, classes: int) -> dict[str, float]:
        """The chosen kinds, best first. The more labels there are, the clearer the choice."""
        errors = torch.tensor([ridge.left_out_error(x, labels, classes, self) for x in kinds.values()])
        best = errors.argsort(stable=True)[: self.most_kinds]
        shares = (-self.evidence * min(len(labels), self.left_out) * errors[best]).softmax(0)
        names = list(kinds)
        return {names[n]: share for n, share in zip(best.tolist(), shares.tolist())}

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        x = task.train.at(task.layer, trainer.report)
        columns = task.train.net.columns()
        labelled = x[task.labelled]
        shares = self.shares(
            {name: labelled[:, at] for name, at in columns.items()}, task.labels, task.classes
        )

        scales = [(columns[name], math.sqrt(share)) for name, share in shares.items()]

        def read(features: Tensor) -> Tensor:
            return torch.cat([scale * features[:, at] for at, scale in scales], 1)

        chosen = in_chunks(read, x)
        narrow = ridge.fit(chosen[task.labelled], task.labels, task.classes, chosen[task.unlabelled], self)
        weight = x.new_zeros(task.classes, x.shape[1])  # so that the head reads the features as they come
        for (at, scale), part in zip(scales, narrow.weight.chunk(len(scales), 1)):
            weight[:, at] = scale * part
        head = fixed_linear(weight, narrow.bias)
        fitted = ridge.classifier(task, head, lambda features: features.at(task.layer))
        return fitted._replace(chosen=next(iter(shares)), reads=read)
