"""Did Hebbian learning help? A fitted classifier and three baselines, cross-validated on the same folds."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from hebbkit.base import machine, parsing
from hebbkit.base.progress import Progress
from hebbkit.base.streams import seeded
from hebbkit.data import duplicates, splits
from hebbkit.data.datasets import Examples, content_order
from hebbkit.data.folders import Folder
from hebbkit.data.images.pixels import for_display, to_array
from hebbkit.methods import Method
from hebbkit.methods.interfaces import Features
from hebbkit.methods.paper import fit_standardisation
from hebbkit.methods.training import Trainer
from hebbkit.methods.tuned import TunedBackprop
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.heads import NetworkWithHead
from hebbkit.nn.network import Network
from hebbkit.own_images import learning
from hebbkit.own_images.classifier import HebbianClassifier

Guess = Callable[[Tensor, Tensor, Trainer], Tensor]  # labels with -1s, which images to guess, a trainer


def assign_folds(images: np.ndarray, labels: np.ndarray, folds: int) -> np.ndarray:
    """Each labelled image's fold, dealt out by class. Near-duplicates share one, so that none leaks.

    An image without a label, or whose class has no other picture, has fold -1: it is never held out.
    """
    fold, known = np.full(len(labels), -1), labels >= 0
    fold[known] = splits.folds(duplicates.groups(images[known], labels[known]), labels[known], folds)
    return fold


def pixels(images: Tensor, labels: Tensor, asked: Tensor, trainer: Trainer | None = None) -> Tensor:
    """Logistic regression, with scikit-learn's defaults."""
    x, known = images.flatten(1).numpy(), labels.numpy() >= 0
    model = LogisticRegression(max_iter=1000).fit(x[known] / np.float32(255), labels.numpy()[known])
    return torch.from_numpy(model.predict(x[asked.numpy()] / np.float32(255)))


def _as_small_rgb(images: Tensor) -> Tensor:
    """All that the paper's network takes."""
    return torch.from_numpy(np.stack([to_array(Image.fromarray(for_display(x))) for x in images.numpy()]))


def backprop(images: Tensor, mirror: bool, labels: Tensor, asked: Tensor, trainer: Trainer) -> Tensor:
    """The study's `bp_tuned`, scored by its own head."""
    labelled = Examples(images, labels).take(labels >= 0).to(trainer.device)
    net = Network(None)
    fit_standardisation(net, images)
    model = NetworkWithHead(net, int(labels.max()) + 1).to(trainer.device)
    regime = len(labelled.labels) / learning.ALL_LABELS
    TunedBackprop(mirror=mirror).train(model, labelled, regime, trainer)
    with torch.no_grad():
        return in_chunks(model, images[asked].to(trainer.device)).argmax(1)


class _ByMethod:
    """A method's guesses. Features that need no labels are learned once, or taken from a fitted `net`."""

    def __init__(
        self, method: Method, images: Tensor, classes: int, net: nn.Module | None, trainer: Trainer
    ) -> None:
        self.method, self.images, self.classes = method, images, classes
        self.first_trainer = trainer
        self.shared: Features | None = None
        if net is not None and not learning.has_seen_labels(method):
            self.shared = method.encoder.features(net, images.to(trainer.device), None, None)

    def _features(self, labels: Tensor, trainer: Trainer) -> Features:
        examples = Examples(self.images, labels)
        if self.method.encoder.needs_labels:
            return learning.learn(self.method, examples, self.classes, trainer)
        if self.shared is None:
            with seeded(*self.first_trainer.stream, device=trainer.device):
                self.shared = learning.learn(self.method, examples, self.classes, self.first_trainer)
        return self.shared

    def __call__(self, labels: Tensor, asked: Tensor, trainer: Trainer) -> Tensor:
        features = self._features(labels, trainer)
        fitted = learning.read_out(self.method, features, labels, self.classes, trainer)
        with torch.no_grad():
            return fitted.logits(features).argmax(1).cpu()[asked]


def _guessers(
    model: HebbianClassifier, images: Tensor, classes: int, with_backprop: bool
) -> dict[str, Guess]:
    method, trainer = model.checked_parameters()
    guessers: dict[str, Guess] = {method.name: _ByMethod(method, images, classes, model.net_, trainer)}
    if method.control:
        guessers[method.control] = _ByMethod(model.adapted(method.control), images, classes, None, trainer)
    guessers.setdefault("pixels", partial(pixels, images))
    if with_backprop:
        mirror = bool(parsing.flag_or_auto("mirror", model.mirror))
        guessers["backprop"] = partial(backprop, _as_small_rgb(images), mirror)
    return guessers


def _held_out(name: str, guess: Guess, labels: Tensor, fold: Tensor, model: HebbianClassifier) -> Tensor:
    """Each image's guess, made with the labels of its fold hidden."""
    trainer = model.checked_parameters()[1]
    guesses = torch.full_like(labels, -1)
    numbers = fold[fold >= 0].unique().tolist()
    progress = Progress(len(numbers) if model.verbose else 0, delay=1)
    with closing(progress), machine.prepared(trainer.device):
        for n in numbers:
            asked = fold == n
            with progress.task(f"cross-validating {name}", 1) as report, seeded(*trainer.stream, n):
                guesses[asked] = guess(labels.where(~asked, -1), asked, replace(trainer, report=report)).cpu()
    return guesses


def cross_validate(model: HebbianClassifier, folder: Folder, folds: int, with_backprop: bool) -> pd.DataFrame:
    """A row for each image that was held out: its `label`, and each method's guess.

    Each fold repeats all that uses labels.
    """
    if len(folder.classes) < 2:
        return pd.DataFrame()
    order = np.array(content_order(folder.images, folder.numbers))
    used = order[learning.taking_part(torch.from_numpy(folder.numbers[order])).numpy()]
    images, labels = torch.from_numpy(folder.images[used]), torch.from_numpy(folder.numbers[used])
    fold = torch.from_numpy(assign_folds(images.numpy(), labels.numpy(), folds))
    held = (fold >= 0).numpy()
    if not held.any():
        return pd.DataFrame()

    classes = np.array(folder.classes)
    table = {"label": classes[labels.numpy()[held]]}
    guessers = _guessers(model, images, len(classes), with_backprop)
    for name in list(guessers):
        guesses = _held_out(name, guessers.pop(name), labels, fold, model)  # which frees its features
        table[name] = classes[guesses.numpy()[held]]
    return pd.DataFrame(table, np.array(folder.files, object)[used[held]])
