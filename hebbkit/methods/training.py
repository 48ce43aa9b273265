"""The epoch loop that every method shares: batches, the SGD schedule, epoch selection and resuming."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hebbkit.base.errors import DivergedError
from hebbkit.base.progress import Report, silent
from hebbkit.base.streams import CPU, seeded
from hebbkit.methods.settings import Settings

MOMENTUM = 0.9
FIRST_HALVING = 11  # the epoch, counted from 1, at which SGD's rate first halves
SGD_SETTINGS = ("batch_size", "lr", "halve_every", "validation", "precision")
_DIVERGED = 1e6  # healthy weights stay near 1, and BN can hide huge ones until they overflow

State = dict[str, Any]


def check_weights(model: nn.Module, remedy: str) -> None:
    checks = [buffer.isfinite().all() for buffer in model.buffers()]
    for weight in model.parameters():
        peak = torch.stack(weight.detach().aminmax()).abs().max()
        checks.append(peak < _DIVERGED)  # which is false of NaN
    if checks and not torch.stack(checks).all():  # read once, as each reading waits for a GPU
        raise DivergedError(f"The weights diverged, so this run was not stored. {remedy}")


@dataclass
class Trainer:
    """One training run. Each epoch has its own random stream, so resuming changes nothing."""

    settings: Settings
    stream: tuple[str | float, ...]
    device: torch.device = CPU
    report: Report = silent
    resume: State | None = None  # what `save` was last given
    save: Callable[[State], object] = lambda state: None
    schedule: Callable[[int], float] | None = None  # in place of the paper's

    def autocast(self) -> torch.autocast:
        enabled = self.settings.precision == "bfloat16"
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=False)

    def lr_at(self, epoch: int) -> float:
        """SGD's learning rate in an epoch, counted from 1."""
        if self.schedule:
            return self.schedule(epoch)
        halvings = (epoch - FIRST_HALVING) // self.settings.halve_every + 1
        return self.settings.lr / 2 ** max(0, halvings)

    def _epoch(self, step: Callable[[Tensor], object], size: int, epoch: int, epochs: int) -> None:
        batches = torch.randperm(size).to(self.device).split(self.settings.batch_size)
        for n, batch in enumerate(batches):
            step(batch)
            self.report((epoch - 1 + n / len(batches)) / epochs)

    def run(
        self,
        model: nn.Module,
        step: Callable[[Tensor], object],
        size: int,
        epochs: int,
        score: Callable[[], float] | None = None,
        optimiser: torch.optim.Optimizer | None = None,
    ) -> list[float]:
        """Call `step` on shuffled batches of indices below `size`, and return each epoch's score.

        The model ends in eval mode, at its first best-scoring epoch, or without a score at its last.
        Without validation, `score` is never called.
        """
        done, scores, best = 0, [], None
        if self.resume:
            done, scores, best = self.resume["epoch"], self.resume["scores"], self.resume["best"]
            model.load_state_dict(self.resume["model"])
            if optimiser:
                optimiser.load_state_dict(self.resume["optimiser"])

        for epoch in range(done + 1, epochs + 1):
            if optimiser:
                optimiser.param_groups[0]["lr"] = self.lr_at(epoch)
            with seeded(*self.stream, epoch, device=self.device):
                model.train()
                self._epoch(step, size, epoch, epochs)
                check_weights(model, "Lower lr." if optimiser else "Lower hebbian_lr, or check the rule.")
                if score and self.settings.validation:
                    model.eval()
                    with torch.no_grad(), self.autocast():
                        scores.append(score())
            if scores and scores[-1] > max(scores[:-1], default=-torch.inf):
                best = {name: value.clone() for name, value in model.state_dict().items()}
            if epoch < epochs:
                state = {"epoch": epoch, "scores": scores, "best": best, "model": model.state_dict()}
                self.save(state | {"optimiser": optimiser.state_dict() if optimiser else None})

        if best:
            model.load_state_dict(best)
        model.eval().zero_grad()
        return scores

    def sgd(
        self,
        model: nn.Module,
        loss: Callable[[Tensor], Tensor],
        size: int,
        epochs: int,
        score: Callable[[], float] | None,
        weight_decay: float,
    ) -> list[float]:
        """`run`, with Nesterov steps down `loss(indices)`."""
        optimiser = torch.optim.SGD(
            model.parameters(), momentum=MOMENTUM, weight_decay=weight_decay, nesterov=True, fused=True
        )

        @torch.enable_grad()
        def step(batch: Tensor) -> None:
            optimiser.zero_grad()
            with self.autocast():
                value = loss(batch)
            value.backward()
            optimiser.step()

        return self.run(model, step, size, epochs, score, optimiser)
