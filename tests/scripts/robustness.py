"""Attack five methods' classifiers on CIFAR-10, and store how their accuracy falls. It resumes.

Networks that runs/ has no checkpoint of are trained first. Without a GPU, that and the attacks take days.
"""

import argparse
from itertools import product

import torch
from torch import nn

from hebbkit import Sweep
from hebbkit.base import machine
from hebbkit.base.progress import Progress
from hebbkit.base.streams import seeded
from hebbkit.study import attacks, plan
from hebbkit.sweep import parameters
from hebbkit.sweep.store import Store

LAYERS = {"bp": 3, "bp_tuned": 5, "hpca": 3, "random": 3, "hebb_plus": 5}  # each one's best on validation
SIZES = (1, 2, 4, 8)
IMAGES = 500


class Classifier(nn.Module):
    """From pixels to a cell's logits."""

    def __init__(self, cell, fitted):
        super().__init__()
        self.encoder, self.layer = cell.method.encoder, cell.layer
        self.net, self.head = fitted.net, fitted.head
        self.requires_grad_(False)

    def forward(self, images):
        return self.head(self.encoder.encode(self.net, images, self.layer))


def measure(regime, seed, **where):
    models = {}
    for method, layer in LAYERS.items():
        sweep = Sweep(regime, "cifar10", method, seeds=seed, **where)
        measurer = sweep.measurers["cifar10"]
        (cell,) = (cell for cell in sweep.cells["cifar10"] if cell.layer == layer)
        with machine.prepared(measurer.device):
            models[method] = Classifier(cell, measurer.fit(cell, Progress()))
    test = measurer.data.test
    with seeded("attacked images"):
        chosen = torch.randperm(len(test.labels))[:IMAGES]
    with machine.prepared(measurer.device):
        rows = attacks.survival(models, test.take(chosen).to(measurer.device), SIZES)
    about = {"layers": LAYERS, "images": len(chosen), "steps": attacks.STEPS, "queries": attacks.QUERIES}
    about |= {"data": measurer.data.digest, "provenance": machine.provenance(measurer.device)}
    measurer.store.save_attacks("cifar10", regime, seed, about | {"accuracy": rows})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir")
    parser.add_argument("--seeds", default="0-2", type=parameters.seeds)
    parser.add_argument("--runs-dir")
    options = parser.parse_args()
    for seed, regime in product(options.seeds, plan.ENDS):
        if not Store(options.runs_dir).attacks_path("cifar10", regime, seed).exists():
            measure(regime, seed, data_dir=options.data_dir, runs_dir=options.runs_dir)
