"""The parameters under which a model has the stated shares, means and ICCs."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from cedcli.arrays import Array
from cedcli.config import simulation as stated
from cedcli.config.load import Settings
from cedcli.designs.averaging import Averaging
from cedcli.errors import InputError
from cedcli.model.families.base import Family, Options
from cedcli.model.families.binomial import Bernoulli
from cedcli.model.layout import Layout
from cedcli.model.mixture import Mixture, Response
from cedcli.model.probit import Probit

POINTS = 40_000  # people over whom intermediates are averaged
REACH = 40.0  # of an intercept on a link's scale
EMPTY = 1e-9  # the share of a stratum that the model has and the truth has not


def _even_scores(count: int) -> Array:
    return ndtri((np.arange(count) + 0.5) / count)


def _root(excess: Callable[[float], float], low: float, high: float, refusal: str) -> float:
    if not excess(low) < 0 < excess(high):
        raise InputError(refusal)
    return brentq(excess, low, high, xtol=1e-10)


def _intercept(family: Family, mean: Callable[[float], float], goal: float, place: str) -> float:
    wanted = (goal - family.location) / family.scale
    reach = 1e15 if family.linear else REACH
    refusal = f"{place}: the {family.name} family cannot have a mean of {goal:g}."
    return _root(lambda at: mean(at) - wanted, -reach, reach, refusal)


def _cluster_sd(
    family: Family, extras: list[Array], trials: float | None, goal: float, icc: float, place: str
) -> float:
    """The one that gives this ICC, on the outcome's own scale, among people of one mean."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    weights, scores = weights / weights.sum(), np.tile(_even_scores(2000), (len(nodes), 1))
    sizes = None if trials is None else np.full(scores.shape[1], trials)
    each_node = [each.repeat(len(nodes), axis=0) for each in extras]

    def excess(sd: float) -> float:
        def mean(at: float) -> float:
            return float(family.mean(np.full((1, 1), at), np.full((1, 1), sd), extras)[0, 0])

        predictor = _intercept(family, mean, goal, place) + sd * nodes[:, None] + 0 * scores
        values = family.summary(family.quantiles(predictor, sizes, each_node, scores))
        between = np.cov(values.mean(axis=1), aweights=weights, ddof=0)
        return float(between / (between + weights @ values.var(axis=1) + 1e-300)) - icc

    high = 0.25
    while icc and excess(high) < 0 and (family.linear or high < 4):
        high *= 2
    return icc and _root(
        excess, 0, high, f"{place}: an ICC of {icc:g} is out of this mean's reach."
    )


