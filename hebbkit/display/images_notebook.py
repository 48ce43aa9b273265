"""What the your_images notebook reads and writes."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from PIL import Image

from hebbkit.base import parsing, paths
from hebbkit.base.errors import InputError
from hebbkit.base.progress import Progress
from hebbkit.data import sources
from hebbkit.data.folders import Folder, read_folder
from hebbkit.data.labels.sheets import free_name
from hebbkit.display.label_store import LabelStore
from hebbkit.display.labelling_session import LabellingSession
from hebbkit.display.report import say
from hebbkit.own_images.classifier import HebbianClassifier

_FOR_THE_MODEL = ["method", "size", "mirror", "colour", "device"]
_PATHS = ["images", "labels", "predictions", "save_model"]
_MOST_FOLDS = 100
_LARGEST_SEED = 2**32 - 1
_DEMO_IMAGES = 600
_DEMO_LABELS_PER_CLASS = 3


def _demo() -> Path:
    """A temporary folder, laid out as a user's would be."""
    say("> **This is a demo**, on 600 of scikit-learn's digits with 30 labels. Set `images` to use your own.")
    root = Path(mkdtemp(), "digits")
    seen: Counter[str] = Counter()
    for n, (image, digit) in enumerate(sources.digits()[0][:_DEMO_IMAGES]):
        seen[digit] += 1
        sub_folder = root / (digit if seen[digit] <= _DEMO_LABELS_PER_CLASS else "unlabelled")
        sub_folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(sub_folder / f"{n}.png")
    return root


class ImagesNotebook:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        """Take the parameters from the notebook's `globals()`, and check them before any work."""
        known = [*_PATHS, *_FOR_THE_MODEL, "folds", "backprop", "seed"]
        parsing.check_notebook(namespace, known)
        self.images = paths.path("images", namespace["images"])
        self.labels = paths.path("labels", namespace["labels"])
        self.model_file = paths.path("save_model", namespace["save_model"])
        default_place = Path() if self.images else Path(mkdtemp())  # the demo leaves nothing here
        self.predictions = paths.path("predictions", namespace["predictions"]) or default_place
        if self.predictions.is_dir():
            self.predictions /= "predictions.csv"
        if self.labels and not self.images:
            raise InputError("labels is set, but images is not. Set it to the folder of the images.")
        self.folds = parsing.whole("folds", namespace["folds"], 2, _MOST_FOLDS)
        self.backprop = parsing.flag("backprop", namespace["backprop"])
        seed = parsing.whole("seed", namespace["seed"], 0, _LARGEST_SEED)
        parameters = {name: namespace[name] for name in _FOR_THE_MODEL}
        self.model = HebbianClassifier(random_state=seed, **parameters)
        self.model.checked_parameters()

    def read(self) -> Folder:
        """The images, with the labels that the user gave or has clicked."""
        root = self.images or _demo()
        with closing(Progress(1, delay=1)) as progress, progress.task("reading images", 1) as report:
            folder = read_folder(root, self.labels, report, wanted=self.model.wanted())
        self._store = LabelStore(root, self.labels)
        return self._store.relabelled(folder)

    def labelling(self, model: HebbianClassifier, folder: Folder) -> LabellingSession:
        """A session for the widget. The model has been fitted on this folder."""
        return LabellingSession(model, folder, self._store)

    def save_model(self, model: HebbianClassifier) -> None:
        if not self.model_file:
            return
        if len(model.classes_) < 2:
            say("The classifier was not saved. Label images of two classes, and run this cell again.")
            return
        path = free_name(self.model_file)
        model.save(path)
        print("The classifier is in", path)
