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
    cell: str
    people: int
    p_value: float


class ShapeCheck:
    """Of one response. It has no groups to test where there is nothing to assume or to separate."""

    def __init__(self, posterior: Posterior, response: int) -> None:
        self._posterior, self._index = posterior, response
        self._response = observed = posterior.mixture.responses[response]
        possible = posterior.mixture.possible
        known = (possible.sum(axis=1) == 1) & ~np.isnan(observed.values)
        group = observed.observed_group[np.arange(len(possible)), possible.argmax(axis=1)]
        self._people: dict[int, Array] = {}
        self.applies = observed.family.assumes_shape and max(map(len, observed.groups)) > 1
        for index, cells in enumerate(observed.groups):
            people = np.flatnonzero(known & (group == index))
            if self.applies and len(cells) == 1 and len(people):
                self._people[cells[0]] = people

    def components(self, parameters: Parameters, generator: np.random.Generator) -> Array:
        """(draw, group, degree). Under the model, each is standard normal."""
        draws = len(parameters.values)
        result = np.zeros((draws, len(self._people), DEGREE))
        for index, (cell, group) in enumerate(self._people.items()):
            for people in np.array_split(group, 1 + len(group) // CHUNK_PEOPLE):
                everyone = np.ones((draws, len(people)), bool)
                ranks = self._posterior.ranks(parameters, self._index, cell, people, everyone)
                scores = ranks.normal_score(
                    np.tile(self._response.values[people], draws), generator
                )
                terms = legendre.legvander(2 * ndtr(scores.reshape(draws, -1)) - 1, DEGREE)
                result[:, index] += terms[..., 1:].sum(axis=1) / np.sqrt(len(group))
        return result * np.sqrt(2 * np.arange(1, DEGREE + 1) + 1)

    def judge(self, components: Array) -> list[GroupShape]:
        """Each group, then all together: a misfit is usually of the same kind in each."""
        components = np.nan_to_num(components)
        sizes = np.array([len(people) for people in self._people.values()])
        found = [
            GroupShape(self._response.cells[cell].name, len(people), _p_value(components[:, index]))
            for index, (cell, people) in enumerate(self._people.items())
        ]
        if len(found) > 1:
            pooled = _p_value(np.sqrt(sizes / sizes.sum()) @ components)
            found.append(
                GroupShape(" with ".join(each.cell for each in found), int(sizes.sum()), pooled)
            )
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
