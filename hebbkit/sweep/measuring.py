"""On one data set: train backbones, measure cells, and store both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import Enum, auto
from itertools import groupby
from time import monotonic, perf_counter

import torch
from torch import Tensor

from hebbkit.base import machine
from hebbkit.base.errors import DivergedError
from hebbkit.base.files import Record
from hebbkit.base.progress import Progress, Report, silent
from hebbkit.base.streams import seeded
from hebbkit.data.datasets import Dataset, Split
from hebbkit.methods import Labelled, Unlabelled, networks
from hebbkit.methods.interfaces import Fitted
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import State, Trainer
from hebbkit.sweep import costs, protocols
from hebbkit.sweep.cells import Backbone, Cell, CellReader
from hebbkit.sweep.store import Key, Store

SAVE_EVERY = 30  # seconds. On a GPU, writing a resume point can take longer than an epoch.


class Outcome(Enum):
    MEASURED = auto()
    DIVERGED = auto()


Outcomes = dict[Key, Outcome]


def _changes_network(cell: Cell) -> bool:
    return cell.method.read_out.changes_network


@dataclass
class Measurer:
    data: Dataset
    store: Store
    device: torch.device
    in_grid: bool  # then a cell that diverges is reported, and the others go on

    def key(self, cell: Cell) -> Key:
        return Key(self.data.name, cell.method.name, cell.regime, cell.layer, cell.seed, cell.protocol)

    def backbone_key(self, cell: Cell) -> Key:
        method = cell.method
        regime = cell.regime if method.encoder.needs_labels else None
        protocol = protocols.of_backbone(method, cell.protocol)
        return Key(self.data.name, method.backbone, regime, None, cell.seed, protocol)

    def lacks(self, cell: Cell) -> bool:
        return not self.store.holds(self.store.result_path(self.key(cell)))

    def trained(self, cell: Cell) -> bool:
        return self.store.holds(self.store.checkpoint_path(self.backbone_key(cell)))

    def training_left(self, cell: Cell) -> float:
        return 0 if self.trained(cell) else costs.training(cell, self.data)

    def _settings(self, cell: Cell) -> Settings:
        """With the precision settled, which depends on the device that runs the cell."""
        if cell.settings.precision != "auto":
            return cell.settings
        is_safe = cell.method.tolerates_bfloat16 and self.data.is_true
        is_faster = machine.has_fast_bfloat16(self.device)
        return replace(cell.settings, precision="bfloat16" if is_safe and is_faster else "float32")

    def _split(self, cell: Cell) -> Split:
        train, validation, test = (part.to(self.device) for part in self.data.split(cell.seed))
        if not cell.settings.validation:
            validation = validation.take(slice(0))
        return Split(train, validation, test)

    def _without_labels(self, cell: Cell, split: Split) -> Tensor:
        """The images for pre-training."""
        images = split.train.inputs
        if self.data.unlabelled is not None:
            images = torch.cat([images, self.data.unlabelled.to(self.device)])
        return images[: cell.settings.pretrain_images]

    def _training_data(self, cell: Cell) -> Labelled | Unlabelled:
        split = self._split(cell)
        population = split.train.inputs
        if not cell.method.encoder.needs_labels:
            return Unlabelled(self._without_labels(cell, split), split.validation.inputs, population)
        classes, decay = len(self.data.classes), self.data.spec.weight_decay
        labelled = split.train.take(self.data.revealed(split, cell.regime, cell.settings.balanced))
        return Labelled(labelled, split.validation, population, classes, decay, cell.regime)

    def _trainer(self, cell: Cell, stream: tuple[str | float, ...], report: Report) -> Trainer:
        return Trainer(self._settings(cell), stream, self.device, report)

    def _read_out_trainer(self, cell: Cell, report: Report) -> Trainer:
        """Methods share a cell's stream, which takes some noise out of their paired differences."""
        return self._trainer(cell, ("read-out", cell.seed, cell.regime, cell.layer), report)

    def _backbone_trainer(self, cell: Cell, report: Report, resume: Record | None, start: float) -> Trainer:
        if cell.method.encoder.needs_labels:
            return self._trainer(cell, ("backprop", cell.seed, cell.regime), report)
        saved_at = monotonic()

        def save(state: State) -> None:
            nonlocal saved_at
            if monotonic() - saved_at >= SAVE_EVERY:
                record = state | {"seconds": perf_counter() - start}
                self.store.save_checkpoint(self.backbone_key(cell), record, finished=False)
                saved_at = monotonic()

        return replace(self._trainer(cell, ("pretrain", cell.seed), report), resume=resume, save=save)

    def _train(self, cell: Cell, report: Report) -> Record:
        key, encoder, data = self.backbone_key(cell), cell.method.encoder, self._training_data(cell)
        resume = self.store.checkpoint(key, finished=False)
        start = perf_counter() - (resume["seconds"] if resume else 0)
        with seeded("weights", cell.seed, device=self.device):
            net, learned = networks.learn(encoder, data, self._backbone_trainer(cell, report, resume, start))
        record = networks.pack(encoder, net, tuple(data.population.shape[1:])) | {
            "curve": [round(value, 5) for value in learned.curve],
            "codes": learned.codes,
            "seconds": round(perf_counter() - start, 1),
            "precision": self._settings(cell).precision,
            "provenance": machine.provenance(self.device),
        }
        filters = networks.first_filters(net)
        if filters is not None:
            self.store.save_filters(key, filters)
        self.store.save_checkpoint(key, record)
        return record

    def backbone(self, cell: Cell, progress: Progress) -> Record:
        """The checkpoint of a cell's backbone, trained or resumed first if need be."""
        key = self.backbone_key(cell)
        task = progress.task(
            f"{key.dataset} seed {key.seed}, training {key.method}", self.training_left(cell)
        )
        with task as report, self.store.lock(self.store.checkpoint_path(key)):
            return self.store.checkpoint(key) or self._train(cell, report)

    def _scratch(self, rows: int, width: int) -> Tensor:
        return self.store.scratch(self.data.name, rows, width)

    def _reader(self, cells: list[Cell], checkpoint: Record) -> CellReader:
        cell = cells[0]
        split = self._split(cell)
        net = networks.unpack(cell.method.encoder, checkpoint).to(self.device)
        backbone = Backbone(net, self._without_labels(cell, split), checkpoint.get("codes"))
        is_too_large = not cell.settings.pooling and self.device.type == "cpu"  # 20,000 images take 10 GB
        return CellReader(backbone, self.data, split, cells, self._scratch if is_too_large else None)

    def fit(self, cell: Cell, progress: Progress) -> Fitted:
        """The classifier behind a cell's result. Its backbone is trained first if need be."""
        reader = self._reader([cell], self.backbone(cell, progress))
        return reader.fit(cell, self._read_out_trainer(cell, silent))

    def circumstances(self, cell: Cell) -> Record:
        """The data, the settings that apply, any arguments of the rule, and the machine."""
        settings = asdict(self._settings(cell))
        used = {name: value for name, value in settings.items() if name in cell.method.settings}
        record = {"data": self.data.digest, "settings": used}
        if cell.method.arguments:
            record["arguments"] = dict(cell.method.arguments)
        return record | {"provenance": machine.provenance(self.device)}

    def _measure(self, cell: Cell, reader: CellReader, checkpoint: Record, progress: Progress) -> None:
        key, start = self.key(cell), perf_counter()
        name = f"{key.dataset} seed {key.seed}, {key.method} at {100 * cell.regime:g}%, layer {key.layer}"
        with progress.task(name, costs.read_out(cell, self.data)) as report:
            record = reader.measure(cell, self._read_out_trainer(cell, report), self.in_grid)
        record |= {
            "seconds": round(perf_counter() - start, 1),
            "backbone": {
                "seconds": checkpoint["seconds"],
                "curve": checkpoint["curve"],
                "hardware": checkpoint["provenance"]["hardware"],
                "precision": checkpoint.get("precision"),  # which older checkpoints lack
            },
            **self.circumstances(cell),
        }
        self.store.save_result(key, record)

    @contextmanager
    def _may_diverge(self, cells: list[Cell], outcomes: Outcomes) -> Iterator[None]:
        try:
            yield
        except DivergedError:
            if not self.in_grid:
                raise
            outcomes.update(dict.fromkeys(map(self.key, cells), Outcome.DIVERGED))

    def pretrain(self, cells: list[Cell], progress: Progress) -> Outcomes:
        """Only train the backbone that these cells share."""
        outcomes: Outcomes = {}
        with self._may_diverge(cells, outcomes):
            self.backbone(cells[0], progress)
        return outcomes

    def measure(self, cells: list[Cell], progress: Progress) -> Outcomes:
        """Measure and store cells that share a backbone. Going up the layers lets probes share features."""
        outcomes: Outcomes = {}
        with self._may_diverge(cells, outcomes):
            checkpoint = self.backbone(cells[0], progress)
        if outcomes:
            return outcomes
        cells = sorted(cells, key=lambda cell: (_changes_network(cell), cell.layer, cell.regime))
        for _, alike in groupby(cells, _changes_network):
            group = list(alike)
            reader = self._reader(group, checkpoint)
            for cell in group:
                with self._may_diverge([cell], outcomes):
                    self._measure(cell, reader, checkpoint, progress)
                    outcomes[self.key(cell)] = Outcome.MEASURED
        return outcomes
