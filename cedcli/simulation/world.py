"""A model with some people, from which trials are drawn together with their true effects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.designs.effects import Effect
from cedcli.designs.study import Study
from cedcli.model.layout import Layout, Parameters
from cedcli.model.mixture import Mixture
from cedcli.model.posterior import Posterior
from cedcli.simulation.cohort import Cohort
from cedcli.simulation.conduct import Conduct
from cedcli.simulation.courses import run_course
from cedcli.simulation.life import Life

Truth = dict[Effect, float]
LATTICES = 40  # of intermediates, over which a sequential trial's true means are averaged


class Simulated(NamedTuple):
    frame: pd.DataFrame
    mixture: Mixture  # these data, under the world's own model
    parameters: Parameters
    truth: Truth


@dataclass(frozen=True)
class World:
    study: Study  # its trial is the template, and its config says which effects are wanted
    mixture: Mixture
    layout: Layout
    baseline: pd.DataFrame  # the template's columns from before assignment
    cohort: Cohort
    conduct: Conduct
    values: Callable[[int, np.random.Generator], Array]  # a replicate's global parameters
    analysis: dict[str, Any]  # a config that reads the simulated trials
    amend: Callable[[Truth], Truth] = lambda truth: truth
    doubts: tuple[str, ...] = ()  # of the fit that its truths come from

    @cached_property
    def people(self) -> Study:
        return self.study.averaging_over(self.cohort.rows)

    @cached_property
    def _template(self) -> Mixture:
        mixture, rows, cluster = self.mixture, self.cohort.rows, self.cohort.cluster
        if cluster is None and mixture.cluster is not None:  # the blocks have effects
            cluster = self.cohort.block

        def filled(trials: Array | None) -> Array | None:
            if trials is None:
                return None
            return np.nan_to_num(trials, nan=np.nanquantile(trials, 0.5, method="lower"))[rows]

        return replace(
            mixture,
            possible=mixture.possible[rows],
            design=replace(mixture.design, matrix=mixture.design.matrix[rows]),
            cluster=None if mixture.cluster is None else cluster,
            responses=tuple(
                replace(each, trials=filled(each.trials), sure_cell=np.full(len(rows), -1))
                for each in mixture.responses
            ),
            well_specified=True,
        )

    def _frame(self, life: Life) -> pd.DataFrame:
        data, cohort = self.study.config.data, self.cohort
        columns = {name: each.to_numpy()[cohort.rows] for name, each in self.baseline.items()}
        if data.cluster and cohort.cluster is not None:
            columns = {data.cluster: pd.factorize(cohort.cluster)[0] + 1} | columns
        if (trials := life.responses[self.mixture.outcome].trials) is not None:
            columns.setdefault(str(data.trials or data.exposure), trials)
        columns |= life.columns.items()
        if data.event:
            times = columns[data.outcome.column]
            columns |= {data.outcome.column: abs(times), data.event.column: (times > 0) + 0 * times}
        return pd.DataFrame(columns)

    def _outcome_size(self, life: Life) -> float:
        """At most 1, since shares are on another scale."""
        values = abs(life.columns[self.study.config.data.outcome.column])
        return min(float(np.nan_to_num(values).mean()), 1)

    def _truth(
        self,
        posterior: Posterior,
        life: Life,
        values: Array,
        standard: Array,
        generator: np.random.Generator,
    ) -> Truth:
        draws = LATTICES if self.study.config.design == "sequential" else 1
        parameters = self.layout.compose(values.repeat(draws, 0), standard.repeat(draws, 0))
        estimands = self.people.estimands(posterior)
        found = estimands(parameters, generator, life.strata[None].repeat(draws, 0))[0]
        # Equal means are only solved for to within rounding, and their difference must be 0.
        found[abs(found) < 1e-6 * self._outcome_size(life)] = 0
        return {
            effect: float(own.mean() if effect.population == "super" else own[0])
            for effect, own in zip(estimands.effects, found.T, strict=True)
            if not effect.estimand.startswith("best_")
        }

    def simulate(self, replicate: int, generator: np.random.Generator) -> Simulated:
        template, stages = self._template, self.study.config.data.stages
        values = self.values(replicate, generator)[None]
        standard = generator.standard_normal((1, len(self.layout.sets), template.clusters))
        parameters = self.layout.compose(values, standard)
        # Chances that differ from person to person belong to the assignments that were made.
        uneven = bool(stages and stages[0].probability)
        cohort = self.cohort if uneven else self.cohort.randomized(generator)
        life = Life(template, self.layout, parameters, cohort, self.conduct, generator)
        posterior = Posterior(life.mixture(run_course(self.study, life)))
        truth = self._truth(posterior, life, values, standard, generator)
        return Simulated(self._frame(life), posterior.mixture, parameters, self.amend(truth))
