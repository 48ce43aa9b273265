"""From no labels to a classifier that knows its limits."""

import pickle
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import make_images, write_own

from hebbkit import HebbianClassifier
from hebbkit.base.errors import InputError
from hebbkit.methods.hebb_auto.network import HebbAuto
from hebbkit.own_images import advice, learning

X, Y = make_images(45, 0)
FEW = np.where(np.arange(45) < 12, Y, -1)


@pytest.fixture
def model(tiny):
    return HebbianClassifier().fit(X)


@pytest.mark.parametrize("method", ["hebb_auto", "hpca", "hpca_ft"])
def test_labels_given_later_make_the_same_model(tiny, method):
    later = HebbianClassifier(method).fit(X[:18]).relabel(2 - Y[:18]).relabel(FEW[:18])
    at_once = HebbianClassifier(method).fit(X[:18], FEW[:18])
    assert np.array_equal(later.predict_proba(X), at_once.predict_proba(X))
    assert np.array_equal(later.transduction_, at_once.transduction_)


def test_relabelling_passes_no_image_through_the_network(model, monkeypatch):
    monkeypatch.setattr(HebbAuto, "_describe", None)
    assert (model.relabel(FEW).transduction_ == Y).mean() > 0.9 and len(model.suggest(3)) == 3


def test_images_past_the_training_limit_can_be_labelled(tiny, monkeypatch):
    monkeypatch.setattr(learning, "MOST", 20)
    later = HebbianClassifier().fit(X).relabel(FEW)
    expected = HebbianClassifier().fit(X, FEW).label_distributions_
    np.testing.assert_allclose(later.label_distributions_, expected, atol=1e-5)


@pytest.mark.parametrize("y", [None, np.where(Y == 0, 0, -1)])
def test_without_two_classes_it_says_what_to_do_and_can_be_saved(model, tmp_path, y):
    model.relabel(y).save(tmp_path / "model")
    loaded = HebbianClassifier.load(tmp_path / "model")
    assert np.array_equal(loaded.transform(X), model.transform(X))
    with pytest.raises(InputError, match="relabel"):
        loaded.predict(X)
    with pytest.raises(InputError, match="Give them again"):
        loaded.suggest(3)
    expected = model.relabel(FEW).predict_proba(X)
    np.testing.assert_allclose(loaded.relabel(FEW, X).predict_proba(X), expected, atol=1e-4)
    assert loaded.suggest(3).tolist() == model.suggest(3).tolist()


def test_a_pickle_holds_no_image(model):
    assert X[0].tobytes() not in pickle.dumps(model) and len(model.suggest(1)) == 1


def test_a_mapping_changes_only_the_labels_that_it_names(tiny, tmp_path):
    rest = write_own(tmp_path)
    model = HebbianClassifier().fit(tmp_path)
    path, last = next(iter(rest)), len(model.files_) - 1
    model.relabel({path: "elk", "cat/0.png": "dog"}).relabel({np.int64(last): "elk", "dog/1.png": None})
    labels = dict(zip(model.files_, model.transduction_))
    assert labels[f"unlabelled/{path.name}"] == model.transduction_[last] == "elk"
    assert labels["cat/0.png"] == "dog" and model.label_sources_ == {"y": 13}
    for wrong, cause in (({"typo.png": "x"}, "not among"), ({-1: "x"}, "not among"), ({0: 7}, "mixes")):
        with pytest.raises(InputError, match=cause):
            model.relabel(wrong)
    with pytest.raises(InputError, match="two labels"):
        model.relabel({0: "cat", model.files_[0]: "dog"})
    assert model.relabel({}).label_sources_ == {"y": 13}

    (tmp_path / "labels.csv").write_text(f"file,label\n{path.name},cat\n")
    assert model.relabel().label_sources_ == {"sub-folders": 12, "labels.csv": 1}


