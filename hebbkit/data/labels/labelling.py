"""Adding up the labels from sub-folders and from a label file."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from hebbkit.base.errors import InputError
from hebbkit.data.images.reading import MOST_NAMED
from hebbkit.data.labels import class_names
from hebbkit.data.labels.file_names import parts_of
from hebbkit.data.labels.label_files import LabelFile, read_label_file
from hebbkit.data.labels.layout import Layout, is_container

FROM_FOLDERS = "sub-folders"


@dataclass(frozen=True)
class Labelling:
    labels: dict[str, str]  # by the image's relative path
    sources: dict[str, str]  # where each of those labels came from
    notes: list[str]


def _spelt_alike(labels: dict[str, str], classes: Collection[str] = ()) -> dict[str, str]:
    usual = class_names.usual_spellings(labels.values(), classes)
    return {name: usual[label] for name, label in labels.items()}


def _check_splits(root: Path, layout: Layout, for_sweep: bool) -> None:
    """Learning from a test set would spoil it, so only a sweep, which holds it out, takes splits."""
    if not layout.splits:
        return
    has_both = {"train", "test"} <= set(layout.splits.values())
    only_splits = all(name.split("/")[0] in layout.splits for name in layout.folders)
    if not (for_sweep and has_both and only_splits):
        raise InputError(
            f"{sorted(layout.splits)} in {root} look like splits, not classes. Give one of them."
        )


def from_folders(root: Path, layout: Layout, for_sweep: bool) -> Labelling:
    _check_splits(root, layout, for_sweep)
    if layout.loose and (layout.folders or for_sweep):
        raise InputError(
            f"{len(layout.loose)} images in {root}, such as {layout.loose[0]}, are in no class's sub-folder. "
            "Move each to one or to unlabelled/, or give a CSV file of names and labels."
        )
    labels = _spelt_alike(layout.folders)
    return Labelling(labels, dict.fromkeys(labels, FROM_FOLDERS), [])


def _class_folders(layout: Layout, file: LabelFile) -> set[str]:
    """Sub-folders beside a label file can be batches or dates, so it takes a sign to make them classes."""
    classes = {class_names.key(label) for label in (*file.labels.values(), *file.missing.values())}
    every = set(layout.folders.values())
    named = {folder for folder in every if class_names.key(folder) in classes}
    folders = named | {folder for folder in every if not is_container(folder)}
    if named:
        return folders
    if len(folders) > 1 and (layout.unlabelled or len(classes) < 2):
        return folders
    return set()


def _check_missing(sheet: Path, missing: dict[str, str], names: list[str], by_folder: dict[str, str]) -> None:
    """An image that has moved takes its new folder's class, unless the file chose another for it."""
    classes_now = defaultdict(set)
    for name in names:
        classes_now[parts_of(name)[-1]].add(by_folder.get(name))
    gone = []
    for cell, label in missing.items():
        *old_folders, file = parts_of(cell) or ("",)
        now = classes_now[file]
        repeats_old_folder = class_names.key(label) in map(class_names.key, old_folders)
        if label in now or (now and by_folder and repeats_old_folder):
            continue
        if any(now):
            raise InputError(
                f"In {sheet}, {cell} is labelled {label!r}, but that file is gone, and one of its name is in "
                f"{min(filter(None, now))!r}. Correct the row, or delete it."
            )
        gone.append(cell)
    if gone:
        raise InputError(
            f"In {sheet}, {len(gone)} of the labelled files are missing from the folder, or are not images: "
            f"{gone[:MOST_NAMED]}. If their letters look wrong, save the file as CSV UTF-8."
        )


def _question_folders(layout: Layout, by_folder: dict[str, str], file: LabelFile) -> list[str]:
    """A folder in which the file finds several other classes is a class with mistakes, or no class at all."""
    given = defaultdict(list)
    for name in by_folder.keys() & file.labels.keys():
        given[by_folder[name]].append(file.labels[name])
    in_use = {folder for name, folder in by_folder.items() if name not in file.labels}
    never_named = in_use - set(file.labels.values())
    mixed = sorted(folder for folder in never_named if len(set(given[folder])) > 1)
    if not mixed:
        return []
    doubt = (
        f"The label file finds several other classes in {mixed}, so these sub-folders may not be classes. "
        "Move each into unlabelled/ if it is not, or label one of its images with its name if it is."
    )
    holds_most_labels = sum(len(given[folder]) for folder in mixed) > len(file.labels) / 2
    if holds_most_labels and not layout.unlabelled:
        raise InputError(doubt)
    return [f"{doubt} They were read as classes."]


def _source(name: str, sheet: Path, file: LabelFile, by_folder: dict[str, str]) -> str:
    if name in file.corrected:
        return f"{sheet.name}, as a corrected prediction"
    if name not in by_folder:
        return sheet.name
    if file.labels.get(name, by_folder[name]) == by_folder[name]:
        return FROM_FOLDERS
    return f"{sheet.name}, overruling a sub-folder"


def from_file(root: Path, layout: Layout, for_sweep: bool, sheet: Path, names: list[str]) -> Labelling:
    """The file's labels, and those of the sub-folders where the file gives none."""
    file = read_label_file(sheet, names, set(layout.folders.values()), may_be_empty=not for_sweep)
    classes = _class_folders(layout, file)
    by_folder = _spelt_alike({name: folder for name, folder in layout.folders.items() if folder in classes})
    file.labels = _spelt_alike(file.labels, set(by_folder.values()))
    _check_missing(sheet, file.missing, names, by_folder)
    if by_folder.keys() - file.labels.keys():
        _check_splits(root, layout, for_sweep)
    notes = file.notes + _question_folders(layout, by_folder, file)
    unused = {folder for name, folder in layout.folders.items() if name not in file.labels}
    if not classes and len({folder for folder in unused if not is_container(folder)}) > 1:
        notes.append(
            f"The sub-folders are not read as classes, as {sheet.name} uses none of their names as a label. "
            "If they are classes, add a row that labels one image with the name of its sub-folder."
        )
    labels = by_folder | file.labels
    return Labelling(labels, {name: _source(name, sheet, file, by_folder) for name in labels}, notes)
