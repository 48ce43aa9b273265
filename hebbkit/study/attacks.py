"""Adversarial examples, by the Adversarial Robustness Toolbox. It comes with the `attacks` extra.

Images are (n, height, width, channels), with values from 0 to 255. An attack's size is the most by which
it may change a value.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from art.attacks.evasion import ProjectedGradientDescentPyTorch, SquareAttack
from art.estimators.classification import PyTorchClassifier
from torch import Tensor, nn

from hebbkit.base.files import Record
from hebbkit.data.datasets import Examples

WHITE = 255
STEPS = 50  # of the gradient attack
STEP_SHARE = 0.1  # of its size
QUERIES = 1000  # of Square
BATCH = 500


@contextmanager
def _seeded_numpy() -> Iterator[None]:
    """The toolbox draws from NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)


def _wrapped(model: nn.Module, images: Tensor) -> PyTorchClassifier:
    return PyTorchClassifier(
        model.eval(),
        nn.CrossEntropyLoss(),
        input_shape=tuple(images.shape[1:]),
        nb_classes=model(images[:1]).shape[1],
        channels_first=False,
        clip_values=(0, WHITE),
        device_type="gpu" if images.is_cuda else "cpu",
    )


def _generate(attack: ProjectedGradientDescentPyTorch | SquareAttack, examples: Examples) -> Tensor:
    images, labels = examples
    one_hot = np.eye(attack.estimator.nb_classes, dtype=np.float32)[labels.cpu().numpy()]
    with _seeded_numpy():
        changed = attack.generate(images.float().cpu().numpy(), one_hot)
    return torch.from_numpy(changed).to(images.device)


def gradient(model: nn.Module, examples: Examples, size: float, steps: int = STEPS) -> Tensor:
    """Projected gradient descent (Madry et al., 2018): small steps up the loss, from a random start."""
    attack = ProjectedGradientDescentPyTorch(
        _wrapped(model, examples.inputs),
        eps=float(size),
        eps_step=size * max(STEP_SHARE, 2 / steps),  # few steps must still be able to cross the box
        max_iter=steps,
        num_random_init=1,
        batch_size=BATCH,
        verbose=False,
    )
    return _generate(attack, examples)


def square(model: nn.Module, examples: Examples, size: float, queries: int = QUERIES) -> Tensor:
    """Square (Andriushchenko et al., 2020): try random squares, and keep those that help. No gradients."""
    wrapped = _wrapped(model, examples.inputs)
    attack = SquareAttack(wrapped, eps=float(size), max_iter=queries, batch_size=BATCH, verbose=False)
    return _generate(attack, examples)


@torch.no_grad()
def _is_right(model: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    return model(images).argmax(1) == labels


def _percent(standing: Tensor) -> float:
    return round(100 * int(standing.sum()) / len(standing), 4)


def survival(
    models: dict[str, nn.Module],
    examples: Examples,
    sizes: Sequence[float],
    steps: int = STEPS,
    queries: int = QUERIES,
) -> list[Record]:
    """For each model and size, its accuracy in percent as the three attacks are tried in turn.

    `gradient` is its accuracy under the gradient attack. `transfer` also counts the images that were made
    to fool the other models, and `worst` counts Square's too. A smaller size's successes count as well.
    """
    images, labels = examples
    sizes = sorted(sizes)
    made = {
        size: {name: gradient(model, examples, size, steps) for name, model in models.items()}
        for size in sizes
    }
    rows = []
    for name, model in models.items():
        clean = _is_right(model, images, labels)
        standing = {attack: clean.clone() for attack in ("gradient", "transfer", "worst")}
        rows.append({"method": name, "size": 0} | dict.fromkeys(standing, _percent(clean)))
        for size in sizes:
            standing["gradient"] &= _is_right(model, made[size][name], labels)
            for changed in made[size].values():
                standing["transfer"] &= _is_right(model, changed, labels)
            left = standing["worst"] & standing["transfer"]
            if left.any():
                rest = examples.take(left)
                left[left.clone()] = _is_right(model, square(model, rest, size, queries), rest.labels)
            standing["worst"] = left
            rows.append({"method": name, "size": size} | {key: _percent(x) for key, x in standing.items()})
    return rows
