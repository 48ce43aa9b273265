"""A CSV label file whose cells can be changed. Every other row keeps its bytes."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass

from hebbkit.data.labels.columns import LABEL_HEADINGS, Table, cell, find_table
from hebbkit.data.labels.file_names import Finder
from hebbkit.data.labels.sheets import not_a_formula

_DELIMITERS = ",;\t|"


@dataclass
class _Row:
    cells: list[str]
    text: str  # as it stands in the file, with its line break


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield _Row(cells, "".join(lines[start : reader.line_num]))
        start = reader.line_num


def _delimiter(text: str, heading: list[str]) -> str | None:
    """The one that makes the first row into this heading."""
    for delimiter in _DELIMITERS:
        first = next(_rows(text, delimiter))
        if [name.strip() for name in first.cells] == heading:
            return delimiter
    return None


class LabelSheet:
    def __init__(self, content: bytes, delimiter: str, files: int, labels: int, finder: Finder) -> None:
        """`files` and `labels` are the numbers of those columns."""
        self._encoding = "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"
        self._line_break = "\r\n" if b"\r\n" in content else "\n"
        self._delimiter = delimiter
        self._files = files
        self.labels = labels
        self._rows = list(_rows(content.decode(self._encoding), delimiter))
        self._rows_of: dict[str, list[_Row]] = {}
        for row in self._rows[1:]:
            written = cell(row.cells, files)
            found = finder.find(written) or finder.find(written.strip())
            if len(found) == 1:
                self._rows_of.setdefault(found[0], []).append(row)

    @classmethod
    def empty(cls, heading: list[str]) -> "LabelSheet":
        """The names are in its first column, and the labels in its second."""
        content = f"{','.join(heading)}\r\n".encode("utf-8-sig")  # Excel needs that mark to read UTF-8
        return cls(content, ",", 0, 1, Finder([]))

    @classmethod
    def parse(cls, content: bytes, finder: Finder) -> "LabelSheet | None":
        """None unless it is UTF-8 text whose first row heads one column of labels."""
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return None
        table = find_table(content, finder)
        delimiter = _delimiter(text, table.heading)
        labels = _label_column(table)
        if delimiter is None or labels is None:
            return None
        return cls(content, delimiter, table.files, labels, finder)

    @property
    def heading(self) -> list[str]:
        return self._rows[0].cells

    def get(self, file: str, column: int) -> str:
        rows = self._rows_of.get(file)
        return cell(rows[0].cells, column) if rows else ""

    def holds(self, file: str, column: int, text: str) -> bool:
        return self.get(file, column) == not_a_formula(text)

    def put(self, file: str, column: int, text: str) -> None:
        """Write in each row that names the file, or else in a new one."""
        if file not in self._rows_of:
            self._add_row(file)
        for row in self._rows_of[file]:
            self._write(row, column, text)

    def _add_row(self, file: str) -> None:
        last = self._rows[-1]
        if not last.text.endswith(("\n", "\r")):
            last.text += self._line_break
        row = _Row([""] * len(self.heading), "")
        is_plain = file == not_a_formula(file.strip())
        self._write(row, self._files, file if is_plain else f"./{file}")
        self._rows.append(row)
        self._rows_of[file] = [row]

    def _write(self, row: _Row, column: int, text: str) -> None:
        row.cells += [""] * (column + 1 - len(row.cells))
        row.cells[column] = not_a_formula(text)
        line = io.StringIO()
        # Text is quoted so that a spreadsheet cannot split it at another delimiter, and find a formula.
        writer = csv.writer(
            line, delimiter=self._delimiter, lineterminator=self._line_break, quoting=csv.QUOTE_NOTNULL
        )
        writer.writerow(text or None for text in row.cells)
        row.text = line.getvalue()

    def content(self) -> bytes:
        return "".join(row.text for row in self._rows).encode(self._encoding)


def _label_column(table: Table) -> int | None:
    if table.headed("originalguess"):  # a file of predictions has labels in two columns
        return None
    columns = table.headed("label") or table.headed(*LABEL_HEADINGS)
    return columns[0] if len(columns) == 1 else None
