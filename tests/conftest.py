from dataclasses import replace
from unittest.mock import patch

import pytest
import torch
from hypothesis import settings
from samples import TINY, write_folders

from hebbkit import Sweep
from hebbkit.methods.registry import METHODS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("data"))


@pytest.fixture
def small(data_dir, tmp_path):
    """Parameters for a sweep that takes about a second."""
    where = {"dataset": "cifar10", "data_dir": str(data_dir), "runs_dir": str(tmp_path / "runs")}
    grid = {"methods": "hpca", "layers": 2, "regime": 0.5, "seeds": 0}
    return where | grid | {"epochs": 2, "batch_size": 16, "device": "cpu", "workers": 1}


@pytest.fixture
def sweep(small):
    return lambda **changes: Sweep(**small | {"progress": False} | changes)


@pytest.fixture
def tiny(monkeypatch):
    """Shrinks `hebb_plus`, `hebb_auto` and `stdp`, in the sweep and in the classifier."""
    monkeypatch.setattr("hebbkit.methods.stdp.PATCHES", 2000)
    sizes = {name: getattr(TINY, name) for name in ("filters", "channels", "slow", "prototypes")}
    monkeypatch.setattr("hebbkit.methods.hebb_plus.method._LAPTOP", sizes)
    deeper = {"filters": (8, *TINY.filters), "channels": (6, *TINY.channels), "patches": 4000, "pairs": 100}
    for name in ("hebb_plus", "hebb_plus_untrained", "hebb_auto", "hebb_auto_untrained"):
        method = METHODS[name]
        changes = sizes | deeper if name.startswith("hebb_auto") else sizes
        encoder = replace(method.encoder, design=replace(method.encoder.design, **changes))
        monkeypatch.setitem(METHODS, name, replace(method, encoder=encoder))


@pytest.fixture(scope="module", params=[True, False], ids=["unfolded", "from_maps"])
def either_route(request):
    """A Hebbian convolution picks its route by the input's size, and tests' inputs are all small."""
    with patch("hebbkit.nn.layers.unfolding_pays", return_value=request.param):
        yield
