"""Where the notebooks and measured results are, and the `hebbkit init` command that copies them out."""

import argparse
import os
import sys
from itertools import product
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_INSTALLED = (_PACKAGE / "shipped").is_dir()  # pyproject.toml puts the checkout's folders there
SHIPPED = _PACKAGE / "shipped" if _INSTALLED else _PACKAGE.parent
_MARK = "runs/.hebbkit"  # of a folder that `init` made
_FILES = (
    "notebooks/[0-9]*.ipynb",
    "notebooks/sweep.ipynb",
    "notebooks/tables.ipynb",
    "notebooks/your_images.ipynb",
    "docs/*.*",
)
_DATASETS = ("cifar*", "tiny-imagenet")
_RESULTS = ("results/*.json", "attacks/*.json", "filters/*.npy", "convolutions/*.pt")


def find_runs() -> Path:
    """`runs/` of the `init` folder that we are in. Otherwise the checkout's, or for a wheel the one here."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.exists(folder / _MARK):
            return folder / "runs"
    if _INSTALLED:
        return here / "runs"
    return SHIPPED / "runs"


def _create(path: Path, content: bytes) -> bool:
    """Write a file unless its name is taken. Half a file would be kept for good, so none is left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()
        raise
    return True


def init(folder: Path) -> tuple[int, int]:
    """Copy out the notebooks, manual and results. Returns how many files were new, and how many kept."""
    results = [f"runs/{dataset}/{kind}" for dataset, kind in product(_DATASETS, _RESULTS)]
    sources = [path for pattern in (*_FILES, *results) for path in SHIPPED.glob(pattern)]
    _create(folder / _MARK, b"hebbkit uses this runs/ by default, anywhere in the folder above it.\n")
    new = 0
    for path in sources:
        if _create(folder / path.relative_to(SHIPPED), path.read_bytes()):
            new += 1
    return new, len(sources) - new


def main() -> None:
    parser = argparse.ArgumentParser("hebbkit")
    about = "copy the notebooks, manual and measured results to a folder, overwriting nothing"
    commands = parser.add_subparsers(required=True)
    commands.add_parser("init", help=about).add_argument("folder", type=Path)
    folder = parser.parse_args().folder.expanduser()
    try:
        new, kept = init(folder)
    except OSError as error:
        sys.exit(
            f"Cannot write {error.filename or folder} ({error.strerror}). Nothing there was overwritten."
        )
    print(f"Copied {new} files and kept {kept} that were there. Run `jupyter lab` in {folder}.")
