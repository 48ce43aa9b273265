from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from samples import make_images, write_own

from hebbkit import HebbianClassifier
from hebbkit.base.errors import InputError

pytestmark = pytest.mark.usefixtures("tiny")
X, Y = make_images(30, 0)
FORMAT_1 = Path(__file__).with_name("classifier-1.pt")


def test_a_saved_model_names_no_file_unless_asked(tmp_path):
    folder = tmp_path / "private-study"
    write_own(folder)
    (folder / "cat/0.png").rename(folder / "cat/private-patient.png")
    (folder / "cat/private-scan.jpg").write_text("not a picture")
    sheet = tmp_path / "private-sheet.csv"
    sheet.write_text("file,label\nprivate-patient.png,cat\n1.png,dog\n")
    with pytest.warns(UserWarning, match="private-scan"):
        model = HebbianClassifier().fit(folder, sheet)
    model.save(tmp_path / "private-model")
    assert b"private" not in (tmp_path / "private-model").read_bytes()
    shared = HebbianClassifier.load(tmp_path / "private-model")
    assert (shared.files_, shared.skipped_, shared.label_sources_) == (None, {}, model.label_sources_)
    model.save(tmp_path / "whole", file_names=True)
    whole = HebbianClassifier.load(tmp_path / "whole")
    assert (whole.files_, whole.skipped_) == (model.files_, model.skipped_)


def test_the_scale_and_shape_are_saved(tmp_path):
    dim = X.astype(np.uint16) + 300
    model = HebbianClassifier().fit(dim, Y)
    model.save(tmp_path / "model")
    again = HebbianClassifier.load(tmp_path / "model")
    assert np.array_equal(again.predict_proba(dim), model.predict_proba(dim))
    assert again.n_features_in_ == model.n_features_in_
    assert torch.load(tmp_path / "model")["format"] == 3


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_of_format_1_reads_images_as_it_did(tmp_path, saved_again):
    record = torch.load(FORMAT_1) | {"files": ["a.png"], "skipped": {"b.txt": "why"}, "scale": (-2.0, 3.1)}
    torch.save(record, tmp_path / "model")
    model = HebbianClassifier.load(tmp_path / "model")
    if saved_again:
        model.save(tmp_path / "model", file_names=True)
        model = HebbianClassifier.load(tmp_path / "model")
    assert (model.files_, model.skipped_) == (["a.png"], {"b.txt": "why"})
    deep = np.random.RandomState(0).randint(300, 4000, (32, 32), np.uint16)
    Image.fromarray(deep).save(tmp_path / "deep.tif")
    as_then = [
        (tmp_path / "deep.tif", np.uint8(deep >> 8)),
        (Image.fromarray(deep), np.uint8(deep >> 8)),
        (deep, np.uint8((deep / 257).round())),
        (X[0] / 50 - 2, X[0]),
        (X[0, ..., :2], Image.fromarray(X[0, ..., :2])),
    ]
    for image, expected in as_then:
        assert np.array_equal(model.predict_proba([image]), model.predict_proba([expected]))
    with pytest.raises(InputError, match="fit the model again"):
        model.predict([deep // 100])
    with pytest.raises(InputError, match=r"pass \[X\]"):
        model.predict(np.zeros((64, 64), np.uint8))


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_of_format_2_answers_as_it_did_and_takes_new_labels(tmp_path, saved_again):
    model = HebbianClassifier.load(FORMAT_1.with_name("classifier-2.pt"))
    if saved_again:
        model.save(tmp_path / "model")
        model = HebbianClassifier.load(tmp_path / "model")
    assert (model.method, model.mirror, model.colour) == ("hebb_plus", True, False)
    np.testing.assert_allclose(model.predict_proba(X), model.label_distributions_, atol=1e-3)
    with pytest.raises(InputError, match="Fit it again"):
        model.score_samples(X)
    assert model.relabel(2 - Y, X).score(X, 2 - Y) > 0.9 and model.score_samples(X).min() >= -1.1
