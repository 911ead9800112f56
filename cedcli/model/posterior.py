"""A mixture as the sampler sees it: a density, and hints about its shape."""

from collections import Counter
from functools import cached_property

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Grouping
from cedcli.model.evaluator import Evaluator
from cedcli.model.families.base import Ranks
from cedcli.model.layout import Layout, Parameters
from cedcli.model.mixture import Mixture
from cedcli.model.probit import FastProbit, FinerProbit, Probit

STARTING_SD = 0.25
MANY = 2_000  # people, who measure the sum of two variances far better than either
VERY_MANY = 50_000  # people


class Posterior:
    """The `Target` of `cedcli.sampling`."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.layout = Layout(mixture)
        self._grouping = Grouping(mixture)
        self.shared = len(self.layout.parameters)
        self.sets, self.clusters = len(self.layout.sets), mixture.clusters
        self.set_sd = self.layout.set_sd
        # More chains in lockstep share the interpreter's overhead, but each needs warming up.
        work = self._grouping.rows + self.sets * self.clusters
        self.chains = 16 if work < 2_000 else 8 if work < 8_000 else 4
        settled = np.any(mixture.possible.sum(axis=1) == 1)  # with defiers, nobody's stratum is
        self.nearly_normal = bool(settled) and not self.sets and not self.ridges()
        if self.nearly_normal:  # its draws are almost independent, so fewer will do
            self.chains = min(self.chains, 8)

    @cached_property
    def exact(self) -> Evaluator:
        return Evaluator(self.layout, self._grouping, self.chains, np.float64, Probit)

    @cached_property
    def fast(self) -> Evaluator:
        probit = FinerProbit if self.mixture.people >= VERY_MANY else FastProbit
        return Evaluator(self.layout, self._grouping, self.chains, np.float32, probit)

    def log_density(self, position: Array) -> Array:
        return self.exact.log_density(position)

    def gradient(self, position: Array) -> Array:
        return self.exact.gradient(position)

    def force(self, position: Array) -> Array:
        return self.fast.gradient(position)

    def cluster_sds(self, position: Array) -> tuple[Array, Array]:
        return self.layout.softplus(position.take(self.set_sd, axis=1))

    def cluster_effects(self, position: Array) -> Array:
        """(chain, set, cluster), in the user's units."""
        units = np.array([effect_set.sd.unit for effect_set in self.layout.sets])
        return self.exact.unpack(position)[0].effects * units[:, None]

    def ranks(
        self, parameters: Parameters, response: int, cell: int, people: Array, chosen: Array
    ) -> Ranks:
        """One cell's distribution, for the `chosen` of (draw, `people`): all lone, or none."""
        mixture, layout = self.mixture, self.layout
        family, trials = mixture.responses[response].family, mixture.responses[response].trials
        cells = layout.cell_predictors[response][[cell]]
        cluster = None if mixture.cluster is None else mixture.cluster[people]
        if self.exact.flattening and cluster is not None and cluster[0] < 0:
            parameters, cluster = self.exact.flattening.apply(parameters), None
        design = mixture.design.matrix[people].T
        if mixture.pushed is not None:  # that is added to the effects afterwards
            design[-1] = 0
        predictor = layout.predict(parameters, cells, design, cluster)
        draw, place = np.nonzero(chosen)
        extras = [extra[0] for extra in layout.extras_of(parameters.values, family, cells)]
        trials = None if trials is None else trials[people][place]
        return family.ranks(predictor[0][chosen], trials, extras, draw)

    def scores(
        self,
        parameters: Parameters,
        response: int,
        cell: int,
        people: Array,
        generator: np.random.Generator,
    ) -> Array:
        """(draw, person): the normal scores of their observed values, under one cell."""
        draws = len(parameters.values)
        ranks = self.ranks(parameters, response, cell, people, np.ones((draws, len(people)), bool))
        values = np.tile(self.mixture.responses[response].values[people], draws)
        return ranks.normal_score(values, generator).reshape(draws, -1)

    def starts(self, count: int, generator: np.random.Generator) -> Array:
        """Scattered intercepts; everything else at a neutral value."""
        layout, mixture = self.layout, self.mixture
        position = np.zeros((count, self.shared + self.sets * self.clusters))
        members = mixture.people if mixture.cluster is None else np.sum(mixture.cluster >= 0)
        # Held any larger, the effects of tiny clusters would soak up all of the residual variance.
        sd = min(STARTING_SD, 0.1 * np.sqrt(members / max(self.clusters, 1)))
        position[:, layout.sds] = layout.softplus.inverse(sd)
        steps = layout.intercepts(range(bool(mixture.first_share), mixture.steps))
        position[:, steps] = generator.normal(0, 0.3, (count, len(steps)))
        for response, predictors in zip(mixture.responses, layout.cell_predictors, strict=True):
            position[:, layout.intercepts(predictors)] = generator.normal(
                response.family.typical_predictor, 1, (count, len(predictors))
            )
            for extra in response.family.extras:
                places = layout.places(extra.name, predictors)
                position[:, places] = generator.normal(*extra.log_start, (count, *places.shape))
        return position

    def exchanges(self) -> list[Array]:
        """Permutations of the globals that swap two cells which the data see only mixed."""
        layout, found = self.layout, {}
        for block in self.exact.blocks:
            telling = [response for response in block.responses if not response.common]
            if len(block.strata) == 2 and telling:
                order = np.arange(self.shared)
                for response in telling:
                    intercepts = layout.intercepts(block.predictors[response.rows])
                    for pair in (intercepts, *response.extras):
                        order[pair] = pair[::-1]
                found[order.tobytes()] = order
        return list(found.values())

    def mixed_pairs(self) -> dict[tuple[int, ...], float]:
        """The intercepts of two cells that are seen mixed, and what part of their people are."""
        people: Counter[tuple[int, ...]] = Counter()
        for block in self.fast.blocks:
            for response in block.responses:
                people[tuple(block.predictors[response.rows].tolist())] += len(block.people)
        return {
            tuple(self.layout.intercepts(cells).tolist()): count
            / sum(n for others, n in people.items() if {*others} & {*cells})
            for cells, count in people.items()
            if len(cells) == 2
        }

    def ridges(self) -> list[Array]:
        """Intercepts that are seen mostly in each other's company; a response's two SDs."""
        pairs = [pair for pair, part in self.mixed_pairs().items() if part > 0.8]
        common: dict[str, int] = {}  # each part's first SD
        for at, each in enumerate(self.layout.parameters[self.layout.sds]):
            common.setdefault(each.part, at)
            if each.role == "stratum_cluster_sd" and self.mixture.people >= MANY:
                pairs.append((common[each.part], at))
        return [np.array(pair) for pair in pairs]
