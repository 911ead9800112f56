"""A yes or a no, decided by one column of the design against one threshold."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.mixture import Design

TIE = 1e-5  # standardized; a value this near a threshold is on it, whatever the rounding


class Rule(NamedTuple):
    column: int  # 0 if the answer is the same for everyone
    cut: float  # standardized
    below: bool  # the side that gets a yes

    @classmethod
    def constant(cls, answer: bool) -> Rule:
        return cls(0, np.inf, answer)

    @classmethod
    def at(cls, design: Design, column: int, threshold: float, *, below: bool) -> Rule:
        cut = (threshold - design.centre[column - 1]) / design.scale[column - 1]
        return cls(column, float(cut) - TIE, below)

    def holds(self, values_of: Callable[[int], Array]) -> Array:
        if not self.column:
            return np.array(self.below)
        return (values_of(self.column) < self.cut) == self.below

    def describe(self, design: Design) -> str:
        at = self.column - 1
        threshold = design.centre[at] + design.scale[at] * self.cut
        return f"{design.names[at]} is {'below' if self.below else 'above'} {threshold:.3g}"


def exact_rule(answers: Array, matrix: Array, columns: Iterable[int]) -> Rule | None:
    """One that gives these answers, for these rows of the design, without exception."""
    if answers.all() or not answers.any():
        return Rule.constant(bool(answers.all()))
    for column in columns:
        for below in (True, False):
            low, high = matrix[answers == below, column], matrix[answers != below, column]
            if low.max() < high.min():
                return Rule(column, float(low.max() + high.min()) / 2, below)
    return None
