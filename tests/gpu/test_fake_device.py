"""Every method on a device that is not the CPU, with PyTorch's fake tensors, which hold no values.

They refuse to mix devices as CUDA does, so a tensor left on the CPU fails here. Whatever the code reads
from a tensor comes back as 1.
"""

from contextlib import nullcontext

import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.optim import SGD
from torch.utils._python_dispatch import TorchDispatchMode

from hebbkit import HebbianConv2d
from hebbkit.data.datasets import Dataset, Examples, Split
from hebbkit.methods import METHODS, Labelled, Unlabelled, networks
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer
from hebbkit.nn.patches import Patches, unfold
from hebbkit.sweep.cells import Backbone, Cell, CellReader

ELSEWHERE = torch.device("meta")
aten = torch.ops.aten


class Answers(TorchDispatchMode):
    """Stands in for the operations whose result depends on values."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation is aten._local_scalar_dense.default:
            return True if args[0].dtype is torch.bool else 1
        if operation is aten.bincount.default:
            return args[0].new_ones(args[2])
        if operation is aten._unique2.default:
            return args[0], args[0], args[0]
        return operation(*args, **(kwargs or {}))


def move(module, device):
    """`nn.Module.to`, which cannot swap fake tensors."""
    for layer in module.modules():
        for name, weight in layer.named_parameters(recurse=False):
            setattr(layer, name, nn.Parameter(weight.detach().to(device), weight.requires_grad))
        for name, buffer in layer.named_buffers(recurse=False):
            setattr(layer, name, buffer.to(device))
    return module


def unfolded(images, window, grid):
    """In place of `Patches`, as a fake tensor can have no other class."""
    return unfold(images, window)


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr(nn.Module, "to", move)
    monkeypatch.setattr(Patches, "of", unfolded)
    monkeypatch.setattr(torch.optim, "SGD", lambda *weights, fused, **options: SGD(*weights, **options))
    monkeypatch.setattr(torch, "autocast", lambda *given, **named: nullcontext())
    with FakeTensorMode(allow_non_fake_inputs=True), Answers():
        yield


@pytest.mark.parametrize("name", METHODS)
def test_a_method_learns_and_is_read_out_on_another_device(tiny, fake, name):
    method = METHODS[name]
    trainer = Trainer(Settings(epochs=1, pretrain_epochs=1), ("test",), ELSEWHERE)
    images = torch.zeros(8, 32, 32, 3, dtype=torch.uint8, device=ELSEWHERE)
    part = Examples(images, torch.zeros(8, dtype=torch.int64, device=ELSEWHERE))
    data = Unlabelled(images, images, images)
    if method.encoder.needs_labels:
        data = Labelled(part, part, images, 3, 0.05, 1)
    net, learned = networks.learn(method.encoder, data, trainer)
    assert {value.device for value in net.state_dict().values()} == {ELSEWHERE}

    cell = Cell(method, 0.5, method.encoder.layers[-1], 0, trainer.settings, "paper")
    dataset, backbone = Dataset("cifar10", list("abc"), part, part), Backbone(net, images, learned.codes)
    reader = CellReader(backbone, dataset, Split(part, part, part), [cell], None)
    assert reader.measure(cell, trainer)["labels"] == dataset.label_count(0.5)


def test_a_tensor_left_behind_is_caught(fake):
    with pytest.raises(RuntimeError, match="device"):
        torch.ones(2, device=ELSEWHERE) + torch.ones(2)


def test_a_tensor_that_a_rule_makes_lands_beside_the_weights(fake):
    devices = []

    def rule(x, y, w):
        identity = torch.eye(len(w))
        devices.append(identity.device)
        return identity @ (y.T @ x)

    with ELSEWHERE:
        layer, x = HebbianConv2d(3, 4, 3, rule=rule), torch.ones(2, 3, 5, 5)
    layer.learn(x)
    assert devices == [ELSEWHERE]
