"""A fitted classifier to and from its file."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from hebbkit.base import files
from hebbkit.base.errors import InputError, StorageError
from hebbkit.base.files import Record
from hebbkit.data.images.reading import SHAPE
from hebbkit.data.images.scales import Levels
from hebbkit.methods import METHODS, networks
from hebbkit.nn.heads import fixed_linear
from hebbkit.own_images import format1
from hebbkit.own_images.familiarity import Familiarity

if TYPE_CHECKING:
    from hebbkit.own_images.classifier import HebbianClassifier

FORMAT = 3
_REQUIRED = ["parameters", "head", "classes", "model", "transduction", "label_distributions", "scale"]


def _guesses(model: "HebbianClassifier") -> Record:
    if model.transduction_ is None:
        return {"transduction": None, "label_distributions": None}
    return {
        "transduction": torch.from_numpy(np.searchsorted(model.classes_, model.transduction_)),
        "label_distributions": torch.from_numpy(model.label_distributions_),
    }


def save(model: "HebbianClassifier", path: Path, file_names: bool) -> None:
    parameters = {name: np.asarray(value).tolist() for name, value in model.get_params().items()}
    parameters["device"] = str(model.device)
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None
    record = networks.pack(model.method_.encoder, model.net_, model._shape) | {
        "method": model.method_.name,
        "format": FORMAT,
        "parameters": parameters,
        "head": model.head_ and model.head_.state_dict(),
        "features": model._n_features_out,
        "chosen": model.chosen_,
        "familiarity": model._familiarity and tuple(model._familiarity),
        "classes": model.classes_.tolist(),
        **_guesses(model),
        "unfamiliar": torch.from_numpy(model.unfamiliar_),
        "accuracy": model.accuracy_,
        "doubts": model.doubts_,
        "label_sources": model.label_sources_,
        "files": model.files_ if file_names else None,
        "skipped": model.skipped_ if file_names else {},
        "scale": {kind: tuple(levels) for kind, levels in model._scale.items()},
        "resized": model._shape,
        "image_shape": model._image_shape,
        "reads_as_format_1": model._reads_as_format_1,
    }
    try:
        files.write_whole(path, files.pack(record))
    except OSError as error:
        raise StorageError(f"Cannot write {path} ({error.strerror}). Choose another place.") from error


def read(path: Path) -> Record:
    """The record in a file, brought up to the newest format."""
    remedy = "Give the file that `save` wrote."
    record = files.read_record(path, _REQUIRED, FORMAT, "is not a saved classifier, or is damaged", remedy)
    if record["format"] == 1:
        record["scale"] = format1.to_scale(record["scale"])
        record |= {"label_sources": {}, "image_shape": None, "reads_as_format_1": True}
        record["method"] = "hebb_plus" if "design" in record else "hpca"  # their controls load alike
    if record["format"] <= 2:
        record |= {"chosen": None, "familiarity": None, "accuracy": None, "doubts": {}, "resized": SHAPE}
        record["features"] = record["head"]["weight"].shape[1]
        record["unfamiliar"] = torch.zeros(len(record["transduction"]), dtype=torch.bool)
    if record["method"] not in METHODS:
        raise InputError(f"{path} needs the method {record['method']!r}. Register it before loading.")
    return record


def restore(model: "HebbianClassifier", record: Record, device: torch.device) -> None:
    model.method_ = model.adapted(record["method"])
    model.net_ = networks.unpack(model.method_.encoder, record).to(device)
    model.head_ = record["head"] and fixed_linear(**record["head"]).to(device)
    model.chosen_ = record["chosen"]
    model.classes_ = np.array(record["classes"])
    model.transduction_ = model.label_distributions_ = None
    if model.head_ is not None:
        model.transduction_ = model.classes_[record["transduction"].numpy()]
        model.label_distributions_ = record["label_distributions"].numpy()
    model.unfamiliar_ = record["unfamiliar"].numpy()
    model.accuracy_ = record["accuracy"]
    model.doubts_ = record["doubts"]
    model._familiarity = record["familiarity"] and Familiarity(*record["familiarity"]).to(device)
    model._device = device
    model._n_features_out = record["features"]
    model._shape = record["resized"]
    model.label_sources_ = record["label_sources"]
    model.files_ = record["files"]
    model.skipped_ = record["skipped"]
    model._scale = {kind: Levels(*levels) for kind, levels in record["scale"].items()}
    model._image_shape = record["image_shape"]
    model._reads_as_format_1 = record["reads_as_format_1"]
