"""The whole study: which experiments it consists of, and running those that `runs/` lacks."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from hebbkit.base.errors import InputError
from hebbkit.methods.registry import METHODS
from hebbkit.methods.settings import REGIMES, Settings
from hebbkit.nn.network import LAYERS
from hebbkit.study import tables
from hebbkit.sweep import protocols
from hebbkit.sweep.grid import Grid

PAPER_DATA = ("cifar10", "cifar100", "tiny-imagenet")  # of Tables 1-3 and Figs. 7-9
PAPER_METHODS = ("bp", "vae", "hpca", "hpca_ft")
OPEN_QUESTIONS = ("kernel_hpca", "kernel_untrained", "stdp", "stdp_untrained")
FOR_OWN_IMAGES = ("hebb_auto", "hebb_auto_untrained")
OWN_NETWORKS = tuple(name for name in tables.other_networks() if name not in OPEN_QUESTIONS + FOR_OWN_IMAGES)
BEST_LAYERS = {"hpca": 3, "bp_tuned": 5}
ENDS = (0.01, 0.05)  # of the paper's few-label range

STANDARD_BN: dict[str, Any] = {"modified_bn": ()}
NO_VALIDATION: dict[str, Any] = {"validation": False}
NO_POOLING: dict[str, Any] = {"pooling": False}
# Our pooling ablation, which a CPU can run. Each method has one schedule, with and without pooling.
# Small batches give HPCA 10,000 steps in two epochs: enough to lead the untrained network.
ABLATION: dict[str, dict[str, Any]] = {
    "bp_ridge": NO_VALIDATION,
    "hpca_ridge": {"batch_size": 8, "pretrain_epochs": 2},
    "random_ridge": {"batch_size": 8},
}


@dataclass(frozen=True)
class Arm:
    """A method under exactly these departures from the paper's settings."""

    method: str
    changes: dict[str, Any] = field(default_factory=dict)

    @property
    def protocol(self) -> str:
        return protocols.of_result(METHODS[self.method], Settings(**self.changes))

    def select(self, results: pd.DataFrame) -> pd.DataFrame:
        return results[(results.method == self.method) & (results.protocol == self.protocol)]

    def scores(self, results: pd.DataFrame) -> pd.DataFrame:
        """A row for each data set, regime and seed, and a column for each layer. A lone layer fills all."""
        rows = tables.scored(self.select(results))
        grid = rows.pivot(index=["dataset", "regime", "seed"], columns="layer", values="accuracy")
        layers = METHODS[self.method].encoder.layers
        if len(layers) == 1:
            return grid.reindex(columns=layers * len(LAYERS)).set_axis(LAYERS, axis=1).astype(float)
        return grid.reindex(columns=layers).astype(float)


def ablation(method: str, pooling: bool) -> Arm:
    return Arm(method, ABLATION[method] if pooling else ABLATION[method] | NO_POOLING)


def side_by_side(results: pd.DataFrame, arms: list[Arm], dataset: str, regime: float) -> pd.DataFrame:
    """Each arm's accuracy by layer, over all its seeds."""
    chosen = results[(results.dataset == dataset) & (results.regime == regime)]
    table = {}
    for arm in arms:
        scores = arm.scores(chosen).dropna()
        table[arm.method, arm.protocol] = tables.entries(scores) | {"seeds": len(scores)}
    return pd.DataFrame(table).T.rename_axis(["method", "protocol"])


def beyond_the_paper(results: pd.DataFrame) -> pd.DataFrame:
    """The other networks' results, with the best layers of `hpca` and `bp_tuned` in the same regimes."""
    usual = {name: Arm(name).protocol for name in METHODS}
    results = results[results.protocol == results.method.map(usual)]
    own = tables.own_network(results) & ~results.method.isin(OPEN_QUESTIONS)
    best = results.layer == results.method.map(BEST_LAYERS)
    return results[own | best].merge(results[own][["dataset", "regime"]].drop_duplicates())


class Section(NamedTuple):
    """One sweep's worth of the study."""

    title: str
    dataset: str
    regimes: tuple[float, ...]
    methods: tuple[str, ...]
    changes: dict[str, Any]

    def stored(self, results: pd.DataFrame, seeds: list[int]) -> pd.Series:
        """For each method, regime and seed, whether all its layers are measured."""
        index = pd.MultiIndex.from_tuples(product([self.dataset], self.regimes, seeds))
        scores = {name: Arm(name, self.changes).scores(results).reindex(index) for name in self.methods}
        return pd.concat({name: grid.notna().all(axis=1) for name, grid in scores.items()})


PLAN = [
    *(Section(f"Table {n}", name, REGIMES, PAPER_METHODS, {}) for n, name in enumerate(PAPER_DATA, 1)),
    Section("untrained", "cifar10", REGIMES, ("random",), {}),
    *(Section("untrained", name, ENDS, ("random",), {}) for name in PAPER_DATA[1:]),
    Section("standard BN", "cifar10", ENDS, ("hpca",), STANDARD_BN),
    Section("balanced VAE", "cifar10", ENDS, ("vae_balanced",), {}),
    Section("no validation set", "cifar10", ENDS, (*PAPER_METHODS, "random"), NO_VALIDATION),
    Section("other baselines", "cifar10", (0.01, 0.03, 0.05), ("bp_tuned", "pixels"), {}),
    Section("other networks", "cifar10", (0.01, 0.03, 0.05, 1.0), OWN_NETWORKS, {}),
    Section("other networks", "cifar100", ENDS, OWN_NETWORKS, {}),
    Section("open questions", "cifar10", ENDS, OPEN_QUESTIONS, {}),
    Section("open questions", "cifar10", (1.0,), ("stdp", "stdp_untrained"), {}),
    *(
        Section("pooling ablation", name, ENDS, (method,), ablation(method, pooling).changes)
        for name, method, pooling in product(PAPER_DATA, ABLATION, (True, False))
    ),
    *(Section(f"Fig. {n}", name, ENDS, ("bp", "hpca"), NO_POOLING) for n, name in enumerate(PAPER_DATA, 7)),
]


def coverage(results: pd.DataFrame, sections: list[Section], seeds: list[int]) -> pd.DataFrame:
    """How many runs, each a method at one regime with one seed, are stored."""
    done: dict[tuple[str, str], list[bool]] = {}
    for section in sections:
        done.setdefault((section.dataset, section.title), []).extend(section.stored(results, seeds))
    counts = {name: {"stored": runs.count(True), "missing": runs.count(False)} for name, runs in done.items()}
    return pd.DataFrame(counts).T.sort_index(level=0, sort_remaining=False)


def run_missing(results: pd.DataFrame, sections: list[Section], seeds: list[int], **where: Any) -> None:
    """Fill every section with one seed, and then with the others. A finished one needs no images."""
    rounds = [some for some in (seeds[:1], seeds[1:]) if some]
    for some, section in product(rounds, sections):
        if section.stored(results, some).all():
            continue
        sweep = Grid(
            section.regimes, section.dataset, section.methods, seeds=some, **where, **section.changes
        )
        if not sweep.measurers[section.dataset].data.is_true:
            raise InputError(
                f"The {section.dataset} images in data_dir are not the whole, true data set, so their "
                "results could not enter the tables. Remove them to download it, or use sweep.ipynb."
            )
        sweep.measure()
