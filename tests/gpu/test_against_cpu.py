"""Each method on a GPU against the CPU. HEBBKIT_TEST_DEVICE=cpu rehearses these tests without one."""

import os

import numpy as np
import pytest
import torch
from samples import make_images, write_folders

from hebbkit import HebbianClassifier, Network, load_network
from hebbkit.methods import METHODS

DEVICE = os.environ.get("HEBBKIT_TEST_DEVICE", "cuda")
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(DEVICE == "cuda" and not torch.cuda.is_available(), reason="needs a GPU"),
]


@pytest.fixture
def without_noise(monkeypatch):
    """A GPU draws other dropout masks and latents than the CPU, so these tests draw none."""
    monkeypatch.setattr("hebbkit.nn.heads.Dropout.forward", lambda self, x: x)
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    monkeypatch.setattr("hebbkit.methods.tuned.flip_and_crop", lambda images, *how: images.flip(2))


@pytest.fixture
def logits(sweep, tmp_path_factory, monkeypatch):
    """The test logits of a sweep's one cell."""

    def measure(**changes):
        found = []
        monkeypatch.setattr("hebbkit.sweep.cells.top1_and_top5", lambda x, _: found.append(x) or (0, 0))
        sweep(runs_dir=tmp_path_factory.mktemp("runs"), **changes).measure()
        return found[0]

    return measure


def test_a_hebbian_step_is_the_cpus():
    net, x = Network().double(), torch.randn(64, 3, 32, 32).double()
    there = net.cut(5).to(DEVICE)
    torch.testing.assert_close(there.learn(x.to(DEVICE)).cpu(), net.learn(x))
    torch.testing.assert_close(there.cpu().state_dict(), net.state_dict())


@pytest.mark.parametrize("method", METHODS)
def test_a_sweep_gives_the_cpus_logits(logits, tiny, without_noise, method):
    """TF32 keeps three digits, and competition magnifies rounding, so the logits are compared as a whole."""
    layer = METHODS[method].encoder.layers[-1] or 1
    here, there = (logits(methods=method, layers=layer, device=device) for device in ("cpu", DEVICE))
    assert there.device.type == torch.device(DEVICE).type
    allowed = 0.05 if METHODS[method].encoder.is_papers_network else 0.3
    assert (there.cpu() - here).norm() < allowed * here.norm()


def test_workers_share_the_device_and_a_rule_can_make_tensors(sweep, small, tmp_path):
    def rule(x, y, w):
        return torch.eye(len(w)) @ (y.relu().T @ x)

    grid = {"methods": "bp,hpca_ft", "rule": rule, "device": DEVICE, "data_dir": write_folders(tmp_path)}
    assert len(sweep(**grid, workers=2).measure()) == 4
    sweep(**grid, runs_dir=tmp_path / "alone").measure()
    shared, alone = (load_network(runs).state_dict() for runs in (small["runs_dir"], tmp_path / "alone"))
    torch.testing.assert_close(shared, alone, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("method", ["hebb_auto", "hebb_plus", "hpca"])
def test_a_classifier_fitted_there_gives_the_same_answers_here(tiny, tmp_path, method):
    X, y = make_images(30, 0)
    model = HebbianClassifier(method, device=torch.device(DEVICE), verbose=False)
    model.fit(X, np.where(np.arange(30) < 15, y, -1)).save(tmp_path / "model.pt")
    here = HebbianClassifier.load(tmp_path / "model.pt", device="cpu")
    np.testing.assert_allclose(here.predict_proba(X), model.predict_proba(X), atol=0.05)
    assert model.score(X, y) > 0.8
