"""Feedback on a lesson's exercises. It never raises, so Run All gets past unfinished ones."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hebbkit.base.errors import InputError
from hebbkit.base.streams import seeded
from hebbkit.sweep.fingerprints import fingerprint

SIZES = (1, 2, 3, 4, 5)
TRIALS = 8  # of each size
_JITTER = 1e-5


def numbers(*shape: int, low: float = -3, high: float = 3) -> Tensor:
    """Random numbers with one decimal, so that a case can be worked through by hand."""
    return torch.empty(shape).uniform_(low, high).round(decimals=1)


def _as_array(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        value = value.detach().tolist()
    return np.asarray(value, dtype=float)


def _agree(got: Any, expected: Any) -> bool:
    got, expected = _as_array(got), _as_array(expected)
    same_shape = got.shape == expected.shape or (expected.ndim == 0 and got.size == 1)
    return same_shape and np.allclose(got, expected, rtol=1e-3, atol=1e-4)


def _text(value: Any) -> str:
    return str(value) if isinstance(value, int) else str(_as_array(value).round(4).tolist())


def _jittered(value: Any) -> Any:
    if not (isinstance(value, Tensor) and value.is_floating_point()):
        return value
    return value * (1 + _JITTER * torch.randn_like(value))


class Case(NamedTuple):
    arguments: tuple
    expected: Any

    def given_to(self, function: Callable) -> Any:
        return function(*deepcopy(self.arguments))  # which it may change in place


@dataclass(frozen=True)
class Exercise:
    """It compares an answer with `solution` on many inputs, from the smallest up."""

    solution: Callable
    inputs: Callable[[int], tuple]  # random arguments of a size, which runs from 1 to 5
    hint: str
    mistakes: Mapping[str, Callable]  # what to tell a student whose answer behaves like each of these
    is_rule: bool = False  # then a sweep must accept it too

    @cached_property
    def _cases(self) -> list[Case]:
        """A case with a tie is left out, as right answers can break the tie in different ways."""
        cases = []
        with seeded("exercise"):
            for size in np.repeat(SIZES, TRIALS).tolist():
                arguments = self.inputs(size)
                expected = self.solution(*arguments)
                nearby = (self.solution(*map(_jittered, arguments)) for _ in range(TRIALS))
                if all(_agree(value, expected) for value in nearby):
                    cases.append(Case(arguments, expected))
        return cases

    def _fault(self, answer: Callable, case: Case) -> str | None:
        names = inspect.signature(self.solution).parameters
        given = ", ".join(f"{name}={_text(value)}" for name, value in zip(names, case.arguments))
        try:
            got = case.given_to(answer)
            if got is None:
                return "your function returns nothing. Is a `return` missing?"
            if not _agree(got, case.expected):
                return f"for {given}\nit gives {_text(got)}, and should give {_text(case.expected)}."
        except Exception as error:
            return f"for {given}\nit raises {type(error).__name__}: {error}"
        return None

    def _advice(self, answer: Callable) -> str:
        for advice, mistake in self.mistakes.items():
            alike = (Case(case.arguments, case.given_to(mistake)) for case in self._cases)
            if not any(self._fault(answer, case) for case in alike):
                return advice
        return f"Hint: {self.hint}"

    def _is_blank(self, answer: Callable) -> bool:
        try:
            return self._cases[0].given_to(answer) is ...
        except Exception:
            return False

    def _fault_as_a_rule(self, answer: Callable) -> str | None:
        before = self._cases[-1].arguments
        x, y, w = deepcopy(before)
        answer(x, y, w)
        if not (torch.equal(x, before[0]) and torch.equal(w, before[2])):
            return "the values are right, but a rule must leave x and w as they are."
        try:
            fingerprint(answer)
        except InputError as error:
            return (
                f"the values are right, but a sweep would refuse this rule. {error}\n"
                "A sweep also tries it in float64, so write `.to(y.dtype)` in place of `.float()`."
            )
        return None

    def _verdict(self, answer: Callable) -> str:
        if self._is_blank(answer):
            return "Not attempted yet."
        for case in self._cases:
            fault = self._fault(answer, case)
            if fault:
                return f"Not yet: {fault}\n{self._advice(answer)}"
        fault = self._fault_as_a_rule(answer) if self.is_rule else None
        return f"Not yet: {fault}" if fault else "Correct."

    def check(self, answer: Callable) -> None:
        print(self._verdict(answer))
