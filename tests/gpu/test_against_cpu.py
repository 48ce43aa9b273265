"""Each method on a GPU against the CPU. HEBBKIT_TEST_DEVICE=cpu rehearses these tests without one."""

import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import make_images, write_folders

from hebbkit import HebbianClassifier, Network, load_network
from hebbkit.base.machine import find_device
from hebbkit.methods import METHODS
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer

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


@pytest.mark.parametrize("method", METHODS)
def test_cuda_graphs_change_nothing(logits, tiny, monkeypatch, method):
    """With dropout, a partial batch and a rate that halves."""
    layer = METHODS[method].encoder.layers[-1] or 1
    cell = {"methods": method, "layers": layer, "device": DEVICE, "batch_size": 5, "regime": 1}
    cell |= {"epochs": 12, "pretrain_epochs": 2, "lr": 1e-4, "validation": False}
    replays = []
    replay = torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    replayed = logits(**cell)
    assert bool(replays) == (DEVICE == "cuda" and not method.startswith(("hebb_", "stdp_untrained")))
    replays.clear()
    monkeypatch.setitem(METHODS, method, replace(METHODS[method], replayable=False))
    torch.testing.assert_close(replayed, logits(**cell), atol=1e-4, rtol=1e-4)
    assert not replays


def test_an_interrupted_recording_leaves_the_gpu_usable():
    total = torch.zeros(1, device=DEVICE)
    calls = []

    def step(batch):
        calls.append(total.add_(batch.sum()))
        if len(calls) == 2:
            raise KeyboardInterrupt

    trainer = Trainer(Settings(batch_size=2), ("test",), find_device(DEVICE), replayable=True)
    with pytest.raises(KeyboardInterrupt):
        trainer.run(torch.nn.Module(), step, size=11, epochs=1)
    total.zero_()
    trainer.run(torch.nn.Module(), step, size=11, epochs=2)
    assert total.item() == 2 * sum(range(11))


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
