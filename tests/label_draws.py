"""How much of a 1% result is the luck of the labelled images? Needs seed 0's CIFAR-10 `hpca` checkpoint.

Usage: python tests/label_draws.py DATA_DIR. It prints the best validation top-1, and sees no test image.
"""

import sys
from itertools import product

import pandas as pd

from hebbkit import load_dataset, load_network
from hebbkit.datasets import Examples
from hebbkit.readout import PROBE_DECAY, Features, head, supervise
from hebbkit.settings import Settings
from hebbkit.store import Store
from hebbkit.streams import seeded
from hebbkit.training import Trainer

DRAWS, LABELS = 20, 400

net, split = load_network(protocol="paper"), load_dataset("cifar10", sys.argv[1], Store().decoded).split(0)
parts = split.train.take(slice(DRAWS * LABELS)), split.validation
features, rows = [Features(net, part.inputs) for part in parts], []
cases = {
    "the seed's own labels": (Settings(), 0),
    "other labels each time": (Settings(), LABELS),
    "the same, halving every epoch": (Settings(halve_every=1), LABELS),
}
for layer, (case, (settings, stride)), n in product((3, 4, 5), cases.items(), range(DRAWS)):
    pool, validation = (Examples(f.at(layer), part.labels) for f, part in zip(features, parts))
    labelled, trainer = pool.take(slice(n * stride, n * stride + LABELS)), Trainer(settings, ("draw", n))
    with seeded(*trainer.stream):
        curve = supervise(head(net.widths[layer], 10), labelled, validation, PROBE_DECAY, trainer)
    rows.append({"case": case, "layer": layer, "top1": max(curve)})
print(pd.DataFrame(rows).groupby(["case", "layer"]).top1.agg(["mean", "std", "min", "max"]).round(2))
