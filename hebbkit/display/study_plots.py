"""The figures of the tables notebook."""

from itertools import product

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hebbkit.data.datasets import DATASETS
from hebbkit.display import plots
from hebbkit.methods import METHODS
from hebbkit.nn.network import LAYERS
from hebbkit.study import tables
from hebbkit.study.plan import ABLATION, ENDS, NO_POOLING, PAPER_METHODS, Arm, ablation, beyond_the_paper

_NUDGE = 0.03  # in layers: how far apart the series stand, so that no interval hides another


def differences(results: pd.DataFrame, dataset: str) -> Figure:
    """A heat map of our means less the published ones."""
    cells = tables.against_published(results, dataset)
    title = f"{DATASETS[dataset].title}: measured less published, in points. Grey cells are not run."
    figure, axes = plots.panels(len(PAPER_METHODS), (11, 3.3))
    figure.suptitle(title)
    for ax, method in zip(axes, PAPER_METHODS):
        grid = cells[cells.method == method].pivot(index="regime", columns="layer", values="difference")
        style = {"cmap": "RdBu", "vmin": -5, "vmax": 5, "cbar": False, "annot_kws": {"size": 8}}
        sns.heatmap(grid.rename("{:.0%}".format), annot=True, fmt="+z.1f", linewidths=1, ax=ax, **style)
        ax.set(title=method, ylabel="", facecolor="0.75")
        ax.tick_params(length=0, labelrotation=0)
    axes[0].set_ylabel("labels")
    figure.colorbar(axes[0].collections[0], ax=axes, extend="both", pad=0.01)
    return figure


def against_labels(results: pd.DataFrame, dataset: str) -> Figure:
    """Accuracy against the share of labels, with a panel for each layer."""
    figure, axes = plots.panels(len(LAYERS), (12, 3.8))
    figure.suptitle(DATASETS[dataset].title)
    for ax, layer in zip(axes, LAYERS):
        plots.by_regime(results, dataset, layer, [*PAPER_METHODS, "random"], ax)
        ax.set(title=f"layer {layer}", xlabel="labels")
        plots.regime_ticks(ax, [0.01, 0.05, 0.25, 1])
        ax.label_outer()
        ax.get_legend().set_visible(layer == LAYERS[-1])
    return figure


def _pooling_series(ax: Axes, rows: pd.DataFrame, arm: Arm) -> None:
    name = "pooling"
    style = {}
    if "pooling" in arm.changes:
        name = "no pooling"
        style = {"linestyle": "--", "markerfacecolor": "white"}
    label = f"{arm.method}, {name}, {plots.seed_note(rows)}"
    plots.series(ax, rows, "layer", arm.method, label=label, **style)


def pooling(
    results: pd.DataFrame, dataset: str, regimes: tuple[float, ...], title: str, ours: bool = False
) -> Figure:
    """Accuracy by layer, with and without pooling, in the paper's ablation or in ours."""
    if ours:
        arms = [ablation(method, pooled) for method, pooled in product(ABLATION, (True, False))]
    else:
        arms = [Arm(method, changes) for method, changes in product(("bp", "hpca"), ({}, NO_POOLING))]
    layers = METHODS[arms[0].method].encoder.layers
    middle = (len(arms) - 1) / 2
    figure, axes = plots.panels(len(regimes), (5.5 * len(regimes), 4))
    figure.suptitle(f"{title}: {DATASETS[dataset].title}")
    for ax, regime in zip(axes, regimes):
        for n, arm in enumerate(arms):
            rows = tables.summarise(arm.select(results))
            rows = rows[(rows.dataset == dataset) & (rows.regime == regime)]
            _pooling_series(ax, rows.assign(layer=rows.layer + _NUDGE * (n - middle)), arm)
        ax.set(title=f"{regime:.0%} of the labels", xlabel="layer", xticks=layers)
        ax.set_xlim(layers[0] - 0.3, layers[-1] + 0.3)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize="small")
    axes[0].set_ylabel(plots.accuracy_label(dataset))
    return figure


def other_networks(results: pd.DataFrame, ax: Axes) -> None:
    """CIFAR-10 accuracy against the share of labels, for the methods of `beyond_the_paper`."""
    summary = tables.summarise(beyond_the_paper(results).query("dataset == 'cifar10'"))
    for method in tables.in_order(summary.method):
        rows = summary[summary.method == method]
        plots.series(ax, rows, "regime", method, label=f"{method}, {plots.seed_note(rows)}")
    plots.regime_axis(ax, "CIFAR-10")
    ax.set_ylabel(plots.accuracy_label("cifar10"))
    if len(summary):
        plots.legend_beside(ax)


def open_question(results: pd.DataFrame, method: str, layer: int) -> Figure:
    """A method and its untrained control on CIFAR-10, beside that layer of `hpca` and of `random`."""
    control = str(METHODS[method].control)
    shown = {method: method, control: control}
    shown |= {name: f"{name}, layer {layer}" for name in ("hpca", "random")}
    figure, axes = plots.panels(len(ENDS), (9, 2.6))
    for ax, regime in zip(axes, ENDS):
        rows = results[(results.dataset == "cifar10") & (results.regime == regime)]
        for place, name in enumerate(shown):
            scores = Arm(name).scores(rows)[layer].dropna()
            ax.plot(scores, [place] * len(scores), "o", color=plots.colour(name), alpha=0.5)
            ax.plot(scores.mean(), place, "|", color=plots.colour(name), markersize=18, markeredgewidth=2)
        ax.set(title=f"CIFAR-10, {regime:.0%} of the labels", xlabel=plots.accuracy_label("cifar10"))
    axes[0].set_yticks(range(len(shown)), shown.values())
    axes[0].set_ylim(len(shown) - 0.5, -0.5)
    return figure


def robustness(attacks: pd.DataFrame) -> Figure:
    """CIFAR-10 accuracy under the worst attack against its size, from the rows of `load_attacks`."""
    figure, axes = plots.panels(len(ENDS), (10, 3.8))
    for ax, regime in zip(axes, ENDS):
        rows = attacks[(attacks.dataset == "cifar10") & (attacks.regime == regime)]
        for method in tables.in_order(rows.method):
            by_size = rows[rows.method == method].groupby("size").worst
            summary = by_size.agg(accuracy="mean", ci95=tables.half_width, seeds="size").reset_index()
            plots.series(ax, summary, "size", method, label=f"{method}, {plots.seed_note(summary)}")
        title = f"CIFAR-10, {regime:.0%} of the labels"
        ax.set(title=title, xlabel="size of the attack, out of 255", xticks=rows["size"].unique())
    axes[0].set_ylabel(plots.accuracy_label("cifar10"))
    if len(rows):
        plots.legend_beside(axes[-1])
    return figure
