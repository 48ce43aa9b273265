"""One entry of a table, and its measurement on a trained backbone."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hebbkit.base.files import Record
from hebbkit.base.streams import seeded
from hebbkit.data.datasets import Dataset, Split
from hebbkit.methods.interfaces import Allocate, Features, Fitted, Method, Task
from hebbkit.methods.settings import Settings
from hebbkit.methods.supervised import top1_and_top5
from hebbkit.methods.training import Trainer


class Cell(NamedTuple):
    """One entry of a table, for one seed."""

    method: Method
    regime: float
    layer: int
    seed: int
    settings: Settings
    protocol: str


class Backbone(NamedTuple):
    """A trained encoder."""

    net: nn.Module
    learned_from: Tensor  # the images of its pre-training, which begin with the training split's
    codes: Tensor | None


def _end(rows: slice | Tensor) -> int:
    """How many of the first images it takes to hold these."""
    return rows.stop if isinstance(rows, slice) else int(rows.max()) + 1


def _others(rows: slice | Tensor, count: int) -> slice | Tensor:
    """The rest of the first `count` images."""
    if isinstance(rows, slice):
        return slice(rows.stop, count)
    every = torch.arange(count, device=rows.device)
    return every[~torch.isin(every, rows)]


class CellReader:
    """Measures some cells of one backbone. They share its features, a layer at a time."""

    def __init__(
        self,
        backbone: Backbone,
        data: Dataset,
        split: Split,
        cells: Iterable[Cell],
        allocate: Allocate | None,
    ) -> None:
        self.backbone, self.data, self.split = backbone, data, split
        cells = list(cells)
        encoder, net = cells[0].method.encoder, backbone.net
        self.revealed = {
            cell.regime: data.revealed(split, cell.regime, cell.settings.balanced) for cell in cells
        }
        images = split.train.inputs[: max(map(_end, self.revealed.values()))]
        if any(cell.method.read_out.wants_unlabelled for cell in cells):
            images = max(images, backbone.learned_from, key=len)
        self.train = encoder.features(net, images, backbone.codes, allocate)
        self.validation = encoder.features(net, split.validation.inputs, None, allocate)
        self.test: Features = encoder.features(net, split.test.inputs, None, allocate)

    def _task(self, cell: Cell) -> Task:
        labelled = self.revealed[cell.regime]
        return Task(
            layer=cell.layer,
            train=self.train,
            labelled=labelled,
            labels=self.split.train.labels[labelled],
            unlabelled=_others(labelled, len(self.backbone.learned_from)),
            validation=self.validation,
            validation_labels=self.split.validation.labels,
            classes=len(self.data.classes),
            weight_decay=self.data.spec.weight_decay,
        )

    def _scores(self, fitted: Fitted, trainer: Trainer, on_validation: bool = False) -> list[float]:
        features, part = self.test, self.split.test
        if on_validation:
            features, part = self.validation, self.split.validation
        with torch.no_grad(), trainer.autocast():
            logits = fitted.logits(features)
        return [round(score, 4) for score in top1_and_top5(logits, part.labels)]

    def fit(self, cell: Cell, trainer: Trainer) -> Fitted:
        with seeded(*trainer.stream):
            return cell.method.read_out.fit(self._task(cell), trainer)

    def measure(self, cell: Cell, trainer: Trainer, in_grid: bool = False) -> Record:
        """In a grid, even a read-out with no use for validation images is scored on them, to choose by."""
        fitted = self.fit(cell, trainer)
        top1, top5 = self._scores(fitted, trainer)
        labels = self.split.train.labels[self.revealed[cell.regime]]
        record: Record = {"top1": top1, "top5": top5, "labels": len(labels)}
        curve = fitted.curve
        if curve is not None:
            record["epoch"] = curve.index(max(curve)) + 1 if curve else trainer.settings.epochs
        record["curve"] = [round(value, 2) for value in curve or []]
        if curve is None and in_grid and trainer.settings.validation:
            record["validation_top1"] = self._scores(fitted, trainer, on_validation=True)[0]
        if fitted.parts:
            record["parts"] = {name: self._scores(part, trainer)[0] for name, part in fitted.parts.items()}
        return record
