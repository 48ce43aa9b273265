"""Repeating a training step on a GPU without Python, which takes longer to launch a kernel than it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import torch
from torch import Tensor

Step = Callable[[Tensor], object]  # it learns from a batch of indices

_latest: dict[torch.device, torch.cuda.CUDAGraph] = {}  # each recording reuses the memory of the last


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


@contextmanager
def _on_side_stream(device: torch.device) -> Iterator[None]:
    """CUDA cannot record its default stream."""
    main, side = torch.cuda.current_stream(device), _side_stream(device)
    side.wait_stream(main)
    try:
        with torch.cuda.stream(side):
            yield
    finally:
        main.wait_stream(side)


class _Recording:
    """It runs the first batch as usual, records the second, and replays that for the others of its size."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.indices: Tensor | None = None  # where the graph reads its batch
        self.graph: torch.cuda.CUDAGraph | None = None

    def _record(self, indices: Tensor) -> torch.cuda.CUDAGraph:
        graph, last = torch.cuda.CUDAGraph(), _latest.get(indices.device)
        graph.capture_begin(last.pool() if last else None, capture_error_mode="thread_local")
        try:
            self.step(indices)
        except BaseException:  # Ctrl-C too, or the stream would be of no more use
            with suppress(RuntimeError):
                graph.capture_end()
            raise
        graph.capture_end()
        return graph

    def __call__(self, batch: Tensor) -> None:
        if self.indices is None:
            self.indices = batch.clone()
            self.step(batch)
        elif len(batch) != len(self.indices):
            self.step(batch)
        else:
            self.graph = self.graph or self._record(self.indices)
            self.indices.copy_(batch)
            self.graph.replay()


@contextmanager
def replaying(step: Step, device: torch.device) -> Iterator[Step]:
    """`step` as a CUDA graph. Its Python code runs only twice, so that code must do the same every time."""
    recording = _Recording(step)
    with _on_side_stream(device):
        yield recording
    if recording.graph:
        _latest[device] = recording.graph
