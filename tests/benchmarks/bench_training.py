"""Benchmarks of steps and epochs."""

import copy
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory

import torch
import torch.nn.functional as F
from bench_timing import medians, once, show
from reference import PlainNet, PlainVAE, dense_step, learning_rate
from torch import nn

from hebbkit import (
    BatchNorm,
    HebbianConv1d,
    HebbianConv2d,
    HebbianConv3d,
    HebbianLinear,
    Network,
    Sweep,
    load_network,
    unchecked,
)
from hebbkit.base import machine
from hebbkit.base.streams import seeded
from hebbkit.data.datasets import Examples
from hebbkit.methods.autoencoder import autoencode
from hebbkit.methods.settings import Settings
from hebbkit.methods.supervised import supervise
from hebbkit.methods.training import Trainer
from hebbkit.nn.heads import NetworkWithHead, flat, head
from hebbkit.nn.kernels import Window
from hebbkit.nn.network import CONVOLUTIONS, widths
from hebbkit.nn.patches import unfold
from hebbkit.nn.vae import VAE
from hebbkit.sweep import own_networks


@torch.no_grad()
def step(options):
    """Network.learn against the dense formula"""
    for batch in (64, 2, 1024):  # stock BN refuses a batch of one
        net, x = Network().to(options.device), torch.randn(batch, 3, 32, 32, device=options.device)
        budget, rounds = (20, 10) if batch == 64 else (2, 2)
        ours, plain = medians(
            partial(net.learn, x), partial(PlainNet(net), x, 1e-3), budget=budget, rounds=rounds
        )
        show(f"batch {batch}", ours, plain)
        if batch == 64:
            with torch.autocast(options.device.type, torch.bfloat16):
                show("batch 64, bfloat16 (plain: float32)", *medians(partial(net.learn, x)), plain)
    with machine.prepared(options.device):
        times = medians(partial(net.learn, x[:64]), partial(PlainNet(net), x[:64], 1e-3), budget=10, rounds=5)
    show("batch 64, both with a sweep's allocator settings", *times)


def layers(options):
    """each layer's learn against the dense formula: the paper's five, then other shapes"""
    shapes = [
        (64, 3, 96, 5, 32),
        (64, 96, 128, 3, 14),
        (64, 128, 192, 3, 12),
        (64, 192, 256, 3, 5),
        (64, 2304, 4096),
    ]
    shapes += product((1, 30, 1024), (50, 3072), (8, 100, 700, 8192))
    for batch, (channels, kernel), neurons, side in product(
        (1, 30, 1024), ((3, 7), (20, 3)), (8, 300, 8192), (32, 224)
    ):
        rows = batch * side**2
        if (
            rows * (neurons + channels * kernel**2) < 4e8 and rows * neurons**2 < 2e11
        ):  # the baseline must fit
            shapes.append((batch, channels, neurons, kernel, side))
    for batch, inputs, neurons, *window in shapes:
        if window:
            layer, x = (
                HebbianConv2d(inputs, neurons, window[0]),
                torch.randn(batch, inputs, window[1], window[1]),
            )
            name, plain = (
                f"conv {window[0]}x{window[0]} on {window[1]} px",
                nn.Conv2d(inputs, neurons, window[0], bias=False),
            )
        else:
            layer, x = HebbianLinear(inputs, neurons), torch.randn(batch, inputs)
            name, plain = "linear", nn.Linear(inputs, neurons, bias=False)
        layer, plain, x = (item.to(options.device) for item in (layer, plain, x))
        times = medians(
            partial(layer.learn, x, 1e-9), partial(dense_step, plain, x, 1e-9), budget=0.5, rounds=2
        )
        show(f"{name}, {inputs} to {neurons}, batch {batch}", *times)


@torch.no_grad()
def dense_step_nd(layer, x, lr):
    X, Y = unfold(x, Window.of(layer)), layer(x).relu().movedim(1, -1).flatten(0, -2)
    W = layer.weight.flatten(1)
    W += lr / len(X) * (Y.T @ X - (Y.T @ Y).tril() @ W)


def other_axes(options):
    """HebbianConv1d and HebbianConv3d against the dense formula"""
    sizes = [(HebbianConv1d, nn.Conv1d, (length,)) for length in (50, 4000)]
    sizes += [(HebbianConv3d, nn.Conv3d, (side,) * 3) for side in (6, 20)]
    shapes = ((1, 8, 5), (3, 96, 5), (32, 64, 3))  # channels in, out; kernel
    for (ours, stock, size), shape, batch in product(sizes, shapes, (1, 16)):
        layer, plain = (kind(*shape, bias=False, device=options.device) for kind in (ours, stock))
        x = torch.randn(batch, shape[0], *size, device=options.device)
        times = medians(partial(layer.learn, x, 1e-9), partial(dense_step_nd, plain, x, 1e-9), budget=0.5)
        show(f"{size}, {shape[0]} to {shape[1]}, batch {batch}", *times)


def papers_network():
    """As a user would write it."""

    def stage(layer, pooled, modified):
        pool = [nn.MaxPool2d(2)] if pooled else []
        return nn.Sequential(layer, nn.ReLU(), *pool, BatchNorm(len(layer.weight), modified))

    layers = [HebbianConv2d(*shape) for shape in CONVOLUTIONS]
    stages = [stage(layer, n in (1, 3), n >= 3) for n, layer in enumerate(layers, 1)]
    return [*stages, nn.Sequential(nn.Flatten(), stage(HebbianLinear(2304, 4096), False, True))]


