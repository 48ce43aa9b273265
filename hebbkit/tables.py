"""Results as tables: means over seeds, with intervals, beside the published values."""

from pathlib import Path

import pandas as pd
from scipy.special import stdtrit

from hebbkit.datasets import DATASETS
from hebbkit.methods import METHODS

CELL = ["dataset", "method", "regime", "layer"]


def published() -> pd.DataFrame:
    """Tables 1-3 of Lagani et al. (2021), as printed."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Mean `accuracy` in each data set's own metric, and Student's 95% half-width (NaN from one seed)."""
    top1 = results.dataset.isin([name for name, spec in DATASETS.items() if spec.metric == "top1"])
    groups = results.assign(accuracy=results.top1.where(top1, results.top5)).groupby([*CELL, "protocol"])
    summary = groups.accuracy.agg(accuracy="mean", error="sem", seeds="count").reset_index()
    return summary.assign(ci95=summary.pop("error") * stdtrit(summary.seeds - 1, 0.975))


def in_order(methods: pd.Series) -> list[str]:
    """The built-in methods as the paper lists them, then the user's."""
    return [name for name in METHODS if name in set(methods)] + sorted(set(methods) - set(METHODS))


def seed_counts(summary: pd.DataFrame) -> str:
    """Such as "3", or "1-3" where cells differ."""
    counts = sorted(set(summary.seeds))
    return "-".join(map(str, counts[:1] + counts[1:][-1:]))


def _entries(rows: pd.DataFrame) -> dict[str, str]:
    return {
        f"layer {row.layer}": f"{row.accuracy:.1f}" + ("" if pd.isna(row.ci95) else f" ± {row.ci95:.1f}")
        for row in rows.itertuples()
    }


def _source(rows: pd.DataFrame) -> str:
    if "reused" not in rows:
        return "stored"
    if rows.reused.all() or not rows.reused.any():
        return "reused" if rows.reused.all() else "measured now"
    return f"{rows.reused.sum()} of {len(rows)} reused"


def accuracy_table(results: pd.DataFrame) -> pd.DataFrame:
    """One data set and regime: a row for each method and protocol, with the paper's row below it."""
    if len(cases := results[["dataset", "regime"]].drop_duplicates()) != 1:
        raise ValueError(f"A table shows one data set at one regime, but these results have {len(cases)}.")
    paper, table = published().merge(cases), []
    for method in in_order(results.method):
        for protocol, rows in results[results.method == method].groupby("protocol"):
            summary = summarise(rows)
            about = {
                "method": method,
                "source": _source(rows),
                "protocol": protocol,
                "seeds": seed_counts(summary),
            }
            table.append(about | _entries(summary))
        if len(rows := paper[(paper.method == method) & paper.layer.isin(results.layer)]):
            about = {"method": method, "source": "published", "protocol": "paper", "seeds": "5"}
            table.append(about | _entries(rows))
    columns = [*(f"layer {layer}" for layer in sorted(set(results.layer))), "seeds", "protocol"]
    return pd.DataFrame(table).set_index(["method", "source"])[columns].fillna("not run")


def time_table(results: pd.DataFrame) -> pd.DataFrame:
    """Wall-clock seconds, as recorded when each result was measured."""
    groups = results.groupby(
        ["dataset", "method", "provenance.hardware", "provenance.threads", "provenance.torch"]
    )
    columns = {
        "cells": groups.size(),
        "seconds to train one backbone": groups["backbone.seconds"].mean(),
        "seconds for all read-outs": groups.seconds.sum(),
    }
    return pd.DataFrame(columns).round(1).rename_axis(["dataset", "method", "hardware", "threads", "torch"])
