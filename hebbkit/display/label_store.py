"""Where the labelling widget saves its clicks. docs/labelling.md gives the rules."""

import os
import shutil
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from uuid import uuid4

from hebbkit.base.errors import InputError, StorageError
from hebbkit.data import folders
from hebbkit.data.images.reading import is_image
from hebbkit.data.labels.file_names import Finder
from hebbkit.data.labels.layout import read_layout
from hebbkit.data.labels.sheets import free_name
from hebbkit.display.label_history import LabelHistory
from hebbkit.display.label_sheet import LabelSheet

_COPY_ENDING = "-clicked.csv"
_NEW_HEADING = ["file", "label"]
_COPIED = "copied"  # a copy's column for what the user's own labels said when it was last saved


class Labels(NamedTuple):
    labels: dict[str, str]  # by the image's relative path
    sources: dict[str, int]  # how many came from where


def _can_write(path: Path) -> bool:
    path = path.resolve()
    is_locked = path.exists() and not os.access(path, os.W_OK)
    return os.access(path.parent, os.W_OK) and not is_locked


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _write_over(path: Path, old: bytes | None, new: bytes) -> None:
    """Write whole or not at all, and only over `old`. Permissions and links stay as they are."""
    path = path.resolve()
    partial = path.with_name(f".{uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            file.write(new)
            file.flush()
            os.fsync(file.fileno())
        if _content(path) != old:
            raise InputError(f"another program has just changed {path}. Click again.")
        if old is not None:
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class LabelStore:
    """It keeps no labels in memory, so each call sees what other programs have saved."""

    def __init__(self, root: Path, named: Path | None = None) -> None:
        """`named` is the label file that the user named, in place of the folder's own."""
        self.root = root.expanduser().absolute()
        self._named = named.expanduser().absolute() if named else None
        self._here = Path.cwd()

    @property
    def source(self) -> Path | None:
        """The user's label file, if there is one."""
        own = (path for path in self.root.iterdir() if path.name.lower() in folders.LABEL_FILES)
        return self._named or next(own, None)

    def _images(self) -> list[str]:
        return list(filter(is_image, folders.list_files(self.root)))

    def _labels(self, label_file: Path | None) -> Labels:
        """As `fit(folder, label_file)` reads them."""
        images = self._images()
        labels, sources, _ = folders.read_labels(self.root, label_file, images)
        return Labels({image: label for image, label in zip(images, labels) if label}, sources)

    def _can_edit(self, path: Path) -> bool:
        if not _can_write(path):
            return False
        content = _content(path)
        return content is None or LabelSheet.parse(content, Finder(self._images())) is not None

    def place(self) -> tuple[Path, bool]:
        """The file that takes the clicks, and whether it is a copy. A copy that exists stays in use."""
        own = self.source or self.root / "labels.csv"
        beside = own.with_name(f"{own.stem}{_COPY_ENDING}")
        tag = sha256(os.fsencode(f"{self.root.resolve()}\n{own.resolve()}")).hexdigest()[:6]
        here = self._here / f"{self.root.name}-{tag}{_COPY_ENDING}"
        for copy in (here, beside):
            if copy.exists():
                return copy, True
        if self._can_edit(own):
            return own, False
        return (beside if _can_write(beside) else here), True

    def _sheet(self, path: Path, content: bytes | None, is_copy: bool) -> LabelSheet:
        if content is None:
            sheet = LabelSheet.empty([*_NEW_HEADING, _COPIED] if is_copy else _NEW_HEADING)
        else:
            parsed = LabelSheet.parse(content, Finder(self._images()))
            if parsed is None or (is_copy and _COPIED not in parsed.heading):
                raise InputError(f"{path} must keep its headings, and be saved as CSV UTF-8.")
            sheet = parsed
        if is_copy:
            self._catch_up(sheet)
        return sheet

    def _catch_up(self, copy: LabelSheet) -> None:
        """Take over each label that the user has changed since the copy was last saved."""
        theirs = self._labels(self._named).labels
        copied = copy.heading.index(_COPIED)
        for file in self._images():
            label = theirs.get(file, "")
            if not copy.holds(file, copied, label):
                copy.put(file, copy.labels, label)
                copy.put(file, copied, label)

    def _read_back(self, sheet: LabelSheet, path: Path) -> Labels:
        """What the folder's labels would be if the sheet were saved as `path`."""
        with TemporaryDirectory() as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(sheet.content())
            try:
                return self._labels(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), str(path))) from None

    def read(self) -> Labels:
        """The labels as they are on the disk now. Nothing is written."""
        path, is_copy = self.place()
        if is_copy and path.exists():
            return self._read_back(self._sheet(path, path.read_bytes(), is_copy), path)
        return self._labels(self._named)

    def relabelled(self, folder: folders.Folder) -> folders.Folder:
        """The same images, with the labels that they have now."""
        now = self.read()
        labels = [now.labels.get(file) for file in folder.files]
        skipped = {file: why for file, why in folder.skipped.items() if not file.endswith(_COPY_ENDING)}
        return replace(folder, labels=labels, label_sources=now.sources, skipped=skipped)

    def checked(self) -> dict[str, str]:
        return LabelHistory(self.place()[0]).checked()

    def save(self, file: str, label: str | None, checked: bool = False) -> str | None:
        """Give one image a label, or none, and return its old one. No other label may change."""
        path, is_copy = self.place()
        content = _content(path)
        before = self.read().labels
        sheet = self._sheet(path, content, is_copy)
        try:
            _name_the_sub_folders(sheet, read_layout(self._images()).folders, before, but=file)
            sheet.put(file, sheet.labels, label or "")
            _check(before, self._read_back(sheet, path).labels, file, label)
            LabelHistory(path).add(file, before.get(file), label, checked)
            _write_over(path, content, sheet.content())
        except UnicodeEncodeError as error:
            raise InputError(f"{error.object[error.start]!r} cannot stand in a label file.") from error
        except OSError as error:
            raise StorageError(f"cannot write {path} ({error.strerror}). Is it open elsewhere?") from error
        return before.get(file)

    def can_adopt(self) -> bool:
        """Whether the copy could take the place of the folder's own label file."""
        path, is_copy = self.place()
        return is_copy and path.exists() and path.parent == self.root and not self._named

    def adopt(self) -> None:
        """Make the copy the folder's labels.csv. The user's file gets "-original" in its name."""
        copy, is_copy = self.place()
        content = copy.read_bytes()
        _write_over(copy, content, self._sheet(copy, content, is_copy).content())
        source = self.source
        if source:
            source.rename(free_name(source.with_stem(f"{source.stem}-original")))
        own = copy.rename(self.root / "labels.csv")
        LabelHistory(copy).move_to(own)


def _name_the_sub_folders(
    sheet: LabelSheet, sub_folders: dict[str, str], labels: dict[str, str], but: str
) -> None:
    """Beside a label file, sub-folders may stop counting as classes unless it uses their names."""
    one_of_each: dict[str, str] = {}
    for file, sub_folder in sub_folders.items():
        if labels.get(file) == sub_folder and file != but:
            one_of_each.setdefault(sub_folder, file)
    for label, file in one_of_each.items():
        if not sheet.get(file, sheet.labels):
            sheet.put(file, sheet.labels, label)


def _check(before: dict[str, str], after: dict[str, str], file: str, label: str | None) -> None:
    result = after.get(file)
    if result != label:
        if label is None:
            raise InputError(f"{file} is {result!r} by its sub-folder. Move it to unlabelled/ instead.")
        meaning = repr(result) if result else "no label"
        raise InputError(f"a label file would read {label!r} as {meaning}. Choose another name.")
    for other in sorted({*before, *after} - {file}):
        if before.get(other) != after.get(other):
            raise InputError(
                f"the label of {other} would change too, from {before.get(other)!r} to {after.get(other)!r}. "
                "If its sub-folder is not a class, move that folder into unlabelled/."
            )