def own_network(options):
    """a user's copy of the paper's network (plain: the built-in one)"""
    nets = [net.to(options.device) for net in (own_networks.load(papers_network).build(), Network())]
    images = torch.randint(256, (64, 32, 32, 3), dtype=torch.uint8, device=options.device)
    x = nets[0].standardise(images)

    def backprop(net):
        net(x).square().mean().backward()

    with machine.prepared(options.device), unchecked():
        show("a Hebbian step", *medians(*(partial(net.learn, x) for net in nets), budget=10, rounds=10))
        show(
            "forward and backward", *medians(*(partial(backprop, net) for net in nets), budget=10, rounds=10)
        )


def plain_sgd(model, loss, size, score, weight_decay, epochs, stream, device):
    """The protocol's loop, as one would first write it."""
    optimiser = torch.optim.SGD(model.parameters(), momentum=0.9, nesterov=True, weight_decay=weight_decay)
    best = -torch.inf
    for epoch in range(1, epochs + 1):
        optimiser.param_groups[0]["lr"] = learning_rate(epoch)
        model.train()
        with seeded(*stream, epoch, device=device):
            for batch in torch.randperm(size).split(64):
                optimiser.zero_grad()
                loss(batch).backward()
                optimiser.step()
        model.eval()
        with torch.no_grad():
            if (value := score()) > best:
                best, state = value, copy.deepcopy(model.state_dict())
    model.load_state_dict(state)


def plain_top1(model, x, labels):
    return (
        100 * (torch.cat([model(chunk).argmax(1) for chunk in x.split(64)]) == labels).sum().item() / len(x)
    )


def plain_supervise(model, logits, train, validation, *rest):
    def loss(batch):
        return F.cross_entropy(logits(train.inputs[batch]), train.labels[batch])

    plain_sgd(model, loss, len(train.labels), lambda: plain_top1(logits, *validation), *rest)


def standardised(net, examples):
    return Examples(net.standardise(examples.inputs).contiguous(), examples.labels)


def epochs(options):
    """epochs of SGD, validation included, against a plain loop"""
    device, cases = options.device, {}
    trainer = Trainer(Settings(epochs=2, pretrain_epochs=2), ("bench",), device)

    def noise(count):
        return Examples(
            torch.randint(256, (count, 32, 32, 3), dtype=torch.uint8), torch.arange(count) % 10
        ).to(device)

    def supervised(net, train, validation, trainer=trainer):
        model, stock = NetworkWithHead(net, 10).to(device), PlainNet(net)
        stock = nn.Sequential(stock, nn.Flatten(), nn.Dropout(), nn.Linear(widths()[len(net.stages)], 10)).to(
            device
        )
        data = standardised(net, train), standardised(net, validation)
        return (
            partial(supervise, model, train, validation, 0.05, trainer),
            partial(plain_supervise, stock, stock, *data, 0.05, 2, ("bench",), device),
        )

    # Training and validation images in CIFAR-10's proportions.
    few, many = (noise(128), noise(1088)), (noise(768), noise(192))
    for depth, (name, data) in product((1, 3, 5), (("3%", few), ("100%", many))):
        cases[f"fine-tuning to layer {depth}, {name} of the labels"] = supervised(Network(depth=depth), *data)
    cases["backprop, 100% of the labels"] = supervised(Network(None), *many)
    half = Trainer(Settings(epochs=2, precision="bfloat16"), ("bench",), device)
    cases["the same in bfloat16 (plain: float32)"] = supervised(Network(None), *many, half)
    vae = VAE(Network(None)).to(device)
    stock, (x, held_out) = PlainVAE(vae), (standardised(vae.encoder, part).inputs for part in many)
    losses = lambda batch: stock.loss(x[batch]), len(x), lambda: -sum(map(stock.loss, held_out.split(64)))
    cases["VAE"] = (
        partial(autoencode, vae, many[0].inputs, many[1].inputs, trainer),
        partial(plain_sgd, stock, *losses, 0, 2, ("bench",), device),
    )
    plain = {name: medians(case[1])[0] for name, case in cases.items()}
    for name, case in cases.items():
        with machine.prepared(device):  # as in a sweep
            show(name, medians(case[0])[0] / 2, plain[name] / 2)


def probes(options):
    """8 regimes x 5 layers on digits, against a loop that runs the frozen net in every epoch"""
    with TemporaryDirectory() as runs_dir:
        settings = {"epochs": 20, "batch_size": 64, "device": str(options.device), "progress": False}
        sweep = Sweep("all", methods="random", runs_dir=runs_dir, **settings)
        sweep.pretrain()
        torch.optim.SGD([torch.zeros(1)])  # its first use imports for a second
        ours, results = once(sweep.measure), sweep.measure()
        net = load_network(runs_dir, "digits", "random").to(options.device)
    split, scores = sweep.measurers["digits"].data.split(0), []

    def plain_probe(regime, layer):
        frozen, stream = PlainNet(net.cut(layer)).requires_grad_(False).eval(), ("read-out", 0, regime, layer)
        with seeded(*stream):
            model = head(widths()[layer], 10).to(options.device)  # with the same dropout masks as ours

        def logits(x):
            return model(flat(frozen(x)))

        *parts, test = (
            standardised(net, part.to(options.device)) for part in (split.labelled(regime), *split[1:])
        )
        plain_supervise(model, logits, *parts, 5e-4, 20, stream, options.device)
        scores.append(plain_top1(logits, *test))

    show("40 probes", ours, once(lambda: list(map(plain_probe, results.regime, results.layer))))
    print(f"largest difference in test top-1: {(results.top1 - scores).abs().max():.2f} points")


SECTIONS = {section.__name__: section for section in (step, layers, other_axes, own_network, epochs, probes)}
