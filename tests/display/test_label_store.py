import json
import os

import openpyxl
import pytest
from PIL import Image

from hebbkit.base.errors import InputError, StorageError
from hebbkit.data.folders import read_folder
from hebbkit.display.label_store import LabelStore

NAMES = ("a.png", "b.png", "c.png")


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / name)
    return root


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in [("file", "label"), *rows]:
        book.active.append(row)
    book.save(path)


def as_fit_reads(*where):
    folder = read_folder(*where)
    return {file: label for file, label in zip(folder.files, folder.labels) if label}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "photos", *NAMES)


def test_reading_writes_nothing(root):
    before = files(root.parent)
    assert LabelStore(root).read().labels == {} and LabelStore(root).checked() == {}
    assert files(root.parent) == before


@pytest.mark.parametrize(
    "name", ["cat", "007", "=1+1", "'=a", 'a,"b";c', "<b>$x$", "猫 🐈", "x.png", "label"]
)
def test_a_click_is_read_as_it_was_made_and_can_be_taken_back(root, name):
    LabelStore(root).save("a.png", name)
    assert as_fit_reads(root) == {"a.png": name}
    assert '"=' not in (root / "labels.csv").read_text("utf-8")
    assert LabelStore(root).save("a.png", None) == name
    assert as_fit_reads(root) == {}


@pytest.mark.parametrize("file", ["=x.png", " x.png", "x, y;.png", "A.png", "a.jpg", "e\u0301.png"])
def test_any_file_can_be_labelled_and_corrected(root, file):
    store = LabelStore(write(root, file))
    store.save(file, "cat")
    store.save(file, "dog")
    assert as_fit_reads(root) == {file: "dog"}


@pytest.mark.parametrize("delimiter", ",;\t")
def test_only_the_clicked_cell_of_a_users_file_changes(root, delimiter):
    kept = 'note,class,image\n"two\nlines",Cat ,a\n\n=SUM(A1),,gone.png\n'.replace(",", delimiter)
    sheet = root / "labels.csv"
    sheet.write_text(kept + "007,dog,b.png".replace(",", delimiter))
    sheet.chmod(0o640)
    store = LabelStore(root)
    store.save("c.png", "owl")
    store.save("b.png", "owl")
    assert sheet.read_text() == kept + '"007","owl","b.png"\n,"owl","c.png"\n'.replace(",", delimiter)
    assert sheet.stat().st_mode & 0o777 == 0o640
    last = (root / ".labels.csv.history.jsonl").read_text().splitlines()[-1]
    assert json.loads(last)["old"] == "dog"


def test_a_link_stays_a_link(root):
    (real := root.parent / "real.csv").write_text("file,label\na.png,cat\n")
    (root / "labels.csv").symlink_to(real)
    LabelStore(root).save("b.png", "dog")
    assert (root / "labels.csv").is_symlink() and "dog" in real.read_text()


def test_edits_between_clicks_are_kept_and_a_broken_file_is_left_alone(root):
    store, sheet = LabelStore(root), root / "labels.csv"
    store.save("a.png", "cat")
    sheet.write_text("file;label;note\na.png;cat;mine\nb.png;dog;\n")
    store.save("c.png", "owl")
    assert store.read().labels == dict(zip(NAMES, ["cat", "dog", "owl"])) and "mine" in sheet.read_text()
    sheet.write_text("file,label\na.png,cat\na.png,dog\n")
    before = files(root)
    with pytest.raises(InputError, match="labelled both"):
        store.save("c.png", "cat")
    assert files(root) == before


def test_an_edit_during_a_click_is_kept(root, monkeypatch):
    store, theirs = LabelStore(root), "file,label\nb.png,dog\n"
    monkeypatch.setattr(os, "fsync", lambda _: (root / "labels.csv").write_text(theirs))
    with pytest.raises(InputError, match="another program"):
        store.save("a.png", "cat")
    assert (root / "labels.csv").read_text() == theirs


def test_a_full_disk_loses_nothing(root, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left")

    LabelStore(root).save("a.png", "cat")
    before = files(root)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(StorageError, match="No space left"):
        LabelStore(root).save("b.png", "dog")
    assert files(root) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("_classes.csv", b"filename, cat, dog\na.png, 1, 0\n"),
        ("labels.csv", b"a.png,cat\n"),
        ("labels.csv", "file,label\na.png,cat\n".encode("utf-16")),
        ("labels.csv", b"file,label,predicted,original_guess\na.png,,cat,dog\nb.png,,cat,cat\n"),
        ("labels.xlsx", None),
    ],
)
def test_other_files_are_copied_and_the_copy_can_be_adopted(root, name, content):
    theirs = root / name
    theirs.write_bytes(content) if content else workbook(theirs, ("a.png", "cat"))
    before = theirs.read_bytes()
    LabelStore(root).save("b.png", "dog", checked=True)
    store, both = LabelStore(root), {"a.png": "cat", "b.png": "dog"}
    assert theirs.read_bytes() == before and store.read().labels == both and store.can_adopt()
    store.adopt()
    assert theirs.with_stem(f"{theirs.stem}-original").read_bytes() == before
    assert as_fit_reads(root) == both and store.checked() == {"b.png": "dog"}
    assert store.place() == (root / "labels.csv", False)


def test_a_copy_follows_later_edits_of_the_original(root):
    workbook(root / "labels.xlsx", ("a.png", "cat"), ("b.png", "cat"), ("c.png", "cat"))
    store = LabelStore(root)
    store.save("a.png", "dog")
    store.save("b.png", None)
    workbook(root / "labels.xlsx", ("a.png", "cat"), ("b.png", "cat"), ("c.png", "owl"))
    assert store.read().labels == {"a.png": "dog", "c.png": "owl"}


def test_a_read_only_folder_gets_a_copy_that_a_restart_finds(root, monkeypatch):
    monkeypatch.setattr(
        os, "access", lambda path, _: not path.is_relative_to(root)
    )  # root may write anywhere
    before = files(root)
    LabelStore(root).save("a.png", "cat")
    store = LabelStore(root)
    assert files(root) == before and store.read().labels == {"a.png": "cat"} and not store.can_adopt()
    assert as_fit_reads(root, store.place()[0]) == {"a.png": "cat"}


def test_sub_folders_stay_classes(tmp_path):
    store = LabelStore(write(tmp_path, "cat/a.png", "cat/b.png", "unlabelled/c.png"))
    store.save("unlabelled/c.png", "dog")
    assert as_fit_reads(tmp_path) == {"cat/a.png": "cat", "cat/b.png": "cat", "unlabelled/c.png": "dog"}
    store.save("cat/a.png", "owl")
    assert as_fit_reads(tmp_path)["cat/b.png"] == "cat"
    with pytest.raises(InputError, match="sub-folder"):
        store.save("cat/a.png", None)


def test_a_click_that_would_be_misread_is_refused(tmp_path):
    store = LabelStore(write(tmp_path, "north/a.png", "north/b.png", "south/c.png", "south/d.png"))
    (tmp_path / "labels.csv").write_text("file,label\na.png,cat\nc.png,dog\n")
    before = files(tmp_path)
    for name in ("NA", "north"):
        with pytest.raises(InputError):
            store.save("north/b.png", name)
    assert files(tmp_path) == before
