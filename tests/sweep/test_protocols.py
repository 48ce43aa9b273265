import itertools
from dataclasses import replace

import pandas as pd
import pytest
import torch
from samples import write_own

from hebbkit import load_dataset, load_results
from hebbkit.base.errors import InputError
from hebbkit.data.datasets import DATASETS
from hebbkit.methods import METHODS
from hebbkit.methods.settings import Settings
from hebbkit.rules import NonlinearPCA, hpca, sanger
from hebbkit.sweep import parameters
from hebbkit.sweep.fingerprints import EQ_12, fingerprint
from hebbkit.sweep.protocols import of_backbone, of_result


@pytest.mark.slow
def test_a_rewritten_rule_keeps_its_fingerprint():
    def rewritten(x, y, w):
        y = y.clamp(min=0)
        return (x.T @ y).T - torch.tril(y.T @ y) @ w + torch.zeros(len(w), 1) @ w[:1]

    assert fingerprint(rewritten) == fingerprint(hpca) == EQ_12


@pytest.mark.slow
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
    with pytest.raises(InputError, match="keeps state"):
        fingerprint(lambda x, y, w: w / next(calls))
    assert torch.get_default_dtype() == torch.float32


def test_only_the_true_data_with_the_defaults_is_the_paper(data_dir):
    data, settings = load_dataset("cifar10", data_dir), Settings(epochs=2, modified_bn=(4, 5))
    assert of_result(METHODS["hpca"], Settings(), data) == f"data={data.digest}"
    vars(data)["digest"] = data.spec.digest
    assert of_result(METHODS["softhebb"], settings, data) == "paper"
    assert of_result(METHODS["hpca"], settings, data, "abc") == "epochs=2 modified_bn=4,5 rule=abc"


def test_every_stored_result_still_has_the_name_that_its_settings_give():
    results = load_results().query("not dataset.str.startswith('own-') and dataset != 'digits'")
    for _, row in results.drop_duplicates(["method", "protocol", "settings.precision"]).iterrows():
        method = METHODS[row.method]
        used = {name: row[f"settings.{name}"] for name in method.settings if f"settings.{name}" in row}
        known = {name: value for name, value in used.items() if isinstance(value, list) or pd.notna(value)}
        if method.tolerates_bfloat16 and "precision=" not in row.protocol:
            known["precision"] = "auto"
        assert of_result(method, Settings(**parameters.settings(known))) == row.protocol
    assert {of_result(method, Settings()) for method in METHODS.values()} == {"paper"}


ON_PAPERS_NETWORK = {name for name, method in METHODS.items() if method.encoder.is_papers_network}


@pytest.mark.parametrize(
    ("constant", "value", "renamed"),
    [
        ("methods.training.MOMENTUM", 0.8, ON_PAPERS_NETWORK | {"kernel_hpca", "kernel_untrained"}),
        ("nn.network.POOLED", (1, 2), ON_PAPERS_NETWORK),
        ("methods.softhebb.RATES", (1, 1, 1), {"softhebb"}),
        ("methods.stdp.STEPS", 8, {"stdp", "stdp_untrained"}),
        (
            "methods.hebb_plus.network.MEAN_POOL",
            (4, 4),
            {name for name in METHODS if name.startswith("hebb_")},
        ),
    ],
)
def test_a_changed_constant_renames_the_results_that_it_affects(monkeypatch, constant, value, renamed):
    monkeypatch.setattr(f"hebbkit.{constant}", value)
    assert {name for name, method in METHODS.items() if of_result(method, Settings()) != "paper"} == renamed


def test_a_changed_field_or_default_is_a_departure(monkeypatch, data_dir):
    plus = METHODS["hebb_plus"]
    encoder = replace(plus.encoder, design=replace(plus.encoder.design, slow=9))
    changed = replace(plus, encoder=encoder, read_out=replace(plus.read_out, penalties=(1, 2)))
    protocol = of_result(changed, Settings())
    assert protocol == "encoder.design.slow=9 read_out.penalties=1,2"
    assert of_backbone(changed, protocol) == "encoder.design.slow=9"

    monkeypatch.setattr(Settings, "lr", 0.5)
    monkeypatch.setitem(DATASETS, "cifar10", replace(DATASETS["cifar10"], weight_decay=0))
    protocol = of_result(METHODS["bp"], Settings(lr=0.5), load_dataset("cifar10", data_dir))
    assert protocol.endswith(" lr=0.5 weight_decay=0")


def test_a_folders_self_training_protects_rare_classes_and_says_so(sweep, tiny, tmp_path):
    write_own(tmp_path / "photos", each=8)
    own, benchmark = sweep(methods="hebb_plus", dataset=tmp_path / "photos"), sweep(methods="hebb_plus")
    assert "read_out.balanced=False" in own.measure().protocol.item()
    assert benchmark.methods["hebb_plus"].read_out.balanced
