"""A folder of someone's own images, labelled by its sub-folders and by a label file."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from hebbkit.base.errors import InputError
from hebbkit.base.progress import Report, silent
from hebbkit.data.images.reading import (
    USUAL,
    Wanted,
    is_clutter,
    is_image,
    list_reasons,
    read_files,
    unreadable,
)
from hebbkit.data.images.scales import Scale
from hebbkit.data.labels import class_names, labelling
from hebbkit.data.labels.labelling import Labelling
from hebbkit.data.labels.layout import Layout, read_layout

LABEL_FILES = ("labels.csv", "labels.tsv", "labels.xlsx", "_classes.csv")  # the last is Roboflow's
SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")

FileLabels = tuple[list[str | None], dict[str, int], list[str]]  # as `labels`, `label_sources` and `notes`


@dataclass(frozen=True)
class Folder:
    files: list[str]  # relative paths
    images: np.ndarray
    labels: list[str | None]
    skipped: dict[str, str]  # the reason for each file that is not used, apart from clutter
    scale: Scale | None = None  # how values of more than 8 bits became bytes
    label_sources: dict[str, int] = field(default_factory=dict)  # how many labels came from where
    notes: list[str] = field(default_factory=list)  # what the user should check
    root: Path | None = None
    label_file: Path | None = None  # the one that was read

    @cached_property
    def classes(self) -> list[str]:
        return sorted({label for label in self.labels if label is not None})

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each image's position among the classes, or -1."""
        number = {None: -1} | {name: n for n, name in enumerate(self.classes)}
        return np.array([number[label] for label in self.labels])


def describe(skipped: dict[str, str]) -> str:
    return f"Skipped {len(skipped)} of the files, all named in skipped_: {list_reasons(skipped)}"


