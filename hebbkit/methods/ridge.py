"""A linear read-out in closed form, which chooses its own settings from the labelled examples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hebbkit.methods.interfaces import Features, Fitted, ReadOut, Task
from hebbkit.methods.regression import factorise, leave_one_out, moments, predict, regress, sums
from hebbkit.methods.training import Trainer
from hebbkit.nn.chunks import in_chunks
from hebbkit.nn.heads import fixed_linear

_TINY = 1e-12  # equal scores have no spread at all
_CONFIDENCES = [quarters / 4 for quarters in range(2, 25)]  # these scale the scores, and change no answer


@dataclass(frozen=True)
class Ridge(ReadOut):
    """Ridge regression as a read-out. It needs no validation images."""

    penalties: tuple[float, ...] = (0.1, 0.3, 1.0, 3.0, 10.0)  # for features of about unit length
    left_out: int = 1000  # the most examples on which they are compared
    plenty: int = 10_000  # from this many labels on, margins take the place of self-training
    margin_rounds: int = 8
    self_trains: bool = True
    rounds: int = 3  # of self-training, at most
    percent_per_round: int = 20  # the leave-one-out accuracy that earns a round
    guesses: int = 3000  # all the guesses together weigh at most as much as this many labels
    sharpness: float = 3.0  # of the softmax that turns scores into guesses
    refit_penalty: float = 0.3  # a larger one would blur the classes further in every round
    most_lost: float = 0.1  # the share of its examples that a class may lose to self-training
    counting_sharpness: float = 10.0  # of the softmax by which they are counted
    steps: int = 10  # between the plain weights and the self-trained ones
    balanced: bool = False  # classes known to be equally common, as in the benchmarks, need no protection

    @property
    def wants_unlabelled(self) -> bool:
        return self.self_trains

    def for_uneven_classes(self) -> Self:
        return replace(self, balanced=False)

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        with trainer.autocast():
            x = task.train.at(task.layer, trainer.report).float()
        unlabelled = x[task.unlabelled] if self.self_trains else None
        return self.fit_to(task, x[task.labelled], unlabelled, lambda features: features.at(task.layer))

    def fit_to(
        self, task: Task, x: Tensor, unlabelled: Tensor | None, read: Callable[[Any], Tensor]
    ) -> Fitted:
        """A classifier on x. `read` makes the same rows from other images' `Features`."""
        return classifier(task, fit(x, task.labels, task.classes, unlabelled, self), read)


def classifier(task: Task, head: nn.Linear, read: Callable[[Any], Tensor]) -> Fitted:
    """The head, always in float32, on the rows that `read` makes from `Features`."""

    def logits(features: Features) -> Tensor:
        rows = read(features)
        with torch.autocast(rows.device.type, enabled=False):
            return in_chunks(head, rows.float())

    return Fitted(task.train.net, head, logits)


def class_weights(labels: Tensor, classes: int) -> Tensor:
    """Weights that even out the classes as far as chance explains their counts (James-Stein shrinkage)."""
    counts = labels.bincount(minlength=classes)
    even = len(labels) / classes
    chi_square = (counts - even).square().sum() / even
    chance = ((classes - 1) / chi_square).clamp(max=1)
    return (chance * even + (1 - chance) * counts) / counts.clamp(min=1)


def _centred(scores: Tensor) -> Tensor:
    return scores - scores.mean(1, keepdim=True)


def _targets(labels: Tensor, classes: int) -> Tensor:
    return _centred(F.one_hot(labels, classes) * class_weights(labels, classes))


def _spread(scores: Tensor) -> Tensor:
    return _centred(scores).square().mean().sqrt() + _TINY


def _spaced(count: int, settings: Ridge) -> slice:
    """As many of the examples as are worth leaving out in turn."""
    return slice(None, None, math.ceil(count / settings.left_out))


