"""The posterior density and its gradient, for many positions at once."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Grouping
from cedcli.model.layout import KNEE, Layout, softplus
from cedcli.model.likelihood import BlockLikelihood, Parameters
from cedcli.model.mixture import Mixture
from cedcli.model.priors import JointPrior
from cedcli.model.probit import FastProbit, Probit, Steps

BLOCK_CELLS = 32_000  # chain-row pairs that stay in cache
STARTING_SD = 0.25


class Evaluator:
    """The posterior in one precision, with one version of the probit."""

    def __init__(self, posterior: "Posterior", dtype: type, probit: type[Steps]) -> None:
        self._layout = layout = posterior.layout
        self._dtype, self._probit = dtype, probit
        self._effects_shape = len(layout.sets), posterior.mixture.clusters
        most_rows = BLOCK_CELLS // posterior.chains
        self.blocks = list(posterior.grouping.blocks(layout, most_rows, dtype))
        self._batch = BLOCK_CELLS // max(block.design.shape[1] for block in self.blocks)
        self._loading: Array = layout.coefficient_loading.reshape(posterior.shared, -1).astype(
            dtype
        )
        self._set_to_sd = np.eye(layout.sds.stop, dtype=dtype)[layout.set_sd]
        self._prior = JointPrior([parameter.prior for parameter in layout.parameters], dtype)
        # Changing units is linear, so a prior stated in the user's needs no Jacobian.
        stated = np.array([parameter.prior.in_user_units for parameter in layout.parameters])
        self._to_stated: Array | None = None
        if stated.any():
            self._to_stated = np.where(stated, layout.to_user, np.eye(len(stated))).astype(dtype)
            self._stated_origin = (stated * layout.user_origin).astype(dtype)

    def batches(self, position: Array) -> Iterator[Array]:
        for start in range(0, len(position), self._batch):
            yield position[start : start + self._batch].astype(self._dtype, copy=False)

    def unpack(self, position: Array) -> tuple[Parameters, Array, Array]:
        """The parameters, the globals' derivatives by their coordinates, the unscaled effects."""
        layout, chains = self._layout, len(position)
        values, stretch = layout.constrain(position[:, : len(layout.parameters)])
        coefficients = (values @ self._loading).reshape(chains, layout.predictors, -1)
        standard = position[:, len(layout.parameters) :].reshape(chains, *self._effects_shape)
        effects = standard * values.take(layout.set_sd, axis=1)[..., None]
        return Parameters(values, coefficients.transpose(1, 0, 2), effects), stretch, standard

    def likelihoods(self, parameters: Parameters) -> Iterator[BlockLikelihood]:
        return (BlockLikelihood(block, parameters, self._probit) for block in self.blocks)

    def log_density(self, position: Array) -> Array:
        return self._in_batches(self._log_density, position)

    def gradient(self, position: Array) -> Array:
        return self._in_batches(self._gradient, position)

    def _in_batches(self, function: Callable[[Array], Array], position: Array) -> Array:
        results = [function(batch) for batch in self.batches(position)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _log_prior(self, values: Array) -> tuple[Array, Array]:
        if self._to_stated is None:
            return self._prior(values)
        log_density, derivative = self._prior(values @ self._to_stated + self._stated_origin)
        return log_density, derivative @ self._to_stated.T

    def _log_density(self, position: Array) -> Array:
        parameters, stretch, standard = self.unpack(position)
        total = (self._log_prior(parameters.values)[0] + np.log(stretch)).sum(axis=1)
        total -= 0.5 * np.vecdot(standard, standard).sum(axis=1)
        for likelihood in self.likelihoods(parameters):
            total += likelihood.total()
        return total

    def _gradient(self, position: Array) -> Array:
        layout, chains = self._layout, len(position)
        parameters, stretch, standard = self.unpack(position)
        by = Parameters(
            self._log_prior(parameters.values)[1],
            np.zeros(parameters.coefficients.shape, self._dtype),
            np.zeros(parameters.effects.shape, self._dtype),
        )
        for likelihood in self.likelihoods(parameters):
            likelihood.add_derivatives(by)

        by_value = by.coefficients.transpose(1, 0, 2).reshape(chains, -1) @ self._loading.T
        by_value += by.values
        by_value[:, layout.sds] += np.vecdot(by.effects, standard) @ self._set_to_sd
        by_value *= stretch
        # The Jacobians of the softplus and of the exponential.
        by_value[:, layout.sds] += (1 - stretch[:, layout.sds]) / KNEE
        by_value[:, layout.extras] += 1
        by_standard = by.effects * parameters.values.take(layout.set_sd, axis=1)[..., None]
        by_standard -= standard
        return np.concatenate([by_value, by_standard.reshape(chains, -1)], axis=1)


class Posterior:
    """A mixture as the sampler sees it: the `Target` of `cedcli.sampling`."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        self.layout = Layout(mixture)
        self.grouping = Grouping(mixture)
        self.shared = len(self.layout.parameters)
        self.sets, self.clusters = len(self.layout.sets), mixture.clusters
        self.set_sd = self.layout.set_sd
        # More chains in lockstep share the interpreter's overhead, but each needs warming up.
        rows = self.grouping.rows
        self.chains = 16 if rows < 2_000 else 8 if rows < 8_000 else 4

    @cached_property
    def exact(self) -> Evaluator:
        return Evaluator(self, np.float64, Probit)

    @cached_property
    def fast(self) -> Evaluator:
        return Evaluator(self, np.float32, FastProbit)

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
