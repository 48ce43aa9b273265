"""The `runs/` folder. A file there is either whole or absent, whatever stops a sweep."""

import errno
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from filelock import FileLock

from hebbkit.base.errors import DamagedError, InputError, StorageError, unknown
from hebbkit.base.files import Record, pack, read_record, write_whole
from hebbkit.base.project import find_runs
from hebbkit.data.datasets import Dataset, Examples

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_LONGEST_METHOD = 40  # characters of a method's name that enter a file's
_TAG_LENGTH = 12
_BLOCK_BYTES = 2**24


def _tag(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:_TAG_LENGTH]


class Key(NamedTuple):
    """Names a result, or without `layer` a backbone. Only a backbone trained on labels has a regime."""

    dataset: str
    method: str
    regime: float | None
    layer: int | None
    seed: int
    protocol: str

    @property
    def stem(self) -> str:
        method = re.sub(r"[^a-z0-9_]+", "_", self.method)[:_LONGEST_METHOD]
        parts = [method]
        if self.regime:
            parts.append(f"r{self.regime}")
        if self.layer:
            parts.append(f"L{self.layer}")
        tag = "paper"
        if self.protocol != "paper" or method != self.method:
            tag = _tag(f"{self.method}\n{self.protocol}")
        return "-".join([*parts, f"s{self.seed}", tag])


COLUMNS = [*Key._fields, "top1", "top5"]


def _read(path: Path, required: list[str]) -> Record:
    remedy = "Delete it to compute it again."
    return read_record(path, required, FORMAT, "is damaged", remedy, is_json=path.suffix == ".json")


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))


def _stamp(path: Path) -> str:
    """Changes whenever a file is replaced."""
    status = path.stat()
    return f"{status.st_ino}-{status.st_mtime_ns}"


def _to_record(data: Dataset) -> Record:
    return {
        "classes": data.classes,
        "train": list(data.train),
        "test": list(data.test),
        "unlabelled": data.unlabelled,
        "groups": data.groups,
    }


def _from_record(name: str, record: Record) -> Dataset:
    train = Examples(*record["train"])
    test = Examples(*record["test"])
    return Dataset(name, record["classes"], train, test, record.get("unlabelled"), record.get("groups"))


