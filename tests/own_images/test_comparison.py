import numpy as np
import pandas as pd
import pytest
from notebook_runs import outputs, run_papermill
from samples import make_images, write_own

from hebbkit import HebbianClassifier
from hebbkit.data.folders import Folder
from hebbkit.display import folder_report
from hebbkit.own_images import comparison


def test_folds_keep_copies_together_and_lone_images_in_training():
    images = make_images(8, 0)[0][[0, 0, 1, 2, 3, 4, 4, 5]]
    folds = comparison.assign_folds(images, np.array([0, 0, 0, 1, 1, 2, 2, -1]), 2)
    assert folds.tolist() == [0, 0, 1, 0, 1, -1, -1, -1]


def test_no_method_sees_the_labels_that_it_is_scored_on(tiny):
    images, tints = make_images(60, 0, 2)

    def accuracy(labels):
        folder = Folder(list(map(str, range(60))), images, list(map(str, labels)), {})
        guesses = comparison.cross_validate(HebbianClassifier().fit(folder), folder, 2, with_backprop=False)
        assert guesses.label.tolist() == [str(labels[int(name)]) for name in guesses.index]
        return folder_report.accuracies(guesses)["accuracy (%)"]

    assert accuracy(tints).min() > 80 and accuracy(np.arange(60) // 2 % 2).max() < 70


@pytest.mark.slow
def test_the_notebook_keeps_names_as_text(tmp_path):
    write_own(tmp_path / "in", ("007", "=<img src=x>$a$"), each=2, unlabelled=4)
    (tmp_path / "in/007/<b>.png").write_text("damaged")
    where = {"images": tmp_path / "in", "predictions": tmp_path / "p.csv", "save_model": tmp_path / "model"}
    done = run_papermill("your_images.ipynb", tmp_path / "out.ipynb", folds=2, **where)
    assert done.returncode == 0, done.stderr
    page = "".join(outputs(tmp_path / "out.ipynb", "text/html"))
    assert all(
        text in page for text in ("&lt;b&gt;.png", "&lt;img src=x&gt;", "backprop", "hebb_auto_untrained")
    )
    assert not any(text in page for text in ("<b>", "<img src=x", "$a$"))
    table = pd.read_csv(tmp_path / "p.csv", dtype=str)
    assert len(table) == 8 and set(table.predicted) == {"007", "'=<img src=x>$a$"}
    assert HebbianClassifier.load(tmp_path / "model").classes_[0] == "007"


@pytest.mark.slow
@pytest.mark.parametrize("each", [0, 2], ids=["no labels", "one class"])
def test_the_notebook_runs_before_there_are_two_classes(tmp_path, each):
    write_own(tmp_path / "in", ("cat",), each, unlabelled=6)
    before = set((tmp_path / "in").rglob("*"))
    where = {"images": tmp_path / "in", "predictions": tmp_path / "p.csv", "save_model": tmp_path / "model"}
    done = run_papermill("your_images.ipynb", tmp_path / "out.ipynb", size=32, **where)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "p.csv")
    assert table.predicted.isna().all() and table.label.count() == each and "unfamiliar" in table
    assert set((tmp_path / "in").rglob("*")) == before and not (tmp_path / "model").exists()


@pytest.mark.slow
def test_the_notebook_refuses_a_misspelt_parameter(tmp_path):
    done = run_papermill("your_images.ipynb", tmp_path / "out.ipynb", image="photos")
    assert done.returncode and "Did you mean 'images'" in done.stderr
