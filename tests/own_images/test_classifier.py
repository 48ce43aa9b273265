import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from samples import make_images, write_own
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from hebbkit import HebbianClassifier, load_dataset
from hebbkit.base.errors import InputError, StorageError
from hebbkit.data import folders
from hebbkit.own_images import learning

pytestmark = pytest.mark.usefixtures("tiny")
X, Y = make_images(30, 0)
FEW = np.where(np.arange(30) < 12, Y, -1)


@pytest.mark.parametrize("method", ["hebb_plus", "hpca", "hebb_plus_untrained", "random"])
@pytest.mark.filterwarnings("ignore:.NA. is read as a class")
def test_a_folder_gives_a_model_that_survives_saving(tmp_path, method):
    rest = write_own(tmp_path / "in", ("007", "NA", "größe"))
    model = HebbianClassifier(method).fit(tmp_path / "in")
    assert model.classes_.tolist() == ["007", "NA", "größe"]
    assert model.score(list(rest), list(rest.values())) > 0.7
    guessed = dict(zip(model.files_, model.transduction_))
    assert [guessed[f"unlabelled/{path.name}"] for path in rest] == model.predict(list(rest)).tolist()
    model.save(tmp_path / "model.json", file_names=True)
    for again in (HebbianClassifier.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert again.get_params() == model.get_params() and again.files_ == model.files_
        assert np.array_equal(again.transduction_, model.transduction_)
        assert np.array_equal(again.predict_proba(X), model.predict_proba(X))


def test_names_order_formats_and_label_files_do_not_change_the_model(tmp_path):
    expected, rows = HebbianClassifier().fit(X, FEW).predict_proba(X), []
    for n, (image, label) in enumerate(zip(X, FEW)):
        Image.fromarray(image).convert(["RGB", "RGBA"][n % 2]).save(
            tmp_path / (name := f"é{-n}.{['PNG', 'tif'][n % 2]}")
        )
        rows.append(f"{name};{label if label >= 0 else ''}")
    (tmp_path / "sheet.csv").write_text("\r\n".join(rows), "utf-16")
    for inputs in ((X[::-1] / 255, FEW[::-1]), (tmp_path, tmp_path / "sheet.csv")):
        assert np.array_equal(HebbianClassifier().fit(*inputs).predict_proba(X), expected)
    assert not np.array_equal(HebbianClassifier(random_state=1).fit(X, FEW).predict_proba(X), expected)


@pytest.mark.parametrize("change", [lambda x: x[:, :, ::-1], lambda x: x * np.array([1, 1, 0.7])])
def test_classes_that_differ_by_mirroring_or_colour_stay_apart(change):
    digits = load_dataset("digits").train
    x = digits.inputs[digits.labels == 2][:80].numpy().astype(float)
    x[1::2], y = change(x[1::2]).round(), np.arange(80) % 2
    model = HebbianClassifier().fit(x, np.where(np.arange(80) < 6, y, -1))
    assert model.score(x[6:], y[6:]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("method", ["hebb_plus", "hpca"])
@pytest.mark.parametrize("y", [[5, 9], [5, 9] + [-1] * 63, [5] * 64 + [9]])  # 65 leaves a last batch of one
def test_very_few_or_unequal_labels(method, y):
    x = make_images(len(y), 1)[0]
    model = HebbianClassifier(method).fit(x, y)
    assert model.classes_.tolist() == [5, 9] and model.predict(x[:1]) == 5
    assert model.predict_proba(x).sum(1) == pytest.approx(1)


def test_images_past_the_training_limit_are_still_classified(monkeypatch):
    monkeypatch.setattr(learning, "MOST", 10)
    model = HebbianClassifier().fit(X, FEW)
    assert model.label_distributions_ == pytest.approx(model.predict_proba(X), abs=1e-4)


def test_scikit_learns_conventions():
    model, state = HebbianClassifier(mirror=True), torch.get_rng_state()
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert cross_val_score(clone(model).set_params(mirror=False), X, Y, cv=2).mean() > 0.7
    assert model.fit_transform(X, FEW).shape == (30, model.head_.in_features)
    assert torch.equal(state, torch.get_rng_state())
    assert model.score(X, FEW) == model.score(X[:12], Y[:12])
    with pytest.raises(InputError, match="labels such as"):
        model.score(X, Y.astype(str))
    with pytest.raises(InputError, match="needs a label"):
        model.fit(X, Y[1:])
    assert len(model.classes_) == 3  # a failed fit leaves the model as it was


def test_a_damaged_image_is_named(tmp_path):
    write_own(tmp_path)
    (tmp_path / "cat/bad.jpg").write_text("not a picture")
    with pytest.warns(UserWarning, match=r"cat/bad\.jpg"):
        model = HebbianClassifier().fit(tmp_path)
    assert list(model.skipped_) == ["cat/bad.jpg"]
    with pytest.raises(InputError, match=r"bad\.jpg"):
        model.predict([tmp_path / "cat/0.png", tmp_path / "cat/bad.jpg"])


def test_loading_runs_no_code_and_refuses_other_files(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    for record, cause in (({"format": 1, "model": Trap()}, "not a saved"), ({"format": 99}, "newer")):
        torch.save(record, tmp_path / "model")
        with pytest.raises(InputError, match=cause):
            HebbianClassifier.load(tmp_path / "model")
    assert not (tmp_path / "sprung").exists()


def test_a_failed_save_keeps_the_earlier_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_text("earlier")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match="No space"):
        HebbianClassifier().fit(X, FEW).save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_model_of_format_1_still_gives_its_answers():
    """The file is a tiny `hebb_plus`, fitted to X and FEW."""
    model = HebbianClassifier.load(Path(__file__).with_name("classifier-1.pt"))
    assert model.predict_proba(X) == pytest.approx(model.label_distributions_, abs=1e-3)


def test_dim_16_bit_files_are_learned_as_well_as_8_bit_ones(tmp_path):
    paths = [tmp_path / f"{n}.tif" for n in range(len(X))]
    for path, image in zip(paths, X):
        tifffile.imwrite(path, image.astype(np.uint16) + 300)
    rows = [f"{path.name},{label}" for path, label in zip(paths[:12], Y)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows]))
    model = HebbianClassifier().fit(tmp_path)
    assert model.score(paths, Y.astype(str)) > 0.9
    assert np.array_equal(model.predict_proba(paths), model.predict_proba(X.astype(np.uint16) + 300))


