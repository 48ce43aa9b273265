import io
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from hebbkit import HebbianClassifier, load_dataset
from hebbkit.base.errors import InputError
from hebbkit.data import datasets, sources, splits
from hebbkit.data.duplicates import groups
from hebbkit.data.folders import Folder
from hebbkit.display import folder_report
from hebbkit.own_images import comparison
from hebbkit.sweep.store import Store


def scene(seed, width=112):
    """A made-up photograph, with a margin for the camera to move in."""
    blobs = gaussian_filter(np.random.RandomState(seed).randn(112, width, 3), (4, 4, 1))
    return 110 + 35 * blobs / blobs.std()


def shoot(view, left=8, top=8, exposure=1.0, noise=0.0, quality=95, size=96, seed=0):
    pixels = view[top : top + 96, left : left + 96] * exposure
    pixels = pixels + noise * np.random.RandomState(seed).randn(96, 96, 3)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((size, size)).save(
        file := io.BytesIO(), "JPEG", quality=quality
    )
    return np.asarray(Image.open(file).resize((32, 32)))


def burst(seed, frames):
    random, view = np.random.RandomState(seed), scene(seed)
    return [
        shoot(view, *random.randint(6, 11, 2), random.uniform(0.8, 1.2), noise=5, seed=1000 * seed + n)
        for n in range(frames)
    ]


def write(root, images, folders):
    for n, (image, folder) in enumerate(zip(images, folders)):
        (root / folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / folder / f"{n}.png")
    return root


