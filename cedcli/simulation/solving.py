"""The parameters under which a model has the stated shares, means and ICCs."""

from collections.abc import Mapping

import numpy as np

from cedcli.arrays import Array
from cedcli.config import simulation as stated
from cedcli.config.load import Settings
from cedcli.errors import InputError
from cedcli.model.families.base import Options
from cedcli.model.families.binomial import Bernoulli
from cedcli.model.layout import Layout
from cedcli.model.mixture import Mixture, Response
from cedcli.simulation.roots import Law, even_scores

POINTS = 40_000  # people over whom intermediates are averaged
EMPTY = 1e-9  # the share of a stratum that the model has and the truth has not


class _Solver:
    """The strata come first, and then each response in the order of time."""

    def __init__(self, settings: Settings, mixture: Mixture, layout: Layout, weight: Array) -> None:
        assert settings.config.simulation
        self._stated, self._origins = settings.config.simulation, settings.origins
        self._mixture, self._layout = mixture, layout
        self.values = np.zeros(len(layout.parameters))
        copies = -(-POINTS // mixture.people) if mixture.responses[1:] else 1
        self._design = np.tile(mixture.design.matrix.T, copies)
        self._weights = [np.tile(weight, copies)]  # times each stratum's chance, once known
        self._generator = np.random.default_rng(0)
        self._drawn: dict[tuple[int, str], Array] = {}  # each intermediate, by column and cell

    def _place(self, *key: str) -> str:
        return self._origins.describe("simulation", *key)

    def _set(self, part: str, role: str, value: float) -> None:
        own = [(each.part, each.role) == (part, role) for each in self._layout.parameters]
        self.values[own] = value

    def _with_slopes(self, predictor: int, slopes: Mapping[str, float], design: Array) -> Array:
        """Set them, through the parameters that are this predictor's alone. Returns its values."""
        layout, names = self._layout, self._mixture.design.names
        own = {  # a stratum of one cell has two for each column, and one will do
            names[each.column - 1]: (at, each.unit)
            for at, each in enumerate(layout.parameters)
            if each.column and each.predictors == (predictor,)
        }
        for name, slope in slopes.items():
            self.values[own[name][0]] = slope / own[name][1]
        return self.values @ layout.coefficient_loading[:, predictor] @ design

    def strata(self) -> None:
        uptake, steps = self._stated.uptake, self._mixture.steps
        shares = np.array([self._stated.shares.get(name, EMPTY) for name in self._mixture.strata])
        law = Law(Bernoulli(np.arange(2.0), None, Options("probit")), [], self._place("uptake"))
        sd = law.cluster_sd(uptake.icc, 1 - shares[0]) if steps else 0
        self._set("strata", "cluster_sd", sd)
        for step in range(steps):
            rest, reached = (
                self._with_slopes(step, uptake.slopes, self._design),
                self._weights.pop(),
            )
            going_on = shares[step + 1 :].sum() / shares[step:].sum()
            intercept = law.intercept(going_on, sd, rest, reached)
            self.values[self._layout.intercepts([step])] = intercept
            chance = law.means(intercept + rest, sd)
            self._weights += [reached * (1 - chance), reached * chance]

    def _in_cell(self, cells: stated.ByCell, cell: str, key: tuple[str, ...]) -> float | None:
        """A stage at which someone was not randomized counts as one without treatment."""
        stratum, history = cell.removesuffix(")").replace("-", "0").split("(")
        stratum = stratum if stratum in self._stated.shares else "complier"
        own = cells.get(stratum, cells.get(stated.EVERY, {}))
        for name in own.keys() - {stated.EVERY}:
            if len(name) != len(history) or name.strip("01"):
                raise InputError(f"{self._place(*key)}: '{name}' is not a history like {history}.")
        return own.get(history, own.get(stated.EVERY))

    def _means(self, response: Response, cells: stated.ByCell, key: tuple[str, ...]) -> list[float]:
        means = []
        for cell in response.cells:
            if (mean := self._in_cell(cells, cell.name, key)) is None:
                raise InputError(f"{self._place(*key)}: give one for {cell.name}.")
            means.append(mean)
        return means

    def _law(self, index: int, given: stated.Response, place: str) -> Law:
        """Every cell has the same dispersion. A censored time's mean is stated as its survival."""
        response, layout = self._mixture.responses[index], self._layout
        family = response.family
        known = {"variance": (given.sd / family.scale) ** 2, "width": 1} | given.model_dump()
        for extra in family.extras:
            self._set(response.name, extra.name, known[extra.name])
        extras = layout.extras_of(self.values[None], family, layout.cell_predictors[index][:1])
        return Law([*family.scales().values()][-1], [each[0] for each in extras], place)

    def _design_under(self, cell: str) -> Array:
        """With the intermediates that its history leads to."""
        design = self._design.copy()
        for (column, earlier), values in self._drawn.items():
            if cell.startswith(earlier.removesuffix(")")):
                design[column] = values
        return design

    def _draw(self, name: str, cell: str, law: Law, predictor: Array, sd: float) -> None:
        family, design = law.family, self._mixture.design
        noise, scores = (self._generator.permutation(even_scores(len(predictor))) for _ in range(2))
        values = family.quantiles((predictor + sd * noise)[None], None, law.extras, scores[None])[0]
        (column,) = design.columns([name])
        values = family.location + family.scale * values
        self._drawn[column, cell] = (values - design.centre[column - 1]) / design.scale[column - 1]

    def response(self, index: int) -> None:
        response = self._mixture.responses[index]
        name = response.name.partition(".")[2]
        key = ("intermediates", name) if name else ("outcome",)
        given = self._stated.intermediates[name] if name else self._stated.outcome
        law = self._law(index, given, self._place(*key))
        means = self._means(response, given.means, (*key, "means"))
        typical = means[[cell.name.startswith("complier(") for cell in response.cells].index(True)]
        trials = (
            None if response.trials is None else np.sort(response.trials)[len(response.trials) // 2]
        )
        self._set(response.name, "cluster_sd", sd := law.cluster_sd(given.icc, typical, trials))
        regressions = self._layout.cell_predictors[index]
        for cell, regression, mean in zip(response.cells, regressions, means, strict=True):
            slopes = {
                column: self._in_cell(cells, cell.name, (*key, "slopes", column)) or 0
                for column, cells in given.slopes.items()
            }
            rest = self._with_slopes(regression, slopes, self._design_under(cell.name))
            intercept = law.intercept(mean, sd, rest, self._weights[cell.stratum])
            self.values[self._layout.intercepts([regression])] = intercept
            if name:
                self._draw(name, cell.name, law, intercept + rest, sd)


def solve(settings: Settings, mixture: Mixture, layout: Layout, weight: Array) -> Array:
    """`weight` is how much each person counts in a mean."""
    solver = _Solver(settings, mixture, layout, weight)
    solver.strata()
    for index in range(len(mixture.responses)):
        solver.response(index)
    return solver.values
