"""Named random streams, so that no result depends on what ran before it."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

import torch

CPU = torch.device("cpu")


@contextmanager
def seeded(*name: str | float, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch's generators from `name`, and put their states back afterwards."""
    generators = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()
        generators.append(torch.cuda.default_generators[device.index or 0])
    states = [generator.get_state() for generator in generators]
    for generator in generators:
        generator.manual_seed(int.from_bytes(sha256(repr(name).encode()).digest()[:7]))
    try:
        yield
    finally:
        for generator, state in zip(generators, states):
            generator.set_state(state)
