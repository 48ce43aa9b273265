import io

import numpy as np
import pytest
from PIL import Image

from hebbkit.images import decode

GREY = np.random.RandomState(0).randint(0, 256, (64, 48), dtype=np.uint8)


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return decode(buffer.getvalue(), "image")


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "16-bit", "rotated"])
def test_any_way_of_saving_gives_the_same_pixels(mode):
    image = Image.fromarray(GREY)
    if mode == "rotated":
        exif = Image.Exif()
        exif[0x0112] = 6
        pixels = saved(image.transpose(Image.Transpose.ROTATE_90), exif=exif)
    else:
        pixels = saved(
            Image.fromarray(GREY.astype(np.uint16) * 257) if mode == "16-bit" else image.convert(mode), "TIFF"
        )
    assert np.array_equal(pixels, image.convert("RGB").resize((32, 32), Image.Resampling.BILINEAR))


def test_transparent_pixels_are_white():
    assert (saved(Image.new("RGBA", (8, 8), (10, 20, 30, 0))) == 255).all()
