"""One simulated trial as it unfolds: its people's strata, and then each of their responses."""

from dataclasses import replace

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Layout, Parameters
from cedcli.model.mixture import Mixture, Response
from cedcli.simulation.cohort import Cohort
from cedcli.simulation.conduct import Conduct


class Life:
    def __init__(
        self,
        template: Mixture,
        layout: Layout,
        parameters: Parameters,
        cohort: Cohort,
        conduct: Conduct,
        generator: np.random.Generator,
    ) -> None:
        """The `template` has the cohort's people. `parameters` are one draw."""
        self.template, self.cohort = template, cohort
        self._layout, self._parameters = layout, parameters
        self._conduct, self._generator = conduct, generator
        self.design = template.design.matrix.copy()  # the intermediates are filled in as they come
        self.columns: dict[str, Array] = {}
        self.responses = list(template.responses)
        steps = layout.predict(parameters, slice(template.steps), self.design.T, template.cluster)
        goes_on = steps[:, 0] + generator.standard_normal(steps[:, 0].shape) > 0
        self.strata: Array = goes_on.cumprod(axis=0).sum(axis=0)

    def happens(self, name: str) -> Array:
        return self._conduct.next(name, self.columns, self.cohort, self._generator)

    def chosen(self, chance: Array) -> Array:
        return 1.0 * (self._generator.random(len(chance)) < chance)

    def respond(self, index: int, cells: Array, seen: Array) -> Response:
        """`cells` are (person, stratum). Those who are not `seen` get NaN."""
        layout, response = self._layout, self.responses[index]
        family, values = response.family, np.full(len(cells), np.nan)
        own = layout.cell_predictors[index][cells[np.arange(len(cells)), self.strata]]
        for regression in np.unique(own[seen]):
            people, at = np.flatnonzero(seen & (own == regression)), np.array([regression])
            cluster = None if self.template.cluster is None else self.template.cluster[people]
            values[people] = family.quantiles(
                layout.predict(self._parameters, at, self.design[people].T, cluster)[0],
                None if response.trials is None else response.trials[people],
                [each[0] for each in layout.extras_of(self._parameters.values, family, at)],
                self._generator.standard_normal((1, len(people))),
            )[0]
        if family.censored:
            ends = self._conduct.follow_up(len(values), self._generator)
            values = np.where(values > ends, -ends, values)
        self.responses[index] = replace(response, values=values, observed_cell=cells)
        return self.responses[index]

    def record(self, name: str, response: Response) -> None:
        """In the user's units, rounded so that a standardized zero comes back as zero."""
        family = response.family
        values = family.location + family.scale * response.values
        rescaled = (family.location, family.scale) != (0, 1)
        self.columns[name] = values.round(8 - int(np.log10(family.scale))) if rescaled else values

    def mixture(self, possible: Array) -> Mixture:
        """What was seen, under the very model and priors that it came from."""
        return replace(
            self.template,
            possible=possible,
            design=replace(self.template.design, matrix=self.design),
            responses=tuple(self.responses),
        )
