"""Whether a family has the outcome's shape, judged where no mixture can disguise it.

At a posterior draw, the ranks of the outcomes under their own distributions are uniform if the
model is right. Legendre polynomials measure how far they are from that: Neyman's smooth test.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import chdtrc, ndtr

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.populations import CHUNK_PEOPLE
from cedcli.model.posterior import Posterior

DEGREE = 6  # beyond location, spread, skew and tails, two that see a floor or a ceiling
FALSE_ALARMS = 0.001
LEAST_VARIANCE = 0.15  # below it, a direction is mostly fitted away and its variance is noise
DOUBT = 20  # draws; with few, their covariance is not believed


class GroupShape(NamedTuple):
    response: str
    family: str
    cell: str
    people: int
    p_value: float


class ShapeCheck:
    """It has no groups to test where there is nothing to assume or to separate."""

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._responses = posterior, posterior.mixture.responses
        self._people: dict[tuple[int, int], Array] = {}  # by response and cell
        self.applies = False
        for index, response in enumerate(self._responses):
            mixed = not response.groups or any(len(cells) > 1 for cells in response.groups)
            if response.family.assumes_shape and posterior.mixture.steps and mixed:
                self.applies = True
                sure = np.where(np.isnan(response.values), -1, response.sure_cell)
                for cell in np.unique(sure[sure >= 0]).tolist():
                    self._people[index, cell] = np.flatnonzero(sure == cell)

    def components(self, parameters: Parameters, generator: np.random.Generator) -> Array:
        """(draw, group, degree). Under the model, each is standard normal."""
        draws = len(parameters.values)
        result = np.zeros((draws, len(self._people), DEGREE))
        for index, ((response, cell), group) in enumerate(self._people.items()):
            for people in np.array_split(group, 1 + len(group) // CHUNK_PEOPLE):
                scores = self._posterior.scores(parameters, response, cell, people, generator)
                terms = legendre.legvander(2 * ndtr(scores) - 1, DEGREE)
                result[:, index] += terms[..., 1:].sum(axis=1) / np.sqrt(len(group))
        return result * np.sqrt(2 * np.arange(1, DEGREE + 1) + 1)

    def judge(self, components: Array) -> list[GroupShape]:
        """Each group, then a response's together: a misfit is usually of the same kind in each."""
        found = []
        for index, response in enumerate(self._responses):
            own = [at for at, key in enumerate(self._people) if key[0] == index]
            groups = {
                response.cells[cell].name: len(people)
                for (of, cell), people in self._people.items()
                if of == index
            }
            sizes, draws = np.array([*groups.values()]), np.nan_to_num(components[:, own])
            tests = [(*each, _p_value(draws[:, at])) for at, each in enumerate(groups.items())]
            if len(groups) > 1:
                pooled = _p_value(np.sqrt(sizes / sizes.sum()) @ draws)
                tests.append((" with ".join(groups), int(sizes.sum()), pooled))
            found += [GroupShape(response.name, response.family.name, *each) for each in tests]
        return found


def _p_value(draws: Array) -> float:
    """The components' means have a variance of 1, less that which the draws show."""
    mean = draws.mean(axis=0)
    removed = (draws - mean).T @ (draws - mean) / (len(draws) + DOUBT)
    variances, directions = np.linalg.eigh(np.eye(DEGREE) - removed)
    statistic = np.sum((mean @ directions) ** 2 / np.maximum(variances, LEAST_VARIANCE))
    return float(chdtrc(DEGREE, statistic))


def misfits(groups: list[GroupShape]) -> list[GroupShape]:
    return [group for group in groups if group.p_value < FALSE_ALARMS / len(groups)]
