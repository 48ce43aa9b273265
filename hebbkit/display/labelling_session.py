"""The state behind the labelling widget: it keeps the model in step with the labels on the disk."""

from threading import RLock

import numpy as np

from hebbkit.base.errors import InputError
from hebbkit.data.folders import Folder
from hebbkit.data.labels import class_names
from hebbkit.display.label_store import LabelStore
from hebbkit.own_images.classifier import HebbianClassifier


class LabellingSession:
    """An image is named by its position in the folder's `files`."""

    def __init__(self, model: HebbianClassifier, folder: Folder, store: LabelStore) -> None:
        self.model = model
        self.folder = folder
        self.store = store
        self.lock = RLock()  # JupyterLab handles clicks in one thread while it runs cells in another
        self._added: set[str] = set()  # classes stay on offer even when no image has them
        self._checked: dict[str, str] = {}
        self._learned: list[str | None] | None = None  # the labels that the model last had from here
        self._undo: list[tuple[int, str | None]] = []

    def refresh(self) -> Folder:
        """Read the labels again, and have the model learn from them if they have changed."""
        with self.lock:
            now = self.store.relabelled(self.folder)
            if now.labels != self._learned:
                self.model.relabel(now.labels)
                self._learned = now.labels
            self.folder = now
            self._checked = self.store.checked()
            return self.folder

    @property
    def classes(self) -> list[str]:
        by_key = {class_names.key(name): name for name in (*self._added, *self.folder.classes)}
        return sorted(by_key.values(), key=lambda name: (name.casefold(), name))

    @property
    def can_guess(self) -> bool:
        return len(self.folder.classes) > 1

    def add_class(self, typed: str) -> None:
        name = class_names.tidy(typed)
        if not name:
            raise InputError("a class needs a name.")
        for known in self.classes:
            if class_names.key(known) == class_names.key(name):
                raise InputError(f"the class {known!r} is already there.")
        if class_names.placeholders([name, *self.classes], self.classes):
            raise InputError(f"a label file reads {name!r} as no label. Choose another name.")
        self._added.add(name)

    def likeliest(self, image: int) -> list[str]:
        """The classes that the model knows, from its best guess down."""
        if self.model.label_distributions_ is None:
            return []
        order = np.argsort(-self.model.label_distributions_[image], kind="stable")
        return self.model.classes_[order].tolist()

    def doubts(self) -> dict[int, str]:
        """The class that seems right, for each label that looks wrong and that the user has not checked."""
        doubts = self.model.doubts_.items()
        return {int(image): str(name) for image, name in doubts if not self.is_checked(image)}

    def is_checked(self, image: int) -> bool:
        label = self.folder.labels[image]
        return label is not None and self._checked.get(self.folder.files[image]) == label

    def labelled(self) -> list[int]:
        """The labelled images, class by class."""
        pairs = [(label, image) for image, label in enumerate(self.folder.labels) if label is not None]
        return [image for _, image in sorted(pairs)]

    def label(self, image: int, name: str | None, checked: bool = False) -> None:
        """Save a label, or take one back. Call `refresh` afterwards."""
        old = self.store.save(self.folder.files[image], name, checked)
        self._undo.append((image, old))
        self._added.update(self.folder.classes)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def undo(self) -> int:
        """Restore the label that the last click replaced, and return its image."""
        image, old = self._undo[-1]
        self.store.save(self.folder.files[image], old)
        self._undo.pop()
        return image