def _rounds_earned(left_out: Tensor, labels: Tensor, settings: Ridge) -> int:
    """Poor guesses feed on themselves, so the worse the accuracy, the fewer the rounds."""
    right = int((left_out.argmax(1) == labels).sum())
    percent = 100 * right // len(labels)
    return min(settings.rounds, percent // settings.percent_per_round)


def _head_start(labels: Tensor, classes: int) -> Tensor:
    """The log-odds that each class owes to its number of labels alone. A class with none gets no help."""
    totals = labels.bincount(minlength=classes) * class_weights(labels, classes)
    return (totals / totals.max()).log().where(totals > 0, 0)


def _self_train(
    weights: Tensor, x: Tensor, labels: Tensor, unlabelled: Tensor, rounds: int, settings: Ridge
) -> Tensor:
    """Fit again and again to the labels, and to the last fit's soft guesses for the unlabelled examples.

    A head start would grow with every round until the rare classes were gone, so the guesses are made
    without it (logit adjustment).
    """
    classes = weights.shape[1]
    share = min(1, settings.guesses / len(unlabelled))
    factor = factorise(moments(unlabelled).mul_(share).add_(moments(x)), settings.refit_penalty)
    from_labels = sums(x, _targets(labels, classes))
    head_start = 0 if settings.balanced else _head_start(labels, classes)
    for _ in range(rounds):
        scores = predict(unlabelled, weights)
        guesses = (settings.sharpness * scores / _spread(scores) - head_start).softmax(1)
        from_guesses = share * sums(unlabelled, guesses - 1 / classes)
        weights = torch.cholesky_solve(from_labels + from_guesses, factor)
    return weights


def _spare_every_class(
    plain: Tensor, trained: Tensor, labels: Tensor, unlabelled: Tensor, settings: Ridge
) -> Tensor:
    """Go from the plain weights towards the self-trained ones, as far as no class loses many examples.

    A class's examples are the unlabelled ones that the plain weights give it. They are counted softly, so
    that a class which wins few of them, or none, is protected too.
    """

    def members(weights: Tensor) -> Tensor:
        scores = predict(unlabelled, weights)
        return (settings.counting_sharpness * scores / _spread(scores)).softmax(1)[:, labels.unique()]

    plain = plain / _spread(predict(unlabelled, plain))
    trained = trained / _spread(predict(unlabelled, trained))
    before = members(plain)
    for steps in range(settings.steps, 0, -1):
        weights = plain.lerp(trained, steps / settings.steps)
        lost = (before - members(weights)).relu().sum(0)
        if (lost <= settings.most_lost * before.sum(0)).all():
            return weights
    return plain


def _confidence(left_out: Tensor, labels: Tensor) -> float:
    """The spread of scores at which their softmax best predicts the labels that were left out."""
    scores = left_out / _spread(left_out)
    return min(_CONFIDENCES, key=lambda confidence: float(F.cross_entropy(confidence * scores, labels)))


def left_out_scores(x: Tensor, labels: Tensor, classes: int, settings: Ridge) -> Tensor:
    """Each example's scores from a regression on the others."""
    return leave_one_out(x, _targets(labels, classes), settings.penalties)[1]


def left_out_error(x: Tensor, labels: Tensor, classes: int, settings: Ridge) -> float:
    """The squared error of such scores, as a share of what scores of zero would give."""
    some = _spaced(len(x), settings)
    targets = _targets(labels, classes)[some]
    scores = leave_one_out(x[some], targets, settings.penalties)[1]
    return float((scores - targets).square().sum() / targets.square().sum())


@torch.no_grad()
def fit(
    x: Tensor, labels: Tensor, classes: int, unlabelled: Tensor | None = None, settings: Ridge | None = None
) -> nn.Linear:
    """Ridge regression on one-hot labels, scaled so that its softmax is roughly calibrated.

    With few labels, it then self-trains on the `unlabelled` examples, as far as that harms no class.
    """
    settings = settings or Ridge()
    unlabelled = x[:0] if unlabelled is None else unlabelled
    targets = _targets(labels, classes)
    some = _spaced(len(x), settings)
    penalty, left_out = leave_one_out(x[some], targets[some], settings.penalties)

    if len(x) >= settings.plenty:
        weights = regress(x, targets, penalty, settings.margin_rounds)
    else:
        weights = regress(x, targets, penalty, margin_rounds=0)
        rounds = _rounds_earned(left_out, labels[some], settings)
        if rounds and len(unlabelled):
            trained = _self_train(weights, x, labels, unlabelled, rounds, settings)
            if not settings.balanced:
                trained = _spare_every_class(weights, trained, labels, unlabelled, settings)
            weights = trained

    seen = unlabelled if len(unlabelled) else x
    weights *= _confidence(left_out, labels[some]) / _spread(predict(seen, weights))
    return fixed_linear(weights[:-1].T.contiguous(), weights[-1].clone())
