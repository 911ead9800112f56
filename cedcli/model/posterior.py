"""A mixture as the sampler sees it: a density, and hints about its shape."""

from collections import Counter
from functools import cached_property

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Grouping
from cedcli.model.evaluator import Evaluator
from cedcli.model.layout import KNEE, Layout, softplus
from cedcli.model.mixture import Mixture
from cedcli.model.probit import FastProbit, Probit

STARTING_SD = 0.25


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
        rows = self._grouping.rows
        self.chains = 16 if rows < 2_000 else 8 if rows < 8_000 else 4

    @cached_property
    def exact(self) -> Evaluator:
        return Evaluator(self.layout, self._grouping, self.chains, np.float64, Probit)

    @cached_property
    def fast(self) -> Evaluator:
        return Evaluator(self.layout, self._grouping, self.chains, np.float32, FastProbit)

    def log_density(self, position: Array) -> Array:
        return self.exact.log_density(position)

    def gradient(self, position: Array) -> Array:
        return self.exact.gradient(position)

    def force(self, position: Array) -> Array:
        return self.fast.gradient(position)

    def cluster_sds(self, position: Array) -> tuple[Array, Array]:
        return softplus(position.take(self.set_sd, axis=1))

    def cluster_effects(self, position: Array) -> Array:
        """(chain, set, cluster), in the user's units."""
        units = np.array([effect_set.sd.unit for effect_set in self.layout.sets])
        return self.exact.unpack(position)[0].effects * units[:, None]

    def starts(self, count: int, generator: np.random.Generator) -> Array:
        """Scattered intercepts; everything else at a neutral value."""
        layout, mixture = self.layout, self.mixture
        position = np.zeros((count, self.shared + self.sets * self.clusters))
        # Held any larger, the effects of tiny clusters would soak up all of the residual variance.
        sd = min(STARTING_SD, 0.1 * np.sqrt(mixture.people / max(self.clusters, 1)))
        position[:, layout.sds] = KNEE * np.log(np.expm1(sd / KNEE))
        position[:, layout.extras] = generator.normal(-1, 0.5, position[:, layout.extras].shape)
        steps = layout.owned_by("intercept", range(mixture.steps))
        position[:, steps] = generator.normal(0, 0.3, (count, len(steps)))
        for response, predictors in zip(mixture.responses, layout.cell_predictors, strict=True):
            position[:, layout.owned_by("intercept", predictors)] = generator.normal(
                response.family.typical_predictor, 1, (count, len(predictors))
            )
        return position

    def exchanges(self) -> list[Array]:
        """Permutations of the globals that swap two cells which the data see only mixed."""
        layout, found = self.layout, {}
        for block in self.exact.blocks:
            if len(block.strata) == 2 and block.responses:
                order = np.arange(self.shared)
                for response in block.responses:
                    intercepts = layout.owned_by("intercept", block.predictors[response.rows])
                    for pair in (intercepts, *response.extras):
                        order[pair] = pair[::-1]
                found[order.tobytes()] = order
        return list(found.values())

    def ridges(self) -> list[Array]:
        """The intercepts of two cells that are seen mostly in each other's company."""
        people: Counter[tuple[int, ...]] = Counter()
        for block in self.exact.blocks:
            for response in block.responses:
                people[tuple(block.predictors[response.rows].tolist())] += len(block.people)
        return [
            self.layout.owned_by("intercept", cells)
            for cells, count in people.items()
            if len(cells) == 2
            and count > 0.8 * sum(n for others, n in people.items() if {*others} & {*cells})
        ]
