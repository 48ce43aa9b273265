"""Other sides than 32, and more channels than three."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hebbkit.base.errors import InputError
from hebbkit.base.progress import silent
from hebbkit.data import duplicates
from hebbkit.data.images import arrays
from hebbkit.data.images.pixels import for_display
from hebbkit.data.images.reading import Wanted

AUTO = Wanted(None, None)


def read(X, wanted=AUTO, scale=None):
    return arrays.to_images(arrays.to_items(X), scale, silent, wanted=wanted)


def noise(*shape, top=250):
    return np.random.RandomState(0).randint(0, top, shape).astype(np.uint8)


@given(st.lists(st.integers(8, 100), min_size=1, max_size=5))
def test_the_side_follows_the_median(sides):
    images, _ = read([noise(side, 8, 3) for side in sides])
    assert images.shape[1] == (32 if np.median(sides) < 48 else 64)


@given(st.integers(4, 14), st.booleans())
def test_each_channel_is_resized_as_a_grey_image_would_be(channels, channels_first):
    X = noise(2, 40, 50, channels)
    images, _ = read(np.moveaxis(X, 3, 1) if channels_first else X, Wanted(20, None))
    expected = [Image.fromarray(plane).resize((20, 20), Image.BILINEAR) for plane in np.moveaxis(X[1], 2, 0)]
    assert np.array_equal(images[1], np.dstack(expected))
    assert for_display(images[1]).shape == (20, 20, 3)


def test_a_square_image_can_have_more_channels_than_pixels_a_side():
    X = noise(2, 32, 32, 50)
    assert np.array_equal(read(X)[0], X)
    with pytest.raises(InputError, match="300 channels, and the limit is 256"):
        read(noise(1, 8, 8, 300))


def test_a_faint_channel_keeps_its_detail_in_fit_and_after():
    X = noise(6, 32, 32, 5) * np.array([200, 200, 200, 200, 1], np.uint16)
    images, scale = read(X)
    assert np.abs(images[..., 4].astype(int) - X[..., 4]).max() <= 7
    assert np.array_equal(read(X[:1], Wanted(32, 5), scale)[0], images[:1])


@pytest.mark.parametrize("layout", ["imagej", "planes", "samples"])
def test_a_tiff_of_many_channels_reads_as_its_array(tmp_path, layout):
    X = noise(1, 32, 32, 6).astype(np.uint16) * 50
    path, planes = tmp_path / "bands.tif", np.moveaxis(X[0], 2, 0)
    if layout == "imagej":
        tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "CYX"})
    elif layout == "planes":
        tifffile.imwrite(path, planes, photometric="minisblack", planarconfig="separate")
    else:
        tifffile.imwrite(path, X[0], photometric="minisblack", planarconfig="contig")
    assert np.array_equal(read([path])[0], read(X)[0]) and read([path])[0].shape[3] == 6


def test_a_fourth_channel_is_transparency_only_if_most_images_reach_opaque():
    X = noise(5, 32, 32, 4)
    X[:2, 0, 0, 3] = 255
    assert np.array_equal(read(X)[0], X)
    X[..., 3] = 255
    assert np.array_equal(read(X)[0], X[..., :3])
    assert np.array_equal(read(X, Wanted(32, 4))[0], X)


def test_an_odd_number_of_channels_is_named():
    five, three = noise(32, 32, 5), noise(32, 32, 3)
    with pytest.raises(InputError, match=r"X\[0\] \(it has 3 or fewer channels, and the other images have 5"):
        read([three, five, five])


def test_copies_are_found_at_any_shape():
    blocks = noise(6, 8, 8, 5).repeat(8, 1).repeat(8, 2)
    images = np.concatenate([blocks, blocks[:1] + 3])
    assert duplicates.groups(images, np.zeros(7, int)).tolist() == [0, 1, 2, 3, 4, 5, 0]