class Store:
    def __init__(self, runs_dir: str | Path | None = None) -> None:
        self.root = Path(runs_dir or find_runs()).expanduser().absolute()
        self.outdated: dict[str, str] = {}  # the files that `recompute` replaces, and their stamps

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def holds(self, path: Path) -> bool:
        """Whether a file is there, and is not waiting to be computed again."""
        return path.exists() and self.outdated.get(self._name(path)) != _stamp(path)

    def _checkpoints(self, dataset: str) -> Path:
        return self.root / dataset / "checkpoints"

    def _journal(self, results: list[Key]) -> Path:
        grid = _tag(repr(sorted(results)))
        return self._checkpoints(min(results).dataset) / f"recompute-{grid}.json"

    def begin_recompute(self, results: list[Key], backbones: list[Key]) -> None:
        """Mark their files as outdated, unless an interrupted run did. Each stays until it is replaced."""
        journal = self._journal(results)
        if not journal.exists():
            paths = [self.result_path(key) for key in results]
            paths += [self.checkpoint_path(key, finished) for key in backbones for finished in (True, False)]
            stamps = {self._name(path): _stamp(path) for path in paths if path.exists()}
            self.write(journal, json.dumps({"format": FORMAT, "outdated": stamps}).encode())
        self.outdated = _read(journal, ["outdated"])["outdated"]

    def end_recompute(self, results: list[Key]) -> None:
        self._journal(results).unlink(missing_ok=True)

    def result_path(self, key: Key) -> Path:
        return self.root / key.dataset / "results" / f"{key.stem}.json"

    def filters_path(self, key: Key) -> Path:
        return self.root / key.dataset / "filters" / f"{key.stem}.npy"

    def attacks_path(self, dataset: str, regime: float, seed: int) -> Path:
        return self.root / dataset / "attacks" / f"r{regime}-s{seed}.json"

    def checkpoint_path(self, key: Key, finished: bool = True) -> Path:
        suffix = "pt" if finished else "resume"
        return self._checkpoints(key.dataset) / f"{key.stem}.{suffix}"

    @contextmanager
    def lock(self, path: Path) -> Iterator[None]:
        """Held by one process at a time, and released by the system if that process dies."""
        folder = path.parents[1] / "checkpoints" / "locks"
        lock = FileLock(folder / f"{path.name}.lock", is_singleton=True)
        try:
            lock.acquire()
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise StorageError(
                f"The file system of {self.root} cannot lock files ({error.strerror}), which a sweep needs "
                "to share it safely. Set runs_dir to a folder on a local disk."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def write(self, path: Path, content: bytes | memoryview) -> None:
        partial = path.parents[1] / "checkpoints" / f"{path.name}.part"
        try:
            with self.lock(path):
                write_whole(path, content, partial)
        except StorageError:
            raise
        except OSError as error:
            raise StorageError(
                f"Cannot write {path} ({error.strerror}). Free some space or set runs_dir to a writable "
                "folder, then run again: finished work is kept."
            ) from error

    def check_writable(self, dataset: str) -> None:
        self.write(self._checkpoints(dataset) / ".gitignore", b"*\n")

    def scratch(self, dataset: str, rows: int, width: int) -> torch.Tensor:
        """A matrix that need not fit in memory. Its file has no name, and goes when the matrix does."""
        folder = self._checkpoints(dataset)
        size = rows * width * np.dtype(np.float32).itemsize
        with TemporaryFile(dir=folder) as file:
            try:  # a full disk would kill the process if found later
                for start in range(0, size, _BLOCK_BYTES):
                    file.write(bytes(min(_BLOCK_BYTES, size - start)))
                file.flush()
            except OSError as error:
                raise StorageError(
                    f"Cannot keep {size / 1e9:.1f} GB of features in {folder} ({error.strerror}). Free some "
                    "space or set runs_dir to a larger disk, then run again: finished work is kept."
                ) from error
            return torch.from_numpy(np.memmap(file, np.float32, "r+", shape=(rows, width)))

    def _save_json(self, path: Path, record: Record) -> None:
        fields = {"format": FORMAT} | record
        lines = [
            f" {json.dumps(name)}: {json.dumps(value, allow_nan=False)}" for name, value in fields.items()
        ]
        self.write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())

    def save_result(self, key: Key, record: Record) -> None:
        self._save_json(self.result_path(key), key._asdict() | record)

    def save_attacks(self, dataset: str, regime: float, seed: int, record: Record) -> None:
        names = {"dataset": dataset, "regime": regime, "seed": seed}
        self._save_json(self.attacks_path(dataset, regime, seed), names | record)

    def result(self, key: Key) -> Record:
        return _read(self.result_path(key), COLUMNS)

    def _save(self, path: Path, record: Record) -> None:
        self.write(path, pack({"format": FORMAT} | record))

    def save_checkpoint(self, key: Key, record: Record, finished: bool = True) -> None:
        self._save(self.checkpoint_path(key, finished), key._asdict() | record)
        if finished:
            self.checkpoint_path(key, False).unlink(missing_ok=True)

    def checkpoint(self, key: Key, finished: bool = True) -> Record | None:
        path = self.checkpoint_path(key, finished)
        return _read(path, ["model"]) if self.holds(path) else None

    def checkpoints_like(self, key: Key) -> dict[str, Record]:
        """The finished checkpoints that differ from `key` in protocol at most, by protocol."""
        paths = _visible(self.checkpoint_path(key).parent, key.stem.rpartition("-")[0] + "-*.pt")
        records = (_read(path, ["model"]) for path in paths)
        return {record["protocol"]: record for record in records if record["method"] == key.method}

    def save_convolutions(self, key: Key, record: Record) -> None:
        self._save(self.root / key.dataset / "convolutions" / f"{key.method}.pt", key._asdict() | record)

    def convolutions(self, method: str) -> Record:
        paths = {path.stem: path for path in _visible(self.root, "*/convolutions/*.pt")}
        if method not in paths:
            raise unknown("method", method, paths)
        return _read(paths[method], ["model"])

    def save_filters(self, key: Key, weight: torch.Tensor) -> None:
        """Keep layer 1's weights apart, so that a report needs no checkpoint."""
        buffer = BytesIO()
        np.save(buffer, weight.detach().half().cpu().numpy())
        self.write(self.filters_path(key), buffer.getbuffer())

    def filters(self, key: Key) -> np.ndarray:
        return np.load(self.filters_path(key)).astype(np.float32)

    def decoded(self, dataset: str, stamp: str, decode: Callable[[], Dataset]) -> Dataset:
        """A data set from the cache if its files still have this stamp, and otherwise from `decode`."""
        path = self._checkpoints(dataset) / "images.cache"
        with suppress(DamagedError):  # the images are still there to decode
            kept = _read(path, ["stamp"])
            if kept["stamp"] == stamp:
                return _from_record(dataset, kept)
        data = decode()
        self._save(path, {"stamp": stamp} | _to_record(data))
        return data

    def export(self, backbone: Key | None = None) -> dict[str, bytes]:
        """One backbone's checkpoints, or every finished file, for `restore` on another machine."""
        if backbone:
            paths = [self.checkpoint_path(backbone, finished) for finished in (True, False)]
        else:
            kinds = "checkpoints/*.pt", "filters/*", "results/*"
            paths = [path for kind in kinds for path in self.root.glob(f"*/{kind}")]
        return {self._name(path): path.read_bytes() for path in paths if self.holds(path)}

    def restore(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            self.write(self.root / name, content)


def to_frame(records: list[Record]) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.json_normalize(records, max_level=1)
    extra = [name for name in frame if name not in COLUMNS]
    return frame.reindex(columns=COLUMNS + extra).sort_values(list(Key._fields), ignore_index=True)


def load_results(runs_dir: str | Path | None = None) -> "pd.DataFrame":
    """Every stored measurement, a row each. Accuracies are in percent."""
    root = Store(runs_dir).root
    if not root.is_dir():
        raise InputError(f"There is no folder {root}. Pass a sweep's runs_dir, or run `hebbkit init .`.")
    frame = to_frame([_read(path, COLUMNS) for path in _visible(root, "*/results/*.json")])
    return frame.drop_duplicates(COLUMNS, ignore_index=True)  # a copied file is not another measurement


def load_attacks(runs_dir: str | Path | None = None) -> "pd.DataFrame":
    """Accuracies under attack, with a row for each data set, regime, seed, method and size."""
    import pandas as pd

    names = ["dataset", "regime", "seed"]
    paths = _visible(Store(runs_dir).root, "*/attacks/*.json")
    records = [_read(path, [*names, "accuracy"]) for path in paths]
    rows = [{name: record[name] for name in names} | row for record in records for row in record["accuracy"]]
    return pd.DataFrame(rows, columns=[*names, "method", "size", "gradient", "transfer", "worst"])
