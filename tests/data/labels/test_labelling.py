"""Sub-folders and a label file together."""

import pandas as pd
import pytest
from notebook_runs import outputs, run_papermill
from PIL import Image
from samples import write_own

from hebbkit.base.errors import InputError
from hebbkit.data.folders import read_folder, read_labels

PETS = "cat/1 cat/2 dog/3 dog/4 unlabelled/5"
BY_FOLDER = {"1": "cat", "2": "cat", "3": "dog", "4": "dog"}
PREDICTIONS = "file,label,predicted,confidence,original_guess\n"
FLAGGED = "file,label,predicted,confidence,original_guess,unfamiliar\n"


def read(root, images, sheet=None):
    for name in images.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / f"{name}.png")
    if sheet is not None:
        (root / "Labels.CSV").write_text(sheet, "utf-8")
    return read_folder(root)


def labels(folder):
    pairs = zip(folder.files, folder.labels)
    return {file.split("/")[-1].removesuffix(".png"): label for file, label in pairs if label}


def test_a_file_corrects_and_adds_to_the_sub_folders(tmp_path):
    folder = read(tmp_path, PETS, "1.png,Dog\n5.png,cat\n")
    assert labels(folder) == BY_FOLDER | {"1": "dog", "5": "cat"}
    assert folder.label_sources == {
        "sub-folders": 3,
        "Labels.CSV": 1,
        "Labels.CSV, overruling a sub-folder": 1,
    }
    assert not folder.skipped and not folder.notes


@pytest.mark.parametrize(
    ("images", "sheet", "expected"),
    [
        (PETS, "1.png,owl\n5.png,fox", BY_FOLDER | {"1": "owl", "5": "fox"}),
        ("cat/1 cat/2 dog/3 dog/4", "1.png,owl", BY_FOLDER | {"1": "owl"}),
        (PETS, "file,label\n1.png,\n", BY_FOLDER),
        ("may/1 may/2 june/3 june/4", "1.png,cat\n3.png,dog", {"1": "cat", "3": "dog"}),
        ("images/1 images/2 images/3 cat/4", "1,cat\n2,dog", {"1": "cat", "2": "dog", "4": "cat"}),
        ("train/1 train/2 test/3", "1.png,cat\n2.png,dog", {"1": "cat", "2": "dog"}),
        ("NA/1 EU/2 3", "3.png,NA", {"1": "NA", "2": "EU", "3": "NA"}),
        ("007/1 008/2 3", "3.png,7", {"1": "007", "2": "008", "3": "007"}),
        ("NA/1 None/2", None, {"1": "NA", "2": "None"}),
        ("1/1 1.0/2 2/3", None, {"1": "1", "2": "1", "3": "2"}),
        ("cat/1 cat\u200b/2 dog/3 dog/4", None, BY_FOLDER),
        ("cat/1 cat/2 dog/3 dog/4 unlabeled_images/5 no_label/6 ToLabel/7 unsorted/8", None, BY_FOLDER),
        ("labelled/cat/1 labelled/dog/3 unlabelled/5", None, {"1": "cat", "3": "dog"}),
        ("train/1 bus/2 test_tube/3", None, {"1": "train", "2": "bus", "3": "test_tube"}),
        ("valid/1 piano_label/2", None, {"1": "valid", "2": "piano_label"}),
        # Images that moved after the file was written
        (PETS, "unlabelled/1.png,\nunlabelled/2.png,cat\ndog/3.png,dog", BY_FOLDER),
        (PETS, "dog/1.png,dog\ncat/5.png,cat", BY_FOLDER),
        # Predictions files
        (PETS, FLAGGED + "1.png,cat,dog,0.5,dog,\n5.png,,dog,0.9,dog,yes", BY_FOLDER),
        (PETS, FLAGGED + "1.png,,dog,0.5,dog,yes\n5.png,,cat,0.9,dog,yes", BY_FOLDER | {"5": "cat"}),
        (PETS, FLAGGED + "5.png,cat,dog,0.9,dog,yes", BY_FOLDER | {"5": "cat"}),
        (PETS, "file,predicted,unfamiliar\n5.png,cat,yes", BY_FOLDER | {"5": "cat"}),
        (PETS, PREDICTIONS + "1.png,cat,dog,0.5,dog\n5.png,,dog,0.9,dog", BY_FOLDER),
        (
            PETS,
            PREDICTIONS + "1.png,cat,dog,0.5,cat\n5.png,,cat,0.9,dog",
            BY_FOLDER | {"1": "dog", "5": "cat"},
        ),
        (PETS, PREDICTIONS + "5.png,cat,dog,0.9,dog", BY_FOLDER | {"5": "cat"}),
    ],
)
def test_each_image_gets_the_label_that_was_meant(tmp_path, images, sheet, expected):
    folder = read(tmp_path, images, sheet)
    assert labels(folder) == expected
    assert read_labels(tmp_path, None, folder.files) == (folder.labels, folder.label_sources, folder.notes)