@pytest.mark.parametrize(
    ("fitted", "one"),
    [
        (X, np.zeros((64, 64))),
        (X, np.zeros((48, 64)).tolist()),
        (X[:, :8, :8, 0], np.zeros((64, 64))),
        (X, X[0]),
        (X.transpose(0, 3, 1, 2), X[0].transpose(2, 0, 1)),
    ],
)
def test_one_image_is_not_taken_for_many(fitted, one):
    model = HebbianClassifier().fit(fitted, FEW)
    with pytest.raises(InputError, match=r"pass \[X\]"):
        model.predict(one)
    assert len(model.predict([one])) == 1


def test_a_table_of_flattened_images_has_a_feature_for_each_column():
    table = X[:, :8, :8, 0].reshape(30, 64)
    assert not hasattr(HebbianClassifier(), "n_features_in_")
    model = HebbianClassifier().fit(table, FEW)
    assert model.n_features_in_ == 64
    assert len(model.predict(np.resize(table, (64, 64)))) == 64


@pytest.mark.parametrize("method", ["hebb_plus", "hpca"])
def test_a_folder_can_be_transformed_into_a_data_frame(tmp_path, method):
    write_own(tmp_path)
    model = HebbianClassifier(method).set_output(transform="pandas")
    frame = model.fit_transform(tmp_path)
    assert frame.columns.tolist() == model.get_feature_names_out().tolist()
    assert frame.equals(model.transform(tmp_path))
    assert frame.equals(model.transform([tmp_path / name for name in model.files_]))
    assert model.n_features_in_ == 3072


def test_a_folders_notes_become_warnings_and_its_sources_are_kept(tmp_path, monkeypatch):
    write_own(tmp_path)
    folder = replace(folders.read_folder(tmp_path), notes=["Check this."], label_sources={"somewhere": 12})
    monkeypatch.setattr(folders, "read_folder", lambda *arguments, wanted: folder)
    with pytest.warns(UserWarning, match="Check this") as caught:
        assert HebbianClassifier().fit(tmp_path).label_sources_ == {"somewhere": 12}
    assert caught[0].filename == __file__
    assert HebbianClassifier().fit(X, FEW).label_sources_ == {"y": 12}


def test_score_spells_labels_as_the_classes_are_spelt():
    names = np.array(["cat", "dog", "owl"])[Y]
    model = HebbianClassifier().fit(X, names)
    assert model.score(X, np.char.upper(names)) == model.score(X, names)
