"""A hidden record of every click, beside the label file. It keeps each label that a click replaced."""

import json
from datetime import datetime
from pathlib import Path

from hebbkit.base.errors import InputError
from hebbkit.base.files import write_whole


class LabelHistory:
    def __init__(self, label_file: Path) -> None:
        self.path = label_file.with_name(f".{label_file.name}.history.jsonl")

    def _lines(self) -> list[bytes]:
        return self.path.read_bytes().splitlines() if self.path.exists() else []

    def add(self, file: str, old: str | None, new: str | None, checked: bool) -> None:
        time = datetime.now().astimezone().isoformat(timespec="seconds")
        line = json.dumps({"time": time, "file": file, "old": old, "new": new, "checked": checked})
        write_whole(self.path, b"\n".join([*self._lines(), line.encode(), b""]))

    def checked(self) -> dict[str, str]:
        """The label of each image whose last click said that this label is right."""
        try:
            last_clicks = {click["file"]: click for click in map(json.loads, self._lines())}
            return {file: click["new"] for file, click in last_clicks.items() if click["checked"]}
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{self.path} is damaged. Move it away: your labels are not in it.") from error

    def move_to(self, label_file: Path) -> None:
        """Follow a label file that was renamed."""
        other = LabelHistory(label_file)
        write_whole(other.path, b"\n".join([*other._lines(), *self._lines(), b""]))
        self.path.unlink(missing_ok=True)
