"""A tiny made-up data set."""

import numpy as np
from PIL import Image


def make_images(count, seed, classes=3):
    """Noise with a tint that gives the class away."""
    random = np.random.RandomState(seed)
    labels = np.arange(count) % classes
    images = random.randint(0, 200, (count, 32, 32, 3)) + 40 * np.eye(3, dtype=int)[labels % 3, None, None]
    return images.astype(np.uint8), labels


def write_folders(root, train=40, test=12, seed=0):
    for part, count in (("train", train), ("test", test)):
        for n, (image, label) in enumerate(zip(*make_images(count, seed + (part == "test")))):
            (folder := root / "cifar10" / part / f"class{label}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{n}.png")
    return root
