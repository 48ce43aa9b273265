"""A scikit-learn estimator for your own images."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from hebbkit.base import machine, parsing
from hebbkit.base.errors import InputError
from hebbkit.base.progress import Progress
from hebbkit.data import folders
from hebbkit.data.images import arrays
from hebbkit.data.images.reading import MAX_SIDE, MIN_SIDE, SHAPE, Wanted
from hebbkit.data.labels.given import to_labels
from hebbkit.methods import METHODS, Method
from hebbkit.methods.settings import Settings
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks
from hebbkit.own_images import advice, format1, inputs, learning, saving
from hebbkit.own_images.familiarity import Familiarity, probabilities
from hebbkit.own_images.pool import Pool


class HebbianClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns features from all the images, and a linear classifier from the few that have labels.

    method: "hebb_auto", or any other of a sweep's methods, such as the paper's "hpca".
    size: the side in pixels to which images are resized.
    mirror, colour: whether mirroring, or recolouring, never changes a class. With "auto" the labels tell.

    docs/classifier.md describes the inputs and the fitted attributes.
    """

    def __init__(
        self,
        method: str = "hebb_auto",
        *,
        size: int | str = "auto",
        mirror: bool | str = "auto",
        colour: bool | str = "auto",
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
        verbose: bool = True,
    ) -> None:
        self.method = method
        self.size = size
        self.mirror = mirror
        self.colour = colour
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    def __getstate__(self) -> dict[str, Any]:
        """A pickled model does not hold the images."""
        return {name: value for name, value in super().__getstate__().items() if name != "_pool"}

    @contextmanager
    def _step(self, name: str) -> Iterator[Any]:
        with closing(Progress(bool(self.verbose), delay=1)) as bar, bar.task(name, 1) as report:
            yield report

    def _checked_method(self) -> Method:
        names = parsing.names("method", self.method, METHODS)
        if len(names) > 1:
            raise InputError(f"method must be one name, not {self.method}.")
        return self.adapted(names[0])

    def checked_parameters(self) -> tuple[Method, Trainer]:
        """The method as it suits these parameters, and a trainer with the seed and device."""
        method = self._checked_method()
        self.wanted()
        return method, self._trainer(machine.find_device(self.device))

    def _trainer(self, device: torch.device) -> Trainer:
        seed = int(check_random_state(self.random_state).randint(2**31))
        return Trainer(Settings(validation=False), ("classifier", seed), device)

    def adapted(self, name: str) -> Method:
        mirror = parsing.flag_or_auto("mirror", self.mirror)
        colour = parsing.flag_or_auto("colour", self.colour)
        return learning.adapted(name, mirror, colour)

    def wanted(self) -> Wanted:
        """How `fit` reads images."""
        side = None
        if not parsing.is_auto(self.size):
            side = parsing.whole("size, unless it is auto,", self.size, MIN_SIDE, MAX_SIDE)
        method = self._checked_method()
        if method.encoder.takes_any_shape:
            return Wanted(side, None)
        if side not in (None, SHAPE[0]):
            raise InputError(f"{method.name} takes only size {SHAPE[0]}. Use hebb_auto for size {side}.")
        return Wanted()

    def _teach(self, pool: Pool, labels: inputs.Labels, trainer: Trainer) -> None:
        """Learn what these labels need. The model changes only once all has gone well."""
        if pool.method.encoder.needs_labels:
            folders.check_classes(
                labels.classes.tolist(), "y", f"{pool.method.name} cannot begin without them."
            )
        with machine.prepared(trainer.device), self._step("learning") as report:
            taught = pool.teach(labels, replace(trainer, report=report))
        self._pool, self.method_, self._device = pool, pool.method, trainer.device
        self.net_, self.head_, self.chosen_ = taught.net, taught.head, taught.chosen
        self._familiarity: Familiarity | None = taught.familiarity
        self._n_features_out = taught.features.shape[1]
        self.classes_, self.label_sources_ = labels.classes, labels.sources
        self.accuracy_ = taught.review.accuracy
        self.doubts_ = {n: labels.classes[guess].item() for n, guess in taught.review.doubts.items()}

        images = pool.given.images
        others = np.setdiff1d(np.arange(len(images)), pool.used)
        judged = torch.empty(len(images), 1 + len(labels.classes))
        with machine.prepared(trainer.device):
            judged[pool.used] = in_chunks(self._judge, taught.features).cpu()
        if len(others):
            judged[others] = self._apply(images[others], self._judge)
        self.unfamiliar_ = (judged[:, 0] > 1).numpy()
        self.label_distributions_: Any = None
        self.transduction_: Any = None
        if self.head_ is not None:
            self.label_distributions_ = probabilities(judged[:, 1:], judged[:, 0]).numpy()
            guesses = self.label_distributions_.argmax(1)
            self.transduction_ = labels.classes[np.where(labels.numbers < 0, guesses, labels.numbers)]

    @torch.no_grad()
    def _judge(self, features: Tensor) -> Tensor:
        """A column of strangeness, and then a score for each class."""
        strangeness = features.new_zeros(len(features))
        if self._familiarity:
            strangeness = self._familiarity.strangeness(self.method_.encoder.appearance(self.net_, features))
        scores = features.new_zeros(len(features), len(self.classes_))
        if self.head_ is not None:
            scores = self.head_(features)
        return torch.cat([strangeness[:, None], scores], 1)

    def _name_images(self, given: inputs.Given) -> None:
        self.files_ = given.names if given.is_folder else None
        self.skipped_ = given.skipped

    def fit(self, X: Any, y: Any = None) -> Self:
        """X is a folder, with y a label file or nothing; or images or paths, with y -1 where unlabelled.

        With no labels it learns the features, and `relabel` does the rest.
        """
        method, trainer = self.checked_parameters()
        with self._step("reading images") as report:
            given = inputs.read(X, y, self.wanted(), report)
        self._teach(Pool(method, given), given.labels, trainer)
        self._name_images(given)
        self._scale, self._shape, self._image_shape = given.scale, given.images.shape[1:], given.image_shape
        self._reads_as_format_1 = False
        return self

    def _kept(self) -> Pool:
        check_is_fitted(self)
        if not hasattr(self, "_pool"):
            raise InputError("A loaded model does not hold its images. Give them again, as relabel(y, X).")
        return self._pool

    def relabel(self, y: Any = None, X: Any = None) -> Self:
        """Learn from new labels, and keep the features. Only a loaded model needs its images again, as X.

        y is as in `fit`. A mapping from files or positions to labels changes only the labels that it names.
        """
        check_is_fitted(self)
        trainer = self._trainer(self._device)
        if X is None:
            pool = self._kept()
            self._teach(pool, inputs.relabelled(pool.given, y), trainer)
            return self
        if self._reads_as_format_1:
            raise InputError("A model of format 1 cannot take new labels. Fit it again.")
        with self._step("reading images") as report:
            given = inputs.read(X, y, Wanted(self._shape[0], self._shape[2]), report, self._scale)
        net = None if learning.has_seen_labels(self.method_) else self.net_
        self._teach(Pool(self.method_, given, net), given.labels, trainer)
        self._name_images(given)
        return self

    def suggest(self, count: int = 30) -> np.ndarray:
        """The positions of the unlabelled images that are best to label next, best first."""
        count = parsing.whole("count", count, 0, advice.MOST_SUGGESTED)
        pool = self._kept()
        with machine.prepared(self._device):
            return pool.suggest(self.label_distributions_, count)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """`fit`, and then the features of its images. For a folder, the rows are those of `files_`."""
        return self.fit(X, y)._apply(self._pool.given.images, nn.Identity()).numpy()

    @property
    def n_features_in_(self) -> int:
        """The values in one image of `fit`. Files, and images of several sizes, count as resized."""
        return math.prod(self._image_shape or self._shape)

    def _images(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if inputs.is_path(X) and Path(X).expanduser().is_dir():
            X = inputs.paths_in(Path(X).expanduser())
        items = arrays.to_items(X)
        with self._step("reading images") as report:
            if self._reads_as_format_1:
                return format1.to_images(items, self._scale, report)
            arrays.check_is_batch(items, self._image_shape)
            wanted = Wanted(self._shape[0], self._shape[2])
            return arrays.to_images(items, self._scale, report, wanted=wanted)[0]

    def _apply(self, images: np.ndarray, then: Callable[[Tensor], Tensor]) -> Tensor:
        device = self._device
        with self._step("computing features") as report, machine.prepared(device):
            return learning.encode(self.method_, self.net_, torch.from_numpy(images), device, then, report)

    def transform(self, X: Any) -> np.ndarray:
        """The features that the classifier reads, a row for each image."""
        return self._apply(self._images(X), nn.Identity()).numpy()

    def score_samples(self, X: Any) -> np.ndarray:
        """How familiar each image is, from 0 downwards. Below -1 it is unfamiliar."""
        check_is_fitted(self)
        if self._familiarity is None:
            raise InputError("This model was saved without a record of what is familiar. Fit it again.")
        return -self._apply(self._images(X), self._judge)[:, 0].numpy()

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row for each image, and a column for each of `classes_`."""
        check_is_fitted(self)
        folders.check_classes(self.classes_.tolist(), "This model", "Give labels to relabel; see suggest.")
        judged = self._apply(self._images(X), self._judge)
        unfamiliar = int((judged[:, 0] > 1).sum())
        if 2 * unfamiliar > len(judged):
            warnings.warn(
                f"{unfamiliar} of these {len(judged)} images are unlike those that the model learned from, "
                "so do not trust their classes. score_samples tells which they are.",
                stacklevel=2,
            )
        return probabilities(judged[:, 1:], judged[:, 0]).numpy()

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