OTHERS = [shoot(scene(seed)) for seed in range(20)]
BURSTS = np.concatenate([burst(seed, 4) for seed in range(30)])
SCENE_OF = {image.tobytes(): n // 4 for n, image in enumerate(BURSTS)}
MEANINGLESS = np.arange(120) // 4 % 2


def scenes(images):
    return {SCENE_OF[image.numpy().tobytes()] for image in images}


@given(
    *(st.integers(0, 19), st.integers(4, 12), st.integers(4, 12), st.floats(0.6, 1.3)),
    *(st.floats(0, 10), st.integers(40, 95), st.integers(40, 200)),
)
def test_a_changed_copy_joins_its_original_and_nothing_else(n, left, top, exposure, noise, quality, size):
    copy = shoot(scene(n), left, top, exposure, noise, quality, size)
    assert groups(np.stack([*OTHERS, copy]), np.arange(21) % 2).tolist() == [*range(20), n]


def bands(seeds, side, left=8):
    """Three channels from the scene of each seed."""
    views = [
        Image.fromarray(scene(seed)[8:104, left : left + 96].clip(0, 255).astype(np.uint8)) for seed in seeds
    ]
    return np.dstack([view.resize((side, side)) for view in views])


@pytest.mark.parametrize(("side", "channels"), [(16, 3), (64, 3), (128, 4), (32, 5), (64, 13)])
def test_a_shifted_copy_joins_its_original_at_any_side_and_channel_count(side, channels):
    images = [bands(range(5 * n, 5 * n + 5), side) for n in range(10)] + [bands(range(5), side, left=12)]
    assert groups(np.stack(images)[..., :channels], np.full(11, -1)).tolist() == [*range(10), 0]


@pytest.mark.parametrize("channels", [4, 6, 13])
def test_images_that_differ_only_in_their_last_channel_are_no_copies(channels):
    images = np.stack([bands(range(5), 64)[..., :channels]] * 10)
    images[..., -1] = [bands([10 + n], 64)[..., 0] for n in range(10)]
    assert groups(images, np.zeros(10, int)).tolist() == list(range(10))
    order = splits.content_order(images, [0] * 10)
    assert [9 - n for n in splits.content_order(images[::-1], [0] * 10)] == order


def test_a_channel_of_faint_noise_does_not_part_copies():
    images = np.stack([bands([n % 10, 0], 32)[..., :4] for n in range(11)])
    images[..., 3] = np.random.RandomState(0).randint(0, 3, (11, 32, 32))
    assert groups(images, np.full(11, -1)).tolist() == [*range(10), 0]


def test_long_bursts_stay_whole_even_if_one_is_most_of_its_class():
    images = np.stack([*burst(0, 40), *burst(1, 15), *burst(2, 30), *burst(3, 30)])
    found = groups(images, np.repeat([0, 1], [55, 60]))
    assert found.tolist() == np.repeat([0, 40, 55, 85], [40, 15, 30, 30]).tolist()


def test_different_digits_are_seldom_joined():
    images, labels = load_dataset("digits").train
    assert len(set(groups(images.numpy(), labels.numpy()))) > 0.98 * len(labels)


def test_a_slow_pan_does_not_swallow_its_class():
    wide = scene(0, width=400)
    found = groups(np.stack([shoot(wide, left) for left in range(0, 300, 3)]), np.zeros(100, int))
    assert 10 < np.bincount(found).max() <= 50


def test_a_backdrop_that_classes_share_makes_no_duplicates():
    views = np.stack([scene(0)] * 40)
    for view, (top, left) in zip(views[20:], np.random.RandomState(0).randint(15, 90, (20, 2))):
        view[top : top + 6, left : left + 6] -= 40  # a small flaw
    images = np.stack([shoot(view, noise=5, seed=n) for n, view in enumerate(views)])
    assert len(set(groups(images, np.arange(40) // 20))) > 30


def test_blank_images_join_only_their_exact_copies():
    images = np.stack([np.full((32, 32, 3), level, np.uint8) for level in (0, 90, 200, 90)])
    assert groups(images, np.array([0, 0, 1, 1])).tolist() == [0, 1, 2, 1]
    assert groups(images[:1], np.array([0])).tolist() == [0]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(-1, 2)), min_size=2, max_size=40))
def test_no_split_cuts_a_group_or_tests_a_whole_class(rows):
    group, label = np.array(rows).T
    known = label >= 0
    fold, test = splits.folds(group, label, 3), splits.for_test(group, label)
    for side in (fold, test, splits.for_validation(group, label, len(rows) // 5)):
        assert len(set(zip(group[known], side[known]))) == len(set(group[known]))
    assert set(label[known & ~test]) == set(label[known])


@given(st.lists(st.integers(0, 2), min_size=5, max_size=40))
def test_without_duplicates_the_splits_are_the_plain_ones(labels):
    alone, count = np.arange(len(labels)), len(labels) // 5
    every_fifth = [labels[:n].count(label) % 5 == 1 for n, label in enumerate(labels)]
    assert splits.for_test(alone, np.array(labels)).tolist() == every_fifth
    assert np.flatnonzero(splits.for_validation(alone, np.array(labels), count)).tolist() == [*alone[-count:]]


def test_meaningless_labels_of_bursts_cross_validate_at_chance(tiny):
    folder = Folder(list(map(str, range(120))), BURSTS, list(map(str, MEANINGLESS)), {})
    guesses = comparison.cross_validate(HebbianClassifier().fit(folder), folder, 3, with_backprop=False)
    assert len(guesses) == 120 and folder_report.accuracies(guesses)["accuracy (%)"].max() < 75


def test_a_sweep_keeps_each_burst_on_one_side(tmp_path):
    folders = ["unlabelled" if n % 4 == 3 else f"class{label}" for n, label in enumerate(MEANINGLESS)]
    data = load_dataset(write(tmp_path, BURSTS, folders))
    for seed in range(3):
        train, validation, test = (scenes(part.inputs) for part in data.split(seed))
        assert (len(train), len(validation), len(test)) == (20, 4, 6) and len(train | validation | test) == 30
    assert scenes(data.unlabelled) == train | validation


def test_a_folders_own_test_images_are_kept_and_their_look_alikes_are_not(tmp_path):
    sides = ["test" if n < 24 and n % 4 == 0 else "train" for n in range(120)]
    data = load_dataset(write(tmp_path, BURSTS, [f"{side}/{y}" for side, y in zip(sides, MEANINGLESS)]))
    assert scenes(data.test.inputs) == set(range(6)) and scenes(data.train.inputs) == set(range(6, 30))


def test_a_folder_with_nothing_new_to_test_on_is_refused(tmp_path):
    images = [*burst(0, 8), *burst(1, 8)]
    with pytest.raises(InputError, match="one picture and its near-duplicates"):
        load_dataset(write(tmp_path / "a", images, ["cat"] * 8 + ["dog"] * 8))
    folders = ["test/cat", *["train/cat"] * 7, *["train/dog"] * 8]
    with pytest.raises(InputError, match=r"\['cat'\] is a near-duplicate"):
        load_dataset(write(tmp_path / "b", images, folders))


def test_groups_change_the_name_of_a_folders_results_and_leave_a_benchmark_alone():
    def named(name, images):
        pairs = list(zip(images, map(str, MEANINGLESS)))
        return datasets.Dataset.of(name, pairs, pairs[:1])

    assert named("own-photos", OTHERS).digest == named("cifar10", OTHERS).digest
    assert named("own-photos", BURSTS).digest != named("cifar10", BURSTS).digest
    assert len(named("cifar10", BURSTS).split(0).train.labels) == 96
    assert len(scenes(named("cifar10", BURSTS).split(0).validation.inputs)) > 6


def test_images_that_were_cached_with_the_plain_split_are_read_again(tmp_path):
    root, cache = write(tmp_path / "photos", BURSTS, map(str, MEANINGLESS)), Store(tmp_path / "runs").decoded
    pairs = list(zip(BURSTS, map(str, MEANINGLESS)))
    cache("own-photos", sources.stamp(root), partial(datasets.Dataset.of, "own-photos", pairs, pairs[::5]))
    assert load_dataset(root, cache=cache).digest == load_dataset(root).digest