class _Solver:
    def __init__(
        self, settings: Settings, mixture: Mixture, layout: Layout, averaging: Averaging
    ) -> None:
        assert settings.config.simulation
        self._stated, self._origins = settings.config.simulation, settings.origins
        self._mixture, self._layout = mixture, layout
        self.values = np.zeros(len(layout.parameters))
        copies = -(-POINTS // mixture.people) if mixture.responses[1:] else 1
        self._design = np.tile(mixture.design.matrix.T, copies)
        self._weight = np.tile(averaging.weight, copies)
        self._generator = np.random.default_rng(0)
        self._drawn: dict[tuple[int, str], Array] = {}  # each intermediate, by column and cell

    def _place(self, *key: str) -> str:
        return self._origins.describe("simulation", *key)

    def _sd(self, part: str) -> Array:
        return np.array(
            [each.part == part and each.role == "cluster_sd" for each in self._layout.parameters]
        )

    def _predictor(self, predictor: int, design: Array) -> Array:
        return self.values @ self._layout.coefficient_loading[:, predictor] @ design

    def _set_slopes(self, predictor: int, slopes: Mapping[str, float]) -> None:
        """Through the parameters that are this predictor's alone."""
        own = {
            self._mixture.design.names[each.column - 1]: at
            for at, each in enumerate(self._layout.parameters)
            if each.column and each.predictors == (predictor,)
        }
        for name, slope in slopes.items():
            self.values[own[name]] = slope / self._layout.parameters[own[name]].unit

    def strata(self) -> Array:
        """Returns each (stratum, person)'s chance."""
        uptake, names, place = self._stated.uptake, self._mixture.strata, self._place("uptake")
        shares = np.array([self._stated.shares.get(name, EMPTY) for name in names])
        probit = Bernoulli(np.arange(2.0), None, Options("probit"))
        sd = _cluster_sd(probit, [], None, 1 - shares[0], uptake.icc, place) if names[1:] else 0
        self.values[self._sd("strata")], reached = sd, self._weight
        steps = np.zeros((self._mixture.steps, len(reached)))
        for step in range(len(steps)):
            self._set_slopes(step, uptake.slopes)
            rest, flattening = self._predictor(step, self._design), np.hypot(1, sd)

            def going_on(at: float, rest: Array = rest, weights: Array = reached) -> float:
                return float(np.average(ndtr((at + rest) / np.hypot(1, sd)), weights=weights))

            goal = shares[step + 1 :].sum() / shares[step:].sum()
            self.values[self._layout.intercepts([step])] = at = _intercept(
                probit, going_on, goal, place
            )
            steps[step] = (at + rest) / flattening
            reached = reached * ndtr(steps[step])
        return Probit(steps).of_every_stratum() * self._weight

    def _in_cell(self, cells: stated.ByCell, cell: str, *key: str) -> float:
        """A stage at which someone was not randomized counts as one without treatment."""
        stratum, history = cell.removesuffix(")").replace("-", "0").split("(")
        own = cells.get(stratum, cells.get(stated.EVERY, {}))
        if stratum not in self._stated.shares:
            return self._in_cell(cells, f"complier({history})", *key)
        for name in own:
            if name != stated.EVERY and (len(name) != len(history) or name.strip("01")):
                raise InputError(f"{self._place(*key)}: '{name}' is not a history like {history}.")
        if (
            found := own.get(
                history, own.get(stated.EVERY, 0 if key[-2:-1] == ("slopes",) else None)
            )
        ) is None:
            raise InputError(f"{self._place(*key)}: give one for {stratum}, under {history}.")
        return found

    def _extras(self, response: Response, given: stated.Response) -> list[Array]:
        """Every cell has the same."""
        family, layout = response.family, self._layout
        known = {"variance": (given.sd / family.scale) ** 2, "width": 1} | given.model_dump()
        for at, each in enumerate(layout.parameters):
            if each.part == response.name and any(each.role == e.name for e in family.extras):
                self.values[at] = known[each.role]
        first = layout.cell_predictors[self._mixture.responses.index(response)][:1]
        return [each[0] for each in layout.extras_of(self.values[None], family, first)]

    def response(self, index: int, chances: Array) -> None:
        response, design = self._mixture.responses[index], self._mixture.design
        name = response.name.partition(".")[2]
        key = ("intermediates", name) if name else ("outcome",)
        given = self._stated.intermediates[name] if name else self._stated.outcome
        family, place = [*response.family.scales().values()][-1], self._place(*key, "means")
        extras, regressions = self._extras(response, given), self._layout.cell_predictors[index]
        means = [self._in_cell(given.means, cell.name, *key, "means") for cell in response.cells]
        trials = (
            None if response.trials is None else np.quantile(response.trials, 0.5, method="lower")
        )
        typical = means[[cell.name.startswith("complier(") for cell in response.cells].index(True)]
        sd = _cluster_sd(family, extras, trials, typical, given.icc, place)
        self.values[self._sd(response.name)] = sd
        for cell, regression, goal in zip(response.cells, regressions, means, strict=True):
            slopes = {
                k: self._in_cell(v, cell.name, *key, "slopes", k) for k, v in given.slopes.items()
            }
            self._set_slopes(regression, slopes)
            columns = self._design.copy()
            for (column, earlier), values in self._drawn.items():
                if cell.name.startswith(earlier.removesuffix(")")):
                    columns[column] = values
            rest = self._predictor(regression, columns)[None]

            def mean(
                at: float, rest: Array = rest, weights: Array = chances[cell.stratum]
            ) -> float:
                each = family.mean(at + rest, np.full((1, 1), sd), extras)
                return float(np.average(each[0], weights=weights))

            at = self.values[self._layout.intercepts([regression])] = _intercept(
                family, mean, goal, place
            )
            if name:
                noise, scores = (
                    self._generator.permutation(_even_scores(rest.size)) for _ in range(2)
                )
                values = family.quantiles(at + rest + sd * noise, None, extras, scores[None])[0]
                (column,) = design.columns([name])
                values = family.location + family.scale * values - design.centre[column - 1]
                self._drawn[column, cell.name] = values / design.scale[column - 1]


def solve(settings: Settings, mixture: Mixture, layout: Layout, averaging: Averaging) -> Array:
    solver = _Solver(settings, mixture, layout, averaging)
    chances = solver.strata()
    for index in range(len(mixture.responses)):
        solver.response(index, chances)
    return solver.values