def test_the_first_suggestions_cover_the_classes_whatever_the_order(model):
    chosen = model.suggest(3)
    assert set(Y[chosen]) == {0, 1, 2}
    assert (44 - HebbianClassifier().fit(X[::-1]).suggest(3)).tolist() == chosen.tolist()
    assert sorted(model.relabel(FEW).suggest(100)) == list(range(12, 45))
    assert len(model.relabel(Y).suggest(5)) == 0
    with pytest.raises(InputError, match="count"):
        model.suggest(10**6)


@given(st.lists(st.integers(3, 30), min_size=3, max_size=6, unique=True))
def test_suggestions_visit_every_unlabelled_cluster_once(sizes):
    cluster = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    features = torch.eye(8)[cluster]
    chosen = advice.suggest(features, torch.arange(len(cluster)) == 0, None, len(sizes) - 1)
    assert sorted(cluster[chosen].tolist()) == list(range(1, len(sizes)))


def test_with_many_labels_the_doubtful_cluster_comes_first():
    cluster = torch.tensor([0] * 20 + [1] * 12 + [2] * 10)
    chances = torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.5, 0.5]])[cluster]
    picks = [advice.suggest(torch.eye(3)[cluster], cluster == 0, given, 1) for given in (None, chances)]
    assert cluster[torch.cat(picks)].tolist() == [1, 2]


def test_a_wrong_label_is_doubted_and_lowers_the_estimate(model):
    assert model.relabel(np.where(np.arange(45) < 4, Y, -1)).accuracy_ is None
    assert (model.relabel(Y).accuracy_, model.doubts_) == (1, {})
    model.relabel({7: Y[8]})
    assert model.doubts_ == {7: Y[7]} and 0.9 < model.accuracy_ < 1


def test_unfamiliar_images_score_low_get_even_odds_and_a_warning(model):
    model.relabel(FEW)
    usual = make_images(30, 1)[0]
    odd = np.stack([np.zeros_like(X[0]), np.full_like(X[0], 255), X[0, :4, :4].repeat(8, 0).repeat(8, 1)])
    assert model.score_samples(odd).max() < -1 < np.median(model.score_samples(usual))
    with pytest.warns(UserWarning, match="3 of these 3 images are unlike"):
        assert model.predict_proba(odd)[:2].max() < 0.5
    with warnings.catch_warnings(action="error"):
        assert np.median(model.predict_proba(usual).max(1)) > 0.8


def test_a_batch_from_another_camera_is_marked_even_if_it_was_in_fit(tiny):
    blurred = X[:10, :8, :8].repeat(4, 1).repeat(4, 2)
    y = np.concatenate([Y[:24], np.full(31, -1)])
    marked = HebbianClassifier().fit(np.concatenate([X, blurred]), y).unfamiliar_
    assert marked[45:].all() and marked[:45].mean() < 0.2


def test_a_later_channel_can_decide_the_class_at_any_size(tiny, tmp_path):
    images = np.random.RandomState(0).randint(0, 200, (24, 70, 70, 6)).astype(np.uint8)
    y = np.arange(24) % 2
    images[y == 1, ..., 5] //= 4
    model = HebbianClassifier().fit(images[:16], y[:16])
    model.save(tmp_path / "model")
    assert model.net_.shape == (64, 64, 6)
    assert HebbianClassifier.load(tmp_path / "model").score(images[16:], y[16:]) == 1
    with pytest.raises(InputError, match="the images in fit have 6"):
        model.predict(X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 8}, "from 16 to 256"),
        ({"size": 64, "method": "hpca"}, "only size 32"),
        ({"mirror": "maybe"}, "True, False or auto"),
    ],
)
def test_wrong_parameters_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        HebbianClassifier(**options).fit(X)


def test_mirror_and_colour_have_the_last_word(tiny):
    names = HebbianClassifier(size=16, mirror=False, colour=True).fit(X[:6]).net_.columns()
    assert list(names) == ["texture, ignoring crops, colour", "layout, ignoring crops, colour"]
