import shutil

import pytest
from samples import write_folders, write_own

from hebbkit import load_dataset
from hebbkit.base.errors import InputError
from hebbkit.data.folders import read_folder, read_labels


@pytest.fixture
def root(tmp_path):
    write_own(tmp_path)
    return tmp_path


def test_clutter_and_link_circles_are_ignored_and_other_files_named(root):
    clean = read_folder(root)
    for name in (
        ".DS_Store",
        "cat/._0.png",
        "dog/Thumbs.db",
        "__MACOSX/a/b.png",
        "cat/.ipynb_checkpoints/a.png",
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("junk")
    (root / "cat/again").symlink_to(root)
    (root / "cat/phone.HEIC").write_text("?")
    (root / "dog/cut.png").write_bytes((root / "dog/1.png").read_bytes()[:900])
    (root / "dog/link.png").symlink_to("nowhere")
    folder = read_folder(root)
    assert (folder.files, folder.labels) == (clean.files, clean.labels) and (
        folder.images == clean.images
    ).all()
    assert list(folder.skipped) == ["dog/cut.png", "dog/link.png", "cat/phone.HEIC"]
    with pytest.raises(InputError, match=r"dog/cut\.png"):
        read_folder(root, for_sweep=True)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda root: [shutil.rmtree(path) for path in root.iterdir()], "no images.*empty"),
        (shutil.rmtree, "Cannot read the folder"),
        (lambda root: shutil.copy(root / "cat/0.png", root), "0.png, are in no class"),
        (lambda root: [path.write_text("") for path in root.glob("cat/*")], r"cat/0\.png"),
        (
            lambda root: [
                (root / a).rename(root / b) for a, b in zip(("cat", "dog", "owl"), ("train", "val", "test"))
            ],
            "splits",
        ),
    ],
)
def test_an_unusable_folder_is_refused_with_the_cause(root, spoil, cause):
    spoil(root)
    with pytest.raises(InputError, match=cause):
        read_folder(root)


def test_a_sweep_keeps_a_folders_own_split_and_no_copy_of_a_test_image(tmp_path):
    root = write_folders(tmp_path) / "cifar10"
    expected = load_dataset("cifar10", tmp_path).digest
    shutil.copy(root / "test/class0/0.png", root / "train/class0/copy.png")
    assert load_dataset(root).digest == expected
    (root / "train/class2").rename(root / "train/Unlabeled")
    shutil.rmtree(root / "test/class2")
    data = load_dataset(root)
    assert (data.classes, len(data.unlabelled), len(data.test.labels)) == (["class0", "class1"], 13, 8)


@pytest.mark.parametrize(
    "splits",
    [("training_set", "test_set"), ("seg_train/seg_train", "seg_test/seg_test"), ("TrainSet", "TestSet")],
)
def test_splits_are_known_by_any_usual_name(tmp_path, splits):
    root = write_folders(tmp_path) / "cifar10"
    expected = load_dataset(root).digest
    for old, new in zip(("train", "test"), splits):
        (root / old).rename(tmp_path / "moving")
        (root / new).parent.mkdir(exist_ok=True)
        (tmp_path / "moving").rename(root / new)
    assert load_dataset(root).digest == expected
    with pytest.raises(InputError, match="look like splits"):
        read_folder(root)


def test_only_a_sweep_needs_two_classes(root):
    for name in ("cat", "dog"):
        shutil.rmtree(root / name)
    assert "only one class so far, 'owl'" in read_folder(root).notes[0]
    with pytest.raises(InputError, match="only one class, 'owl'"):
        read_folder(root, for_sweep=True)


@pytest.mark.parametrize("sheet", [None, "file,label\n12.png,\n"])
def test_a_flat_folder_has_no_labels_yet(root, sheet):
    if sheet is not None:
        (root / "unlabelled/labels.csv").write_text(sheet)
    folder = read_folder(root / "unlabelled")
    assert folder.labels == [None] * 9 and folder.classes == []


def test_labels_are_read_again_without_the_images(root):
    files = read_folder(root).files
    (root / "labels.csv").write_text("file,label,unfamiliar\nunlabelled/12.png,cat,yes\ncat/0.png,dog,\n")
    folder = read_folder(root)
    (root / "cat/3.png").write_text("no longer an image")
    assert read_labels(root, None, files) == (folder.labels, folder.label_sources, folder.notes)
    assert "were not in fit" in read_labels(root, None, files[1:])[2][0]
