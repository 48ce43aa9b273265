"""The classifier's X and y, whatever form they have."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hebbkit.base.errors import InputError
from hebbkit.base.progress import Report
from hebbkit.data import folders
from hebbkit.data.images import arrays
from hebbkit.data.images.reading import Wanted, is_image
from hebbkit.data.images.scales import Scale
from hebbkit.data.labels.given import to_labels


class Labels(NamedTuple):
    classes: np.ndarray
    numbers: np.ndarray  # each image's position among the classes, or -1
    sources: dict[str, int]  # how many came from where

    @classmethod
    def of(cls, y: Any, count: int) -> "Labels":
        classes, numbers = to_labels([None] * count if y is None else y, count)
        return cls(classes, numbers, {"y": int((numbers >= 0).sum())})

    @classmethod
    def of_folder(cls, labels: list[str | None], sources: dict[str, int]) -> "Labels":
        """These are tidied already."""
        classes = sorted({label for label in labels if label is not None})
        number = {None: -1} | {name: n for n, name in enumerate(classes)}
        return cls(np.array(classes, str), np.array([number[label] for label in labels]), dict(sources))

    def as_list(self) -> list:
        classes = self.classes.tolist()
        return [None if number < 0 else classes[number] for number in self.numbers]


@dataclass(frozen=True)
class Given:
    images: np.ndarray
    labels: Labels
    scale: Scale
    image_shape: arrays.Shape | None = None  # of each array, if they were arrays of one shape
    names: list[str] | None = None  # if they were files: their paths, from `root` if there is one
    root: Path | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    is_folder: bool = False


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def paths_in(folder: Path) -> list[Path]:
    """In the order of `files_`."""
    return [folder / name for name in folders.list_files(folder) if is_image(name)]


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, skip_file_prefixes=(str(Path(__file__).parent),))


def _from_folder(folder: folders.Folder) -> Given:
    labels = Labels.of_folder(folder.labels, folder.label_sources)
    return Given(
        folder.images, labels, folder.scale or {}, None, folder.files, folder.root, folder.skipped, True
    )


def _from_items(X: Any, scale: Scale | None, wanted: Wanted, report: Report, y: Any) -> Given:
    items = arrays.to_items(X)
    labels = Labels.of(y, len(items))
    images, scale = arrays.to_images(items, scale, report, wanted=wanted)
    names = [str(item) for item in items] if all(isinstance(item, Path) for item in items) else None
    return Given(images, labels, scale, arrays.common_shape(items), names)


def read(X: Any, y: Any, wanted: Wanted, report: Report, scale: Scale | None = None) -> Given:
    """`scale` is that of a fitted model, which is given its images again."""
    if isinstance(y, Mapping):
        given = read(X, None, wanted, report, scale)
        return replace(given, labels=relabelled(given, y))
    if isinstance(X, folders.Folder):
        return _from_folder(X)
    if not is_path(X):
        return _from_items(X, scale, wanted, report, y)
    if not (y is None or is_path(y)):
        raise InputError(
            "With a folder as X, y must be the path of a label file, {file: label}, or left out."
        )
    folder = folders.read_folder(X, y, report, wanted=wanted)
    _warn([folders.describe(folder.skipped)] if folder.skipped else [])
    _warn(folder.notes)
    given = _from_folder(folder)
    if scale is None or scale == given.scale:
        return given
    again = _from_items(
        [Path(folder.root or "") / name for name in folder.files], scale, wanted, report, None
    )
    return replace(given, images=again.images, scale=scale)


def _positions(given: Given, keys: list) -> list[int]:
    """A key is an image's position, its name in the folder, or its path."""
    root = given.root or Path()
    known = {os.path.abspath(root / name): n for n, name in enumerate(given.names or [])}
    positions = []
    for key in keys:
        position = None
        if isinstance(key, Integral) and 0 <= int(key) < len(given.images):
            position = int(key)
        elif is_path(key):
            path = Path(key).expanduser()
            position = known.get(os.path.abspath(root / path), known.get(os.path.abspath(path)))
        if position is None:
            example = f", or a file such as {given.names[0]!r}" if given.names else ""
            raise InputError(
                f"y labels {key!r}, which is not among the fitted images. "
                f"Give a position from 0 to {len(given.images) - 1}{example}."
            )
        positions.append(position)
    return positions


def relabelled(given: Given, y: Any) -> Labels:
    """A mapping changes the labels that it names. Any other y takes the place of them all."""
    count = len(given.images)
    if isinstance(y, Mapping):
        changes: dict[int, Any] = {}
        for position, (key, label) in zip(_positions(given, list(y)), y.items()):
            if changes.setdefault(position, label) is not label and changes[position] != label:
                raise InputError(f"y gives {key!r} two labels, {changes[position]!r} and {label!r}.")
        return Labels.of([changes.get(n, label) for n, label in enumerate(given.labels.as_list())], count)
    if not (is_path(y) or (y is None and given.root)):
        return Labels.of(y, count)
    if given.root is None or given.names is None:
        raise InputError("Only a model fitted on a folder can read labels from files. Give y as a list.")
    labels, sources, notes = folders.read_labels(given.root, y, given.names)
    _warn(notes)
    return Labels.of_folder(labels, sources)
