"""Finding the table in a label file: its delimiter, its heading and its column of file names."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from hebbkit.base.errors import InputError
from hebbkit.data.images.reading import is_image
from hebbkit.data.labels import sheets
from hebbkit.data.labels.class_names import words
from hebbkit.data.labels.file_names import Finder
from hebbkit.data.labels.sheets import Rows

LABEL_HEADINGS = ("label", "labels", "class", "classname", "category", "target", "choice")
COUNTER_HEADINGS = ("", "index", "idx", "row", "unnamed0", "n", "no", "nr")
_FILE_WORDS = ("file", "image", "img", "path", "name", "photo", "picture")
_ROWS_TO_JUDGE_BY = 1000


def cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def plain_heading(text: str) -> str:
    return words(text).replace(" ", "")


class Heading(IntEnum):
    """What a column's heading says that it holds, from the least like file names to the most."""

    LABELS = -2
    ROW_NUMBERS = -1
    UNKNOWN = 0
    IDS = 1
    FILES = 2


class Evidence(NamedTuple):
    """That a column holds the file names, strongest first. Labels and row numbers can match 1.png too."""

    with_suffix: int
    heading: Heading
    found: int
    not_a_counter: bool
    regular_rows: int

    @property
    def is_clear(self) -> bool:
        return self.with_suffix > 0 or self.heading > Heading.UNKNOWN


@dataclass(frozen=True)
class Table:
    heading: list[str]  # empty if there is none
    rows: Rows
    files: int  # the column of file names

    def column(self, number: int) -> list[str]:
        return [cell(row, number) for row in self.rows]

    def headed(self, *names: str) -> list[int]:
        return [n for n, text in enumerate(self.heading) if n != self.files and plain_heading(text) in names]

    def counts_rows(self, number: int) -> bool:
        """Whether the column is 0, 1, 2, ... or 1, 2, 3, ..."""
        counter = [str(n) for n in range(len(self.rows) + 1)]
        return self.column(number) in (counter[:-1], counter[1:])


def _is_title(row: list[str]) -> bool:
    return not any(row[1:])


def _heads_labels(row: list[str]) -> bool:
    return any(plain_heading(text) in LABEL_HEADINGS for text in row)


def _first_file(rows: Rows, column: int, finder: Finder) -> int | None:
    for n, row in enumerate(rows):
        text = cell(row, column)
        if len(row) < 2:
            continue
        is_heading = _heads_labels(row) or text.lower() in _FILE_WORDS  # even if there is an image.png
        if is_image(text) or (finder.find(text) and not is_heading):
            return n
    return None


def _heading_row(rows: Rows, files: int, first_file: int) -> int | None:
    """The nearest row above the first file that has a word for labels, or else that is unlike the data."""
    above = [n for n in reversed(range(first_file)) if not _is_title(rows[n])]
    for n in above:
        if _heads_labels(rows[n]):
            return n
    above.sort(key=lambda n: not cell(rows[n], files))  # a row of units leaves the file column empty
    data = {(column, text) for row in rows[first_file:] for column, text in enumerate(row) if text}
    for n in above:
        if data.isdisjoint(enumerate(rows[n])) and not cell(rows[n], files).isdigit():
            return n
    return None


def _table(rows: Rows, files: int, first_file: int) -> Table:
    top = _heading_row(rows[:_ROWS_TO_JUDGE_BY], files, first_file)
    if top is None:
        above = [row for row in rows[:first_file] if not _is_title(row)]
        return Table([], above + rows[first_file:], files)
    above = [row for row in rows[top + 1 : first_file] if cell(row, files)]
    below = [row for row in rows[first_file:] if row != rows[top]]
    return _aligned(Table(rows[top], above + below, files))


def _heading(table: Table) -> Heading:
    if not table.heading:
        return Heading.UNKNOWN
    text = plain_heading(cell(table.heading, table.files))
    if text in LABEL_HEADINGS:
        return Heading.LABELS
    if text in COUNTER_HEADINGS:
        return Heading.ROW_NUMBERS
    if any(word in text for word in _FILE_WORDS):
        return Heading.FILES
    if text == "id":
        return Heading.IDS
    return Heading.UNKNOWN


def _aligned(table: Table) -> Table:
    """R writes no heading above its row numbers, so the others stand one column too far left."""
    shifted = replace(table, heading=["", *table.heading])
    fits = all(len(row) == len(shifted.heading) and row[0].isdigit() for row in table.rows)
    if fits and _heading(shifted) > max(_heading(table), Heading.UNKNOWN):
        return shifted
    return table


def _evidence(table: Table, finder: Finder) -> Evidence:
    cells = set(table.column(table.files))
    widths = Counter(len(row) for row in table.rows)
    width = len(table.heading) or widths.most_common(1)[0][0]
    is_counter = width > 2 and table.files == 0 and table.counts_rows(0)
    found = [text for text in cells if finder.find(text)]
    with_suffix = [text for text in cells if is_image(text)]
    return Evidence(len(with_suffix), _heading(table), len(found), not is_counter, widths[width])


def _without_column_numbers(rows: Rows) -> Rows:
    """pandas heads unnamed columns 0 and 1, which would give 0.png the label 1."""
    if len(rows) > 1 and rows[0] in (["0", "1"], ["", "0", "1"]) and any(map(is_image, rows[1])):
        return rows[1:]
    return rows


def _best(readings: Iterable[Rows], finder: Finder) -> tuple[Evidence, Table] | None:
    """Of all columns in all readings of a file, the one most likely to hold the file names."""
    best = None
    for rows in map(_without_column_numbers, readings):
        sample = rows[:_ROWS_TO_JUDGE_BY]
        for column in range(max(map(len, sample), default=0)):
            first_file = _first_file(sample, column, finder)
            if first_file is None:
                continue
            evidence = _evidence(_table(sample, column, first_file), finder)
            if best is None or evidence > best[0]:
                best = evidence, _table(rows, column, first_file)
    return best


def _in_workbook(content: bytes, finder: Finder) -> tuple[Evidence, Table] | None:
    found = [_best([rows], finder) for rows in sheets.worksheets(content)]
    tables = [table for table in found if table]
    clear = [(evidence, table) for evidence, table in tables if evidence.is_clear]
    candidates = clear or tables
    if len(candidates) > 1:
        raise InputError("several worksheets name images. Keep one, or save the right one as CSV.")
    return candidates[0] if candidates else None


def _is_only_a_heading(content: bytes) -> bool:
    """Whether a file names its column of labels, and has no rows yet."""
    if sheets.is_workbook(content):
        readings = [[row for rows in sheets.worksheets(content) for row in rows]]
    else:
        readings = list(sheets.split_at_delimiters(sheets.decode(content)))
    for rows in readings:
        filled = [row for row in rows if any(row)]
        if len(filled) == 1 and _heads_labels(filled[0]):
            return True
    return False


def find_table(content: bytes, finder: Finder, may_be_empty: bool = False) -> Table:
    if sheets.is_workbook(content):
        best = _in_workbook(content, finder)
    else:
        text = sheets.decode(content)
        best = _best(sheets.split_at_delimiters(text), finder) or _best(sheets.split_at_spaces(text), finder)
    if best is None and may_be_empty and _is_only_a_heading(content):
        return Table([], [], 0)
    if best is None:
        raise InputError("there must be a column of the folder's file names and a column of labels.")
    return best[1]
