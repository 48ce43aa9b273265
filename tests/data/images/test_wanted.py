"""What `Wanted` asks for, on files and on messy sets."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hebbkit.base.errors import InputError
from hebbkit.base.progress import silent
from hebbkit.data import photos
from hebbkit.data.folders import read_folder
from hebbkit.data.images.arrays import to_images, to_items
from hebbkit.data.images.pixels import for_display
from hebbkit.data.images.reading import Wanted

AUTO = Wanted(None, None)
GREY = {"photometric": "minisblack"}


def noise(*shape):
    return np.random.RandomState(0).randint(0, 256, shape, np.uint8)


def read(images, wanted=AUTO, scale=None):
    return to_images(to_items(images), scale, silent, wanted=wanted)[0]


def resized(image, side):
    planes = [Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0)]
    return np.dstack([plane.resize((side, side), Image.Resampling.BILINEAR) for plane in planes])


@given(st.lists(st.integers(40, 56), min_size=1, max_size=6))
def test_the_side_follows_the_median_of_the_longer_sides(sides):
    images = [noise(8, side) if n % 2 else Image.new("RGB", (8, side)) for n, side in enumerate(sides)]
    side = 32 if np.median(sides) < 48 else 64
    assert read(images).shape[1:] == read(images[::-1]).shape[1:] == (side, side, 3)


@pytest.mark.parametrize("wanted", [Wanted(15), Wanted(257), Wanted(32, 2), Wanted(32, 257)])
def test_a_shape_out_of_range_is_refused(wanted):
    with pytest.raises(InputError, match="256"):
        read([noise(8, 8)], wanted)


@pytest.mark.parametrize("side", [16, 64, 128])
def test_a_large_jpeg_is_upright_and_accurate_at_any_side(tmp_path, side):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(photos.photos()[0].numpy()).resize((1601, 1203)).save(tmp_path / "a.jpg", exif=exif)
    exact = read([Image.open(tmp_path / "a.jpg")], Wanted(side))
    error = np.abs(read([tmp_path / "a.jpg"], Wanted(side)).astype(int) - exact)
    assert error.max() <= 6 and error.mean() < 0.5  # as at 32 pixels


@given(st.integers(4, 14), st.integers(16, 40), st.booleans(), st.sampled_from([1, np.uint16(257), 1 / 255]))
def test_every_channel_is_kept_in_fit_and_later(channels, side, first, unit):
    x = noise(2, 20, 24, channels)
    form = (np.moveaxis(x, 3, 1) if first else x) * unit
    images, scale = to_images(to_items(form), None, silent, wanted=Wanted(side, None))
    assert np.array_equal(images, [resized(image, side) for image in x])
    assert all(len(levels.black) == len(levels.white) == channels for levels in scale.values())
    assert np.array_equal(read(form[1:], Wanted(side, channels), scale), images[1:])


@pytest.mark.parametrize(
    ("shape", "channels"), [((16, 16, 200), 200), ((200, 16, 16), 200), ((13, 20, 16), 13), ((9, 20, 9), 9)]
)
def test_the_channel_axis_follows_the_documented_rules(shape, channels):
    assert read([noise(*shape)]).shape == (1, 32, 32, channels)


def test_a_weak_channel_gets_a_scale_of_its_own():
    x = noise(3, 32, 32, 13).astype(np.uint16) * 40
    x[..., 9] = x[..., 9] // 400 + 1000
    images, scale = to_images(to_items(x), None, silent, wanted=AUTO)
    assert (np.ptp(images, axis=(0, 1, 2)) == 255).all()
    assert np.array_equal(read(x[:1], Wanted(32, 13), scale), images[:1])


@pytest.mark.filterwarnings("ignore:.*are stored as RGB")
@pytest.mark.parametrize("channels", [4, 5, 13])
@pytest.mark.parametrize("unit", [1, np.uint16(257)])
@pytest.mark.parametrize(
    ("first", "options"),
    [
        (True, {}),
        (False, {}),
        (True, {"imagej": True, "metadata": {"axes": "CYX"}}),
        (True, GREY | {"ome": True, "metadata": {"axes": "CYX"}}),
        (True, GREY | {"planarconfig": "separate", "metadata": None}),
        (False, GREY | {"planarconfig": "contig", "metadata": None}),
    ],
)
def test_a_tiff_keeps_every_channel(tmp_path, channels, unit, first, options):
    x = noise(40, 50, channels)
    tifffile.imwrite(tmp_path / "a.tif", (np.moveaxis(x, 2, 0) if first else x) * unit, **options)
    assert np.array_equal(read([tmp_path / "a.tif"])[0], resized(x, 64))
    assert np.array_equal(read([tmp_path / "a.tif"], Wanted(16, channels))[0], resized(x, 16))


def test_transparency_is_decided_for_the_whole_set(tmp_path):
    x = noise(3, 32, 32, 4)
    x[0, ..., 3] = 255
    assert np.array_equal(read(x), x)
    x[1, ..., 3] = 255 * (x[1, ..., 0] > 99)
    on_white = read(x, Wanted())
    assert np.array_equal(read(x), on_white)
    assert np.array_equal(read(x, Wanted(32, 4)), x)
    for n, image in enumerate(x):
        tifffile.imwrite(tmp_path / f"{n}.tif", image)
    assert np.array_equal(read_folder(tmp_path, wanted=AUTO).images, on_white)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_an_editors_soft_transparency_stays_transparency(tmp_path, name):
    Image.fromarray(noise(32, 32, 4)).save(tmp_path / name)
    assert np.array_equal(read([tmp_path / name]), read([noise(32, 32, 4)], Wanted()))


@pytest.mark.parametrize(
    ("counts", "wanted", "cause"),
    [
        ((5, 5, 3), AUTO, r"X\[2\] \(it has 3 or fewer channels, and the other images have 5"),
        ((3, 1, 4), AUTO, r"X\[2\] \(it has 4 channels, and the other images have 3"),
        ((5, 6), AUTO, r"X\[0\] \(it has 5 channels, and the other images have 6"),
        ((1,), Wanted(32, 5), "3 or fewer channels, and the images in fit have 5"),
        ((300,), AUTO, "300 channels, and the limit is 256"),
    ],
)
def test_another_number_of_channels_is_named(counts, wanted, cause):
    with pytest.raises(InputError, match=cause):
        read([noise(8, 8, count) for count in counts], wanted)


def test_a_folder_skips_its_odd_files_but_not_a_blank_one(tmp_path):
    for name, values in {"a": noise(8, 8, 5), "b": 0 * noise(8, 8, 5), "c": noise(8, 8, 3)}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", values)
    tifffile.imwrite(tmp_path / "z.tif", noise(5, 8, 8), imagej=True, metadata={"axes": "ZYX"})
    folder = read_folder(tmp_path, wanted=AUTO)
    assert folder.images.shape == (2, 32, 32, 5)
    assert "3 or fewer" in folder.skipped["c.tif"] and "z-stack" in folder.skipped["z.tif"]


@given(st.integers(1, 20))
def test_every_channel_shows_in_the_display(channels):
    for image in 255 * np.eye(channels, dtype=np.uint8):
        shown = for_display(np.tile(image, (5, 6, 1)))
        assert shown.shape == (5, 6, 3) and shown.dtype == np.uint8 and shown.any()