@pytest.mark.parametrize(
    ("images", "sheet", "note", "refusal"),
    [
        ("1 2", None, None, "in no class"),
        ("images/1 images/2", None, None, "in no class"),
        ("unlabelled/1 unlabelled/2", None, None, "no labelled images"),
        ("1 2", "file,label\n", "No row", "must be a column"),
        ("1 2", "file;label\n;\n", "No row", "must be a column"),
        ("1 2", "file,label\n1.png,\n", "No row", "no labelled images"),
        ("1 2", "file,label\n1.png,cat\n", "only one class so far", "only one class"),
        ("label/1 no_label/2", None, "no_label/ count as unlabelled", "no_label/ count as unlabelled"),
    ],
)
def test_only_a_sweep_needs_two_classes(tmp_path, images, sheet, note, refusal):
    folder = read(tmp_path, images, sheet)
    assert len(folder.images) == 2 and len(folder.classes) < 2
    assert (folder.root, folder.label_file) == (tmp_path, sheet and tmp_path / "Labels.CSV")
    assert note in " ".join(folder.notes) if note else not folder.notes
    with pytest.raises(InputError, match=refusal):
        read_folder(tmp_path, for_sweep=True)


def test_a_sheet_that_was_not_read_is_named_if_there_are_no_labels(tmp_path):
    (tmp_path / "mine.csv").write_text("1.png,cat")
    assert "mine.csv was not read" in read(tmp_path, "1 2").notes[0]


def test_a_folder_of_only_damaged_images_is_refused(tmp_path):
    (tmp_path / "1.png").write_text("")
    with pytest.raises(InputError, match=r"1\.png"):
        read_folder(tmp_path)


def test_labels_are_read_again_without_the_images(tmp_path):
    files = read(tmp_path, PETS).files
    (tmp_path / "cat/1.png").write_text("")
    (tmp_path / "unlabelled/5.png").rename(tmp_path / "dog/5.png")
    found, sources, notes = read_labels(tmp_path, None, files[::-1])
    assert (found, sources) == ([None, "dog", "dog", "cat", "cat"], {"sub-folders": 4})
    assert "unlabelled/5.png, were moved" in notes[0] and "dog/5.png, were not in fit" in notes[1]


def test_folders_that_differ_in_case_are_one_class(tmp_path):
    assert labels(read(tmp_path, "cat/1 cat/2 Cat/5 dog/3 dog/4")) == BY_FOLDER | {"5": "cat"}


@pytest.mark.parametrize(
    ("images", "sheet", "note"),
    [
        ("1 2 3 4", "1.png,cat\n2.png,dog\n3.png,cat\n4.png,ca", "'ca' (1) and 'cat' (2)"),
        ("cat/1 cat/2 cats/3 cats/4", None, "'cat' (2) and 'cats' (2)"),
        (PETS, "1.png,cat\n5.png,None", "no label: 'None'"),
        (PETS, "file,label,predicted\n1.png,cat,cat\n5.png,,dog", "'predicted' was not used"),
        ("may/1 may/2 june/3 june/4", "1.png,cat\n3.png,dog", "not read as classes"),
    ],
)
def test_what_may_be_a_mistake_is_noted(tmp_path, images, sheet, note):
    assert note in " ".join(read(tmp_path, images, sheet).notes)


@pytest.mark.parametrize(
    ("images", "sheet", "cause"),
    [
        ("1 2", "gone.png,a\n1.png,b", r"missing.*gone\.png"),
        ("1 2", "gone,a\n1,a\n2,b", "missing.*gone"),
        ("may/1 may/2", "june/1.png,cat\nmay/2.png,dog", "missing.*june"),
        (PETS, "unlabelled/1.png,dog", "gone, and one of its name is in 'cat'"),
        ("may/1 may/2 may/3 cat/4", "1.png,cat\n2.png,dog", "may not be classes"),
        ("train/cat/1 dev/cat/2 test/cat/3", None, "look like splits"),
        ("train/cat/1 train/dog/2 test/cat/3", "1.png,dog", "look like splits"),
        ("1 2", "gone,too\n", "must be a column"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause(tmp_path, images, sheet, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, images, sheet)


@pytest.mark.slow
def test_the_notebooks_predictions_come_back_with_only_the_corrections(tmp_path):
    root, predictions = tmp_path / "in", tmp_path / "p.csv"
    write_own(root, ("<b>cat", "<b>cats"), each=2, unlabelled=4)
    quick = {"method": "random", "folds": 2, "backprop": False}
    done = run_papermill(
        "your_images.ipynb", tmp_path / "out.ipynb", images=root, predictions=predictions, **quick
    )
    assert done.returncode == 0, done.stderr
    page = "".join(outputs(tmp_path / "out.ipynb", "text/html"))
    assert "nearly the same name" in page and "sub-folders" in page and "<b>" not in page
    before = labels(read_folder(root))
    assert labels(read_folder(root, predictions)) == before

    table = pd.read_csv(predictions, index_col="file")
    table.loc["unlabelled/4.png", "predicted"] = "fox"
    table.to_csv(predictions)
    (root / "unlabelled/5.png").rename(root / "<b>cat/5.png")
    folder = read_folder(root, predictions)
    assert labels(folder) == before | {"4": "fox", "5": "<b>cat"}
    assert folder.label_sources == {"sub-folders": 5, "p.csv, as a corrected prediction": 1}
