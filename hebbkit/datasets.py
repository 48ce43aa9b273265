"""The data sets, in an order fixed by their content, and their splits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hebbkit import sources
from hebbkit.errors import InputError, unknown
from hebbkit.streams import seeded

DATA_DIR = "~/.cache/hebbkit"


@dataclass(frozen=True)
class Spec:
    title: str
    metric: str  # the one that the paper reports
    weight_decay: float
    validation_share: float
    digest: str = ""  # of the whole, true data set
    url: str = ""
    md5: str = ""
    unpacked: str = ""  # the folder in the archive
    reader: sources.Reader = sources.cifar


DATASETS = {
    "digits": Spec("Digits", "top1", 5e-2, 0.2),
    "cifar10": Spec(
        *("CIFAR-10", "top1", 5e-2, 0.2),
        digest="c6623c884348",
        url="https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz",
        md5="c58f30108f718f92721af3b95e74349a",
        unpacked="cifar-10-batches-py",
    ),
    "cifar100": Spec(
        *("CIFAR-100", "top5", 1e-2, 0.2),
        digest="eb114bfe3fbd",
        url="https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        md5="eb9058c3a382ffc7106e4002c42a8d85",
        unpacked="cifar-100-python",
    ),
    "tiny-imagenet": Spec(
        *("Tiny ImageNet", "top5", 5e-3, 0.1),
        digest="00081f114a12",
        url="http://cs231n.stanford.edu/tiny-imagenet-200.zip",
        md5="90528d7ca1a48142e341f4ef8d21d0de",
        unpacked="tiny-imagenet-200",
        reader=sources.tiny_imagenet,
    ),
}


class Examples(NamedTuple):
    inputs: Tensor  # uint8 images (n, 32, 32, 3), or features
    labels: Tensor

    def take(self, index: Tensor | slice) -> "Examples":
        return Examples(self.inputs[index], self.labels[index])

    def to(self, device: torch.device) -> "Examples":
        return Examples(self.inputs.to(device), self.labels.to(device))


class Split(NamedTuple):
    train: Examples
    validation: Examples
    test: Examples

    def labelled(self, regime: float) -> Examples:
        """The training images whose labels a regime reveals. Regimes are nested."""
        return self.train.take(slice(round(regime * len(self.train.labels))))


@dataclass(frozen=True)
class Dataset:
    name: str
    classes: list[str]
    train: Examples
    test: Examples

    @classmethod
    def of(cls, name: str, train: sources.Labelled, test: sources.Labelled) -> "Dataset":
        """Sort images by a hash of their pixels, so that every copy of a data set gives the same splits."""
        classes = sorted({label for _, label in train})
        if len(train) < 10 or len(classes) < 2 or not test:
            raise InputError(
                f"{name} has {len(train)} training images in {len(classes)} classes, and {len(test)} test "
                f"images. It needs at least 10, 2 and 1, laid out as {name}/{{train,test}}/<class>/<image>."
            )
        if strangers := {label for _, label in test} - set(classes):
            raise InputError(f"{name} has test classes with no training images: {sorted(strangers)}.")
        number = {label: n for n, label in enumerate(classes)}

        def in_order(pairs: sources.Labelled) -> Examples:
            images, labels = zip(
                *sorted(pairs, key=lambda pair: (sha256(pair[0].tobytes()).digest(), pair[1]))
            )
            stacked = np.ascontiguousarray(np.stack(images))
            return Examples(torch.from_numpy(stacked), torch.tensor([number[label] for label in labels]))

        return cls(name, classes, in_order(train), in_order(test))

    @property
    def spec(self) -> Spec:
        return DATASETS[self.name]

    @cached_property
    def digest(self) -> str:
        """Names the images and their labels, whatever files they came from."""
        content = sha256()
        for tensor in (*self.train, *self.test):
            content.update(tensor.numpy().data)
        return content.hexdigest()[:12]

    @property
    def is_true(self) -> bool:
        """Whether this is the whole data set that the paper used."""
        return self.digest == self.spec.digest

    @property
    def train_size(self) -> int:
        """Images left for training once the validation split is held out."""
        return round(len(self.train.labels) * (1 - self.spec.validation_share))

    def split(self, seed: int) -> Split:
        with seeded("split", seed):
            order = torch.randperm(len(self.train.labels))
        size = self.train_size
        return Split(self.train.take(order[:size]), self.train.take(order[size:]), self.test)


Cache = Callable[[str, str, Callable[[], Dataset]], Dataset]  # name, stamp of its files, how to decode them


def load_dataset(name: str, data_dir: str | Path = DATA_DIR, cache: Cache | None = None) -> Dataset:
    """Read a data set from `data_dir` (class folders, or the official archive), or download it there."""
    if name not in DATASETS:
        raise unknown("dataset", name, DATASETS)
    if name == "digits":
        return Dataset.of(name, *sources.digits())
    spec, root = DATASETS[name], Path(data_dir).expanduser().absolute()
    folders, archive, unpacked = root / name, root / spec.url.rpartition("/")[2], root / spec.unpacked
    reader: sources.Reader
    if (folders / "train").is_dir():
        path, reader = folders, sources.class_folders
    elif unpacked.is_dir() and not archive.exists():
        path, reader = unpacked, spec.reader
    else:
        path, reader = archive, spec.reader
        if not archive.exists():
            sources.download(spec.url, spec.md5, archive, folders)

    def decode() -> Dataset:
        return Dataset.of(name, *sources.read(path, reader))

    return cache(name, sources.stamp(path), decode) if cache else decode()
