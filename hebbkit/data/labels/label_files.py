"""The labels that a label file gives."""

import csv
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from hebbkit.base.errors import InputError
from hebbkit.data.labels import class_names, ticks
from hebbkit.data.labels.class_names import key, tidy
from hebbkit.data.labels.columns import COUNTER_HEADINGS, LABEL_HEADINGS, Table, find_table
from hebbkit.data.labels.file_names import Finder


@dataclass
class LabelFile:
    labels: dict[str, str] = field(default_factory=dict)  # by the image's relative path
    corrected: set[str] = field(default_factory=set)  # the images whose prediction was corrected
    missing: dict[str, str] = field(default_factory=dict)  # the labels of names that match no image
    notes: list[str] = field(default_factory=list)


def _numbers_rows(table: Table, column: int) -> bool:
    is_counter = column in table.headed(*COUNTER_HEADINGS) or table.counts_rows(column)
    return column < table.files and is_counter


def _label_columns(table: Table) -> list[int]:
    """The columns that could hold labels."""
    filled = sorted({n for row in table.rows for n, text in enumerate(row) if text} - {table.files})
    if table.heading and filled and filled[-1] >= len(table.heading):
        raise InputError(
            "a row has more cells than the heading. Put quotation marks around text with a comma or a space."
        )
    named = table.headed("label") or table.headed(*LABEL_HEADINGS)
    if named:
        return [n for n in named if n in filled]
    if table.headed("predicted"):
        filled = [n for n in filled if n not in table.headed("unfamiliar")]
    row_numbers = [n for n in filled[:-1] if _numbers_rows(table, n)]
    return [n for n in filled if n not in row_numbers]


def _given(table: Table) -> tuple[list[str], list[str]]:
    """Each row's label as it is written, and notes on the choice of columns."""
    columns = _label_columns(table)
    if not columns:
        return [""] * len(table.rows), []
    if len(columns) == 1:
        return table.column(columns[0]), []
    classes = ticks.class_columns(table, columns)
    if not classes:
        raise InputError(
            f"{len(columns)} columns could hold the labels. Head only the right one 'label'. "
            "If there is a column for each class, keep only those, with a 0 or a 1 in each cell."
        )
    labels = [ticks.ticked_class(table, classes, row) for row in table.rows]
    if classes == columns:
        return labels, []
    used = [table.heading[n] for n in classes]
    unused = [table.heading[n] for n in columns if n not in classes]
    note = (
        f"The columns {used} were read as the classes, and {unused} were not used. "
        "If one of those holds the labels, head it 'label'."
    )
    return labels, [note]


def _corrections(table: Table) -> dict[int, tuple[str, str]]:
    """The model's guess and the user's correction, for each row of a predictions file that has one."""
    predicted = table.headed("predicted")
    original = table.headed("originalguess")
    if not (predicted and original):
        return {}
    pairs = zip(map(tidy, table.column(original[0])), map(tidy, table.column(predicted[0])))
    return {n: (old, new) for n, (old, new) in enumerate(pairs) if old and new and key(old) != key(new)}


def _notes_on_predictions(table: Table) -> list[str]:
    if not table.headed("predicted") or table.headed("originalguess"):
        return []
    if table.headed(*LABEL_HEADINGS):
        return [
            "The column 'predicted' was not used: without 'original_guess', corrections cannot be told from "
            "guesses. Put any corrections in the column 'label'."
        ]
    return ["Every row of the column 'predicted' was taken as a label, although some may be guesses."]


def _check(name: str, label: str) -> None:
    if "\n" in label or "\r" in label:
        raise InputError(f"the label of {name} runs over several lines. Close its quotation marks.")
    if label.startswith(('{"choices"', '[{"')):
        raise InputError(f"{name} has several labels or marked regions. Give each image one class.")


def _spellings(labels: list[str], folders: Collection[str]) -> dict[str, str]:
    """The class of each label that is not a placeholder."""
    blanks = class_names.placeholders(labels, folders) | {""}
    usual = class_names.usual_spellings([label for label in labels if label not in blanks], folders)
    classes = {key(name) for name in usual}
    if "-1" in map(key, blanks) and (classes == {"1"} or "-2" in classes):
        raise InputError("-1 could be a class or mean no label. Rename the class, or leave the cell empty.")
    if all(map(class_names.is_whole_number, usual)):  # pandas saves 1 as 1.0 in a column with gaps
        return {label: name if name in folders else key(name) for label, name in usual.items()}
    return usual


def _read(table: Table, finder: Finder, folders: Collection[str]) -> LabelFile:
    names = table.column(table.files)
    written, notes = _given(table)
    for name, label in zip(names, written):
        _check(name, label)
    labels = [tidy(label) for label in written]
    corrections = _corrections(table)
    for n, (guess, correction) in corrections.items():
        is_blank = not labels[n] or class_names.placeholders([labels[n]], folders)
        if not is_blank and key(labels[n]) not in (key(guess), key(correction)):
            raise InputError(
                f"{names[n]} is labelled {labels[n]!r} but corrected to {correction!r}. Keep one."
            )
        labels[n] = correction
    usual = _spellings(labels, folders)
    blanks = set(labels) - {"", *usual}
    notes += _notes_on_predictions(table)
    notes += class_names.describe_placeholders(blanks)
    result = LabelFile(notes=notes)
    for n, name in enumerate(names):
        if labels[n] not in usual:
            continue
        label = usual[labels[n]]
        found = finder.find(name)
        if not name:
            raise InputError(f"a row has the label {label!r} but no file name.")
        if len(found) > 1:
            raise InputError(f"{name} could be {found[0]} or {found[1]}. Give its whole path and suffix.")
        if not found:
            result.missing[name] = label
        elif result.labels.setdefault(found[0], label) != label:
            raise InputError(f"{name} is labelled both {result.labels[found[0]]!r} and {label!r}. Keep one.")
        elif n in corrections:
            result.corrected.add(found[0])
    if not usual:
        result.notes.append("No row of the label file has a label.")
    return result


def read_label_file(
    path: Path, names: list[str], folders: Collection[str] = (), may_be_empty: bool = False
) -> LabelFile:
    """What the file says of the images `names`. A label is spelt like the one of `folders` that it means."""
    finder = Finder(names)
    try:
        return _read(find_table(path.read_bytes(), finder, may_be_empty), finder, folders)
    except InputError as error:
        raise InputError(f"In {path}, {error}") from None
    except (OSError, UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read the labels in {path} ({error}). It should be CSV UTF-8.") from error
