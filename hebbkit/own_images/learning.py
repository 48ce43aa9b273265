"""A method on someone's own images, of which a label of -1 marks the unlabelled ones."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from hebbkit.base.progress import Report
from hebbkit.data.datasets import OWN, Examples
from hebbkit.methods import METHODS, Fitted, Labelled, Method, Task, Unlabelled, networks
from hebbkit.methods.interfaces import Features
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks

MOST = 20_000  # images to pre-train on, and unlabelled ones to self-train on
ALL_LABELS = 40_000  # CIFAR-10's, of which a regime is a share
LEARNING_SHARE = 0.85  # of the time to learn features, for the progress bar. The rest goes to computing them.


def adapted(name: str, mirror: bool | None, colour: bool | None) -> Method:
    method = METHODS[name]
    encoder = method.encoder.for_own_images(mirror, colour)
    return replace(method, encoder=encoder, read_out=method.read_out.for_own_images())


def top_layer(method: Method) -> int:
    """The one that the classifier reads."""
    return method.encoder.layers[-1]


def has_seen_labels(method: Method) -> bool:
    """Whether the network of a fitted classifier depends on its labels."""
    return method.encoder.needs_labels or method.read_out.changes_network


def taking_part(labels: Tensor) -> Tensor:
    """Which images a read-out learns from: all with labels, and the first `MOST` without."""
    is_unlabelled = labels < 0
    return ~is_unlabelled | (is_unlabelled.cumsum(0) <= MOST)


def _training_data(method: Method, examples: Examples, classes: int) -> Labelled | Unlabelled:
    first, nothing = examples.inputs[:MOST], examples.take(slice(0))
    if not method.encoder.needs_labels:
        return Unlabelled(first, nothing.inputs, first)
    labelled = examples.take(examples.labels >= 0)
    return Labelled(labelled, nothing, first, classes, OWN.weight_decay, len(labelled.labels) / ALL_LABELS)


def learn(method: Method, examples: Examples, classes: int, trainer: Trainer) -> Features:
    """Train the method's encoder, and return its features for all these images."""
    examples = examples.to(trainer.device)
    learner = replace(trainer, report=lambda share: trainer.report(LEARNING_SHARE * share))
    net, learned = networks.learn(method.encoder, _training_data(method, examples, classes), learner)
    features = method.encoder.features(net, examples.inputs, learned.codes, None)
    if not method.read_out.changes_network:
        features.at(
            top_layer(method), lambda share: trainer.report(LEARNING_SHARE + (1 - LEARNING_SHARE) * share)
        )
    return features


def read_out(method: Method, features: Features, labels: Tensor, classes: int, trainer: Trainer) -> Fitted:
    labels = labels.to(trainer.device)
    known = labels >= 0
    task = Task(
        layer=top_layer(method),
        train=features,
        labelled=slice(None) if known.all() else known,  # a slice copies nothing
        labels=labels[known],
        unlabelled=~known,
        validation=method.encoder.features(features.net, features.images[:0], None, None),
        validation_labels=labels[:0],
        classes=classes,
        weight_decay=OWN.weight_decay,
    )
    return method.read_out.fit(task, trainer)


@torch.no_grad()
def encode(
    method: Method, net: nn.Module, images: Tensor, device: torch.device, then: Callable, report: Report
) -> Tensor:
    """`then` acts on each chunk's features, so that not all of them need be held."""

    def step(chunk: Tensor) -> Tensor:
        return then(method.encoder.encode(net, chunk.to(device), top_layer(method))).cpu()

    return in_chunks(step, images, report)
