"""What training may see. Labels are corrupted, and whatever must not depend on them has to stay the same."""

import pytest
import torch

from hebbkit import load_network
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
