"""A scikit-learn estimator for your own images."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from hebbkit.base import machine, parsing
from hebbkit.base.errors import InputError
from hebbkit.base.progress import Progress, Report
from hebbkit.base.streams import seeded
from hebbkit.data import folders
from hebbkit.data.datasets import Examples, content_order
from hebbkit.data.images import arrays
from hebbkit.data.images.reading import SHAPE, is_image
from hebbkit.data.images.scales import Scale
from hebbkit.data.labels.given import to_labels
from hebbkit.methods import METHODS, Method
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer
from hebbkit.own_images import format1, learning, saving


@dataclass(frozen=True)
class _Given:
    """What `fit` was given, whatever form it had."""

    images: np.ndarray
    classes: np.ndarray
    labels: np.ndarray  # each image's position among the classes, or -1
    scale: Scale
    image_shape: arrays.Shape | None = None
    folder: folders.Folder | None = None


def _read_folder(X: Any, y: Any, report: Report) -> folders.Folder:
    if not isinstance(y, str | os.PathLike | None):
        raise InputError("With a folder as X, y must be the path of a label file, or left out.")
    folder = folders.read_folder(X, y, report)
    if folder.skipped:
        warnings.warn(folders.describe(folder.skipped), stacklevel=5)
    for note in folder.notes:
        warnings.warn(note, stacklevel=5)
    return folder


def _read(X: Any, y: Any, report: Report) -> _Given:
    if isinstance(X, str | os.PathLike):
        X = _read_folder(X, y, report)
    if isinstance(X, folders.Folder):
        return _Given(X.images, np.array(X.classes), X.numbers, X.scale or {}, folder=X)
    items = arrays.to_items(X)
    classes, labels = to_labels(y, len(items))
    folders.check_classes(classes.tolist(), "y")
    images, scale = arrays.to_images(items, None, report)
    return _Given(images, classes, labels, scale, arrays.common_shape(items))


def _paths_in(folder: Path) -> list[Path]:
    """In the order of `files_`."""
    return [folder / name for name in folders.list_files(folder) if is_image(name)]


def _probabilities(scores: Tensor) -> np.ndarray:
    return scores.double().softmax(1).numpy()


class HebbianClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns features from all the images, and a linear classifier from the few that have labels.

    method: "hebb_plus" or the paper's "hpca", or any other of a sweep's methods.
    mirror, colour: tell `hebb_plus` that mirroring, or recolouring, never changes an image's class.

    docs/classifier.md describes the inputs and the fitted attributes.
    """

    def __init__(
        self,
        method: str = "hebb_plus",
        *,
        mirror: bool = False,
        colour: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
        verbose: bool = True,
    ) -> None:
        self.method = method
        self.mirror = mirror
        self.colour = colour
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    @contextmanager
    def _step(self, name: str) -> Iterator[Any]:
        with closing(Progress(bool(self.verbose), delay=1)) as bar, bar.task(name, 1) as report:
            yield report

    def checked_parameters(self) -> tuple[Method, Trainer]:
        """The method as it suits these parameters, and a trainer with the seed and device."""
        names = parsing.names("method", self.method, METHODS)
        if len(names) > 1:
            raise InputError(f"method must be one name, not {self.method}.")
        seed = int(check_random_state(self.random_state).randint(2**31))
        method, device = self.adapted(names[0]), machine.find_device(self.device)
        trainer = Trainer(Settings(validation=False), ("classifier", seed), device)
        return method, replace(trainer, replayable=method.replayable)

    def adapted(self, name: str) -> Method:
        return learning.adapted(
            name, parsing.flag("mirror", self.mirror), parsing.flag("colour", self.colour)
        )

    def _learn(self, method: Method, examples: Examples, classes: int, trainer: Trainer) -> Tensor:
        """Fit the network and the head, and return their scores for these examples."""
        with seeded(*trainer.stream, device=trainer.device), machine.prepared(trainer.device):
            with self._step("learning features") as trainer.report:
                features = learning.learn(method, examples, classes, trainer)
            with self._step("learning from the labels") as trainer.report:
                fitted = learning.read_out(method, features, examples.labels, classes, trainer)
            with torch.no_grad():
                scores = fitted.logits(features).cpu()
        self.method_, self.net_, self.head_ = method, fitted.net, fitted.head
        return scores

    def _fit(self, X: Any, y: Any) -> np.ndarray:
        """Fit, and return the images as they were read."""
        method, trainer = self.checked_parameters()
        with self._step("reading images") as report:
            given = _read(X, y, report)
        order = np.array(content_order(given.images, given.labels))  # so that names and order do not matter
        takes_part = learning.taking_part(torch.from_numpy(given.labels[order])).numpy()
        used, others = order[takes_part], order[~takes_part]
        examples = Examples(torch.from_numpy(given.images[used]), torch.from_numpy(given.labels[used]))
        scores = torch.empty(len(order), len(given.classes))
        scores[used] = self._learn(method, examples, len(given.classes), trainer)
        if len(others):
            scores[others] = self._apply(given.images[others], self.head_)
        self.label_distributions_ = _probabilities(scores)
        self._remember(given)
        return given.images

    def _remember(self, given: _Given) -> None:
        guesses = self.label_distributions_.argmax(1)
        self.classes_ = given.classes
        self.transduction_ = given.classes[np.where(given.labels < 0, guesses, given.labels)]
        self.files_: list[str] | None = None
        self.skipped_: dict[str, str] = {}
        self.label_sources_ = {"y": int((given.labels >= 0).sum())}
        if given.folder:
            self.files_ = given.folder.files
            self.skipped_ = given.folder.skipped
            self.label_sources_ = dict(given.folder.label_sources)
        self._scale = given.scale
        self._image_shape = given.image_shape
        self._reads_as_format_1 = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """X is a folder, with y a label file or nothing; or images or paths, with y -1 where unlabelled."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, and then the features of its images. For a folder, the rows are those of `files_`."""
        return self._apply(self._fit(X, y), lambda x: x).numpy()

    @property
    def n_features_in_(self) -> int:
        """The values in one image of `fit`. Files, and images of several sizes, count as 32x32 RGB."""
        return math.prod(self._image_shape or SHAPE)

    @property
    def _n_features_out(self) -> int:
        return self.head_.in_features

    def _images(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if isinstance(X, str | os.PathLike) and Path(X).expanduser().is_dir():
            X = _paths_in(Path(X).expanduser())
        items = arrays.to_items(X)
        with self._step("reading images") as report:
            if self._reads_as_format_1:
                return format1.to_images(items, self._scale, report)
            arrays.check_is_batch(items, self._image_shape)
            return arrays.to_images(items, self._scale, report)[0]

    def _apply(self, images: np.ndarray, then: Callable[[Tensor], Tensor]) -> Tensor:
        device = self.head_.weight.device
        with self._step("computing features") as report, machine.prepared(device):
            return learning.encode(self.method_, self.net_, torch.from_numpy(images), device, then, report)

    def transform(self, X: Any) -> np.ndarray:
        """The features that the classifier reads, a row for each image."""
        return self._apply(self._images(X), lambda x: x).numpy()

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each image, and a column for each of `classes_`."""
        return _probabilities(self._apply(self._images(X), self.head_))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled images that are classified correctly."""
        predicted = self.predict(X)
        classes, labels = to_labels(y, len(predicted), self.classes_)
        known = labels >= 0
        if not known.any():
            raise InputError("y has no labels to score against.")
        if (classes.dtype.kind == "U") != (self.classes_.dtype.kind == "U"):
            raise InputError(
                f"y has labels such as {classes[0]!r}, but the classes are like {self.classes_[0]!r}."
            )
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(classes[labels[known]], predicted[known], sample_weight=weights))

    def save(self, path: str | os.PathLike, *, file_names: bool = False) -> None:
        """Write the fitted model, as data only. A failed save leaves an earlier file as it was.

        `files_` and `skipped_`, which name your files, are left out unless `file_names` is set.
        """
        check_is_fitted(self)
        saving.save(self, Path(path).expanduser(), file_names)

    @classmethod
    def load(cls, path: str | os.PathLike, device: str = "auto") -> Self:
        """Read a model that `save` wrote. No code in the file is run."""
        record = saving.read(Path(path).expanduser())
        model = cls(**record["parameters"] | {"device": device})
        saving.restore(model, record, machine.find_device(device))
        return model