def _walk(path: str, prefix: str, above: set[str]) -> Iterator[str]:
    real = os.path.realpath(path)
    if real in above:
        return
    for entry in list(os.scandir(path)):
        if is_clutter(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
        else:
            yield prefix + entry.name


def list_files(folder: Path) -> list[str]:
    """Relative paths of the files below a folder, without clutter. Links are followed, but not in circles."""
    try:
        return sorted(_walk(str(folder), "", set()))
    except OSError as error:
        raise InputError(f"Cannot read the folder {error.filename} ({error.strerror}).") from error


def check_classes(classes: list, where: str, hint: str = "") -> None:
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labelled images"
        need = "A classifier needs labelled images of two classes or more."
        raise InputError(f"{where} has {found}. {need} {hint}".strip())


def _own_label_file(root: Path, found: list[str]) -> Path | None:
    own = [name for name in found if name.lower() in LABEL_FILES]
    if len(own) > 1:
        raise InputError(f"{root} has both {own[0]} and {own[1]}. Name the one to use, or remove the other.")
    return root / own[0] if own else None


def _under_plain_split(name: str, layout: Layout) -> str:
    top, slash, rest = name.partition("/")
    return layout.splits.get(top, top) + slash + rest


@dataclass(frozen=True)
class _Listing:
    """All that a folder says before any image is opened."""

    root: Path
    images: list[str]
    others: list[str]  # the files that are neither images nor the label file
    layout: Layout
    label_file: Path | None


def _listing(folder: str | os.PathLike, label_file: str | os.PathLike | None) -> _Listing:
    root = Path(folder).expanduser().absolute()
    found = list_files(root)
    names = list(filter(is_image, found))
    if not names:
        hint = f" Its files, such as {found[:3]}, have other formats." if found else " It is empty."
        raise InputError(f"There are no images in {root}.{hint}")
    sheet = Path(label_file).expanduser().absolute() if label_file else _own_label_file(root, found)
    others = [name for name in found if not is_image(name) and root / name != sheet]
    return _Listing(root, names, others, read_layout(names), sheet)


def _unlabelled_hints(layout: Layout) -> list[str]:
    return [f"The images in {name}/ count as unlabelled." for name in sorted(layout.unlabelled)]


def _too_few_hints(listing: _Listing, classes: list[str]) -> list[str]:
    """Signs that more labels were meant. A folder that plainly has none gives no sign."""
    hints = []
    if classes:
        hints.append(f"{listing.label_file or listing.root} has only one class so far, {classes[0]!r}.")
        hints += _unlabelled_hints(listing.layout)
    sheets = [name for name in listing.others if name.lower().endswith(SHEET_SUFFIXES)]
    if sheets and not listing.label_file:
        hints.append(f"{sheets[0]} was not read. If it holds the labels, give it as the label file.")
    return hints


def _check_is_no_wrapper(listing: _Listing, name: str) -> None:
    """An archive often unpacks into a folder of its own, which would pass for the first class."""
    inner = {PurePosixPath(image).parent for image in listing.images}
    if len(inner) > 1 and len(listing.layout.folders) == len(listing.images):
        raise InputError(
            f"{listing.root} has only one class, {name!r}, which holds every image in several sub-folders. "
            "If those are the classes, give the folder that holds them. If not, rename it to unlabelled."
        )


def _labelling(listing: _Listing, for_sweep: bool) -> Labelling:
    root, layout, sheet = listing.root, listing.layout, listing.label_file
    if sheet:
        given = labelling.from_file(root, layout, for_sweep, sheet, listing.images)
    else:
        given = labelling.from_folders(root, layout, for_sweep)
    classes = sorted(set(given.labels.values()))
    if for_sweep:
        check_classes(classes, str(sheet or root), " ".join(_unlabelled_hints(layout) + given.notes))
    if len(classes) == 1 and not sheet:
        _check_is_no_wrapper(listing, classes[0])
    if len(classes) < 2:
        return replace(given, notes=_too_few_hints(listing, classes) + given.notes)
    return given


def _labels_of(files: Sequence[str], given: Labelling) -> FileLabels:
    labels = [given.labels.get(name) for name in files]
    sources = Counter(given.sources[name] for name in files if name in given.sources)
    return labels, dict(sources), given.notes + class_names.doubts(filter(None, labels))


def read_labels(
    root: str | os.PathLike, label_file: str | os.PathLike | None, files: Sequence[str]
) -> FileLabels:
    """What `read_folder` would now say of these relative paths. No image is opened."""
    listing = _listing(root, label_file)
    given = _labelling(listing, for_sweep=False)
    labels, sources, notes = _labels_of(files, given)
    gone = sorted(set(files) - set(listing.images))
    if gone:
        notes.append(
            f"{len(gone)} of the images, such as {gone[0]}, were moved or removed, so they have no label. "
            "Read the folder again to find them."
        )
    others = sorted(given.labels.keys() - set(files))
    if others:
        notes.append(
            f"{len(others)} labelled files, such as {others[0]}, were not in fit, so they are not used."
        )
    return labels, sources, notes


def read_folder(
    folder: str | os.PathLike,
    label_file: str | os.PathLike | None = None,
    report: Report = silent,
    for_sweep: bool = False,
    wanted: Wanted = USUAL,
) -> Folder:
    """`label_file` is by default the folder's own, if it has one.

    A sweep needs two classes or more. For it a damaged image is an error, and the classes can stand in
    splits. The names in `files` then start with train/, val/ or test/, whatever those folders are called.
    """
    listing = _listing(folder, label_file)
    given = _labelling(listing, for_sweep)

    names = listing.images
    images, reasons, scale = read_files([listing.root / name for name in names], report, wanted)
    damaged = {names[n]: reason for n, reason in reasons.items()}
    files = [name for name in names if name not in damaged]
    if damaged and (for_sweep or not files):
        raise unreadable(damaged)
    labels, sources, notes = _labels_of(files, given)
    lost = set(given.labels.values()) - set(labels)
    if lost:
        raise unreadable({name: why for name, why in damaged.items() if given.labels.get(name) in lost})

    return Folder(
        files=[_under_plain_split(name, listing.layout) for name in files] if for_sweep else files,
        images=np.delete(images, list(reasons), 0) if reasons else images,
        labels=labels,
        skipped=damaged | dict.fromkeys(listing.others, "not a supported image format"),
        scale=scale,
        label_sources=sources,
        notes=notes,
        root=listing.root,
        label_file=listing.label_file,
    )
