"""A linear classifier's robust accuracy is known exactly, so the attacks are measured against that."""

import numpy as np
import pytest
import torch
from torch import nn

from hebbkit.data.datasets import Examples
from hebbkit.lessons import load_attacks, study_plots
from hebbkit.methods import METHODS
from hebbkit.methods.settings import Settings
from hebbkit.study import attacks
from hebbkit.sweep.store import Store

SIZES = 2, 4


class Linear(nn.Module):
    def __init__(self, w, rounds=False):
        super().__init__()
        self.w, self.rounds = w, rounds

    def forward(self, images):
        x = images.float().round() if self.rounds else images.float()
        score = (x.flatten(1) - 128) @ self.w / 100
        return torch.stack([-score, score], 1)


@pytest.fixture
def problem():
    """The weights, the examples, and the true robust accuracy at each size."""
    w, images = torch.randn(108), torch.randint(64, 192, (200, 6, 6, 3), dtype=torch.uint8)
    score = (images.flatten(1).float() - 128) @ w
    labels = (score > 0).long()
    labels[:20] = 1 - labels[:20]
    margin = score * (2 * labels - 1) / w.abs().sum()
    return w, Examples(images, labels), [100 * (margin > size).float().mean().item() for size in (0, *SIZES)]


def column(rows, method, attack):
    return [row[attack] for row in rows if row["method"] == method]


def test_the_gradient_attack_is_exact_and_square_cannot_beat_it(problem):
    w, examples, truth = problem
    rows = attacks.survival({"plain": Linear(w)}, examples, SIZES, steps=25, queries=20)
    assert truth[0] == pytest.approx(90) and 10 < truth[2] < truth[1] < truth[0]
    assert column(rows, "plain", "gradient") == column(rows, "plain", "worst") == pytest.approx(truth)


def test_a_transfer_sees_through_masked_gradients(problem):
    w, examples, truth = problem
    models = {"masked": Linear(w, rounds=True), "plain": Linear(w)}
    rows = attacks.survival(models, examples, SIZES, steps=25, queries=1)
    assert column(rows, "masked", "gradient")[-1] > truth[-1] + 20
    assert column(rows, "masked", "transfer") == pytest.approx(truth)


def test_square_does_too(problem):
    w, examples, truth = problem
    last = attacks.survival({"masked": Linear(w, rounds=True)}, examples, SIZES, steps=2, queries=200)[-1]
    assert truth[-1] <= last["worst"] < last["transfer"] - 15


@pytest.mark.parametrize("attack", [attacks.gradient, attacks.square])
def test_an_attack_keeps_to_its_size_and_repeats_and_leaves_numpy_alone(attack):
    model, images = Linear(torch.randn(108)), torch.randint(256, (30, 6, 6, 3), dtype=torch.uint8)
    examples = Examples(images, model(images).argmax(1))
    np.random.seed(1)
    changed = attack(model, examples, 20, 5)
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert (changed - images).abs().max() == pytest.approx(20)
    assert changed.min() == 0 and changed.max() == 255
    assert changed.equal(attack(model, examples, 20, 5))


@pytest.mark.parametrize("method", ["bp", "hpca", "hebb_plus"])
def test_every_attacked_network_has_a_finite_gradient(tiny, method):
    """The square roots in `hebb_plus` have none at zero."""
    encoder = METHODS[method].encoder
    net = encoder.build(Settings(), (32, 32, 3)).eval()
    images = (255 * torch.rand(2, 32, 32, 3)).requires_grad_()
    encoder.encode(net, images, 5)[:, ::2].sum().backward()
    assert images.grad.isfinite().all() and images.grad.abs().sum() > 0


def test_stored_attacks_are_plotted_as_means_over_seeds(tmp_path):
    assert load_attacks(tmp_path).empty
    for seed, worst in enumerate([10, 20]):
        rows = [{"method": "bp", "size": size, "worst": worst / size} for size in (1, 2)]
        Store(tmp_path).save_attacks("cifar10", 0.05, seed, {"accuracy": rows})
    few, more = study_plots.robustness(load_attacks(tmp_path)).axes
    assert not few.lines and more.lines[0].get_xydata().tolist() == [[1, 15], [2, 7.5]]
