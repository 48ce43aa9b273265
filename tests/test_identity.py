import itertools

import pytest
import torch

from hebbkit import load_dataset
from hebbkit.errors import InputError
from hebbkit.identity import EQ_12, fingerprint, protocol
from hebbkit.rules import NonlinearPCA, hpca, sanger
from hebbkit.settings import Settings


def test_a_rewritten_rule_keeps_its_fingerprint():
    def rewritten(x, y, w):
        y = y.clamp(min=0)
        return (x.T @ y).T - torch.tril(y.T @ y) @ w + torch.zeros(len(w), 1) @ w[:1]

    assert fingerprint(rewritten) == fingerprint(hpca) == EQ_12


@pytest.mark.parametrize(
    "edited",
    [
        sanger,
        NonlinearPCA(torch.tanh),
        lambda x, y, w: hpca(x[:10_000], y[:10_000], w),
        lambda x, y, w: 1.00001 * hpca(x, y, w),
        lambda x, y, w: hpca(x, y, w).clamp(-1e5, 1e5),
        lambda x, y, w: hpca(x, y.clamp(max=100), w),
        lambda x, y, w: hpca(x, y, w) - 1e-4 * w,
        lambda x, y, w: hpca(x, y, w) if len(w) < 1000 else 0 * w,
    ],
)
def test_an_edited_rule_gets_another(edited):
    assert fingerprint(edited) != EQ_12


def test_a_random_rule_has_a_stable_fingerprint():
    def noise(x, y, w):
        return torch.randn_like(w)

    assert fingerprint(noise) == fingerprint(noise)


def test_broken_and_stateful_rules_are_refused():
    with pytest.raises(InputError, match=r"rule\(x, y, w\)"):
        fingerprint(lambda x, w: w)
    calls = itertools.count(1)
    with pytest.raises(InputError, match="no state"):
        fingerprint(lambda x, y, w: w / next(calls))
    assert torch.get_default_dtype() == torch.float32


def test_only_the_true_data_with_the_defaults_is_the_paper(data_dir):
    data, settings = load_dataset("cifar10", data_dir), Settings(epochs=2, modified_bn=(4, 5))
    assert protocol(Settings(), ["epochs"], data) == f"data={data.digest}"
    vars(data)["digest"] = data.spec.digest
    assert protocol(settings, ["lr"], data) == "paper"
    assert protocol(settings, ["modified_bn", "epochs"], data, "abc") == "epochs=2 modified_bn=4,5 rule=abc"
