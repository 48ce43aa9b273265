"""What training may see (corrupted labels must change nothing else), and that methods stay the same."""

import json
from pathlib import Path

import pytest
import torch

from hebbkit import experiment, load_network
from hebbkit.datasets import Dataset

REAL_SPLIT = Dataset.split


@pytest.fixture
def run(sweep, tmp_path, monkeypatch):
    def run(name, corrupt, method):
        def split(self, seed):
            parts = REAL_SPLIT(self, seed)
            parts = parts._replace(test=parts.test.take(torch.arange(12)))  # a copy, as the others are
            for labels in corrupt(parts):
                labels.copy_((labels + 1) % 3)
            return parts

        monkeypatch.setattr(Dataset, "split", split)
        row = sweep(runs_dir=tmp_path / name, methods=method, epochs=3, pretrain_epochs=2).measure().iloc[0]
        net = load_network(tmp_path / name, method=method, regime=0.5 if method == "bp" else None)
        return row, torch.cat([value.flatten() for value in net.state_dict().values()])

    return run


@pytest.mark.parametrize("method", ["hpca", "vae", "random"])
def test_pretraining_sees_no_label(run, method):
    row, weights = run("clean", lambda parts: [], method)
    other, other_weights = run(
        "corrupt", lambda parts: [parts.train.labels[::2], parts.validation.labels], method
    )
    assert torch.equal(weights, other_weights)
    assert row.curve != other.curve


@pytest.mark.parametrize("method", ["hpca", "hpca_ft", "bp"])
def test_training_and_epoch_selection_see_no_hidden_or_test_label(run, method):
    row, weights = run("clean", lambda parts: [], method)
    hidden, hidden_weights = run("hidden", lambda parts: [parts.train.labels[16:]], method)
    test, test_weights = run("test", lambda parts: [parts.test.labels], method)
    assert torch.equal(weights, hidden_weights) and torch.equal(weights, test_weights)
    assert (row.curve, row.epoch) == (hidden.curve, hidden.epoch) == (test.curve, test.epoch)
    assert row.top1 == hidden.top1 != test.top1


@pytest.mark.parametrize(
    ("method", "expected"), json.loads(Path(__file__).with_name("replay.json").read_text()).items()
)
def test_a_method_still_does_what_stored_results_say_it_did(sweep, monkeypatch, method, expected):
    """replay.json has the first test logits of each method. If they move, stored results are stale."""
    seen = []

    def record_logits(model, test):
        seen.extend(model.eval()(test.inputs[:2]).flatten().tolist())
        return 0, 0

    monkeypatch.setattr(experiment, "accuracy", record_logits)
    sweep(methods=method, layers=4).measure()
    assert seen == pytest.approx(expected, abs=2e-3)
