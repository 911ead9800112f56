"""The posterior density and its gradient, for many positions at once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Block, Grouping
from cedcli.model.layout import Layout, Parameters
from cedcli.model.likelihood import BlockLikelihood
from cedcli.model.lone import Flattening
from cedcli.model.priors import JointPrior
from cedcli.model.probit import Steps

BLOCK_CELLS = 32_000  # chain-row pairs that stay in cache


class Evaluator:
    """The posterior in one precision, with one version of the probit."""

    def __init__(
        self, layout: Layout, grouping: Grouping, chains: int, dtype: type, probit: type[Steps]
    ) -> None:
        self._layout = layout
        self._dtype, self._probit = dtype, probit
        self._effects_shape = len(layout.sets), grouping.mixture.clusters
        most_rows = BLOCK_CELLS // chains
        self.blocks = list(grouping.blocks(layout, most_rows, dtype))
        lone = any(block.lone for block in self.blocks)
        self.flattening = Flattening(layout, dtype) if lone else None
        self._batch = BLOCK_CELLS // max(block.design.shape[1] for block in self.blocks)
        self._loading: Array = layout.coefficient_loading.reshape(
            len(layout.parameters), -1
        ).astype(dtype)
        self._prior = JointPrior([parameter.prior for parameter in layout.parameters], dtype)
        self._power = grouping.mixture.prior_power
        self._to_stated: Array | None = None
        if any(parameter.prior.in_user_units for parameter in layout.parameters):
            self._to_stated = layout.to_stated.astype(dtype)
            self._stated_origin: Array = layout.stated_origin.astype(dtype)

    def batches(self, position: Array) -> Iterator[Array]:
        for start in range(0, len(position), self._batch):
            yield position[start : start + self._batch].astype(self._dtype, copy=False)

    def unpack(self, position: Array) -> tuple[Parameters, Array, Array]:
        """The parameters, the globals' derivatives by their coordinates, the unscaled effects."""
        layout, chains = self._layout, len(position)
        values, stretch = layout.constrain(position[:, : len(layout.parameters)])
        standard = position[:, len(layout.parameters) :].reshape(chains, *self._effects_shape)
        return layout.compose(values, standard), stretch, standard

    def likelihoods(
        self, parameters: Parameters, blocks: Sequence[Block] = ()
    ) -> Iterator[BlockLikelihood]:
        """Of some of the blocks, or else of all."""
        flat = self.flattening.apply(parameters) if self.flattening else parameters
        for block in blocks or self.blocks:
            yield BlockLikelihood(block, flat if block.lone else parameters, self._probit)

    def log_density(self, position: Array) -> Array:
        return self._in_batches(self._log_density, position)

    def gradient(self, position: Array) -> Array:
        return self._in_batches(self._gradient, position)

    def _in_batches(self, function: Callable[[Array], Array], position: Array) -> Array:
        results = [function(batch) for batch in self.batches(position)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _log_prior(self, values: Array) -> tuple[Array, Array]:
        found = self.stated_priors(values)
        return found if self._power == 1 else (self._power * found[0], self._power * found[1])

    def stated_priors(self, values: Array) -> tuple[Array, Array]:
        """Each single parameter's log prior, and their sum's derivatives."""
        if self._to_stated is None:
            return self._prior(values)
        log_density, derivative = self._prior(values @ self._to_stated + self._stated_origin)
        return log_density, derivative @ self._to_stated.T

    def log_prior(self, values: Array) -> Array:
        """Of the global parameters."""
        return self._log_prior(values)[0].sum(axis=1) + self._layout.covariance.log_prior(values)

    def _log_density(self, position: Array) -> Array:
        parameters, stretch, standard = self.unpack(position)
        total = self.log_prior(parameters.values) + np.log(stretch).sum(axis=1)
        total -= 0.5 * np.vecdot(standard, standard).sum(axis=1)
        for likelihood in self.likelihoods(parameters):
            total += likelihood.total()
        return total

    def log_terms(self, position: Array) -> Array:
        """The log density in parts: first all that is no cluster's own, then each cluster's."""
        parameters, stretch, standard = self.unpack(position)
        shared = self.log_prior(parameters.values) + np.log(stretch).sum(axis=1)
        own = -0.5 * np.square(standard).sum(axis=1)
        for block, likelihood in zip(self.blocks, self.likelihoods(parameters), strict=True):
            if block.runs:
                own[:, block.runs.clusters] += block.runs.totals(likelihood.by_row()[None])[0]
            else:
                shared += likelihood.total()
        return np.column_stack([shared, own])

    def _gradient(self, position: Array) -> Array:
        layout, chains = self._layout, len(position)
        parameters, stretch, standard = self.unpack(position)
        by = Parameters(
            self._log_prior(parameters.values)[1],
            np.zeros(parameters.coefficients.shape, self._dtype),
            np.zeros(parameters.effects.shape, self._dtype),
        )
        by_flat = by.zeros() if self.flattening else by
        for block, likelihood in zip(self.blocks, self.likelihoods(parameters), strict=True):
            likelihood.add_derivatives(by_flat if block.lone else by)
        if self.flattening:
            self.flattening.add_derivatives(self.flattening.apply(parameters), by_flat, by)

        by_value = by.coefficients.transpose(1, 0, 2).reshape(chains, -1) @ self._loading.T
        by_value += by.values
        by_standard = layout.covariance.pull_back(parameters.values, standard, by.effects, by_value)
        by_value *= stretch
        # The Jacobians of the softplus, the exponential and the hyperbolic tangent.
        by_value[:, layout.sds] += (1 - stretch[:, layout.sds]) / layout.softplus.knee
        by_value[:, layout.extras] += 1
        if layout.correlations.stop > layout.correlations.start:
            by_value[:, layout.correlations] -= 2 * parameters.values[:, layout.correlations]
        by_standard -= standard
        return np.concatenate([by_value, by_standard.reshape(chains, -1)], axis=1)
