"""Moving each regime's mean by the residuals of those who followed it.

As in `cedcli.model.correction`, but a stage's assignment may depend on what came before it, so the
residuals are weighted. The mean is then right if either the regression or the weights are.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from cedcli.arrays import Array
from cedcli.model.blocks import Grouping
from cedcli.model.correction import FEWEST_DEGREES
from cedcli.model.evaluator import BLOCK_CELLS
from cedcli.model.layout import Parameters
from cedcli.model.likelihood import BlockLikelihood
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FastProbit
from cedcli.model.residuals import MODEL_PEOPLE, TINY


def _effective(weights: Array) -> Array:
    positive = np.maximum(weights, 0)
    return positive.sum(axis=0) ** 2 / (np.square(positive).sum(axis=0) + TINY)


class SignedCorrection:
    def __init__(
        self, posterior: Posterior, response: int, possible: Array, weights: Array
    ) -> None:
        """`possible` is what was known of the strata by then. `weights` are (person, mean)."""
        self._posterior, self._index = posterior, response
        mixture = posterior.mixture
        *earlier, self._response = mixture.responses[: response + 1]
        hidden = replace(self._response, values=np.zeros(mixture.people))  # it only sorts people
        before = Grouping(replace(mixture, possible=possible, responses=(*earlier, hidden)))
        self._blocks = [
            replace(block, responses=block.responses[:-1])
            for block in before.blocks(
                posterior.layout, BLOCK_CELLS // posterior.chains, np.float32
            )
            if weights[block.people].any()
        ]
        self._weights = weights
        self._unit = np.arange(mixture.people) if mixture.cluster is None else mixture.cluster
        by_unit = np.column_stack([np.bincount(self._unit, each) for each in weights.T])
        self._degrees = np.maximum(_effective(by_unit) - 1, FEWEST_DEGREES)
        self._model = MODEL_PEOPLE / (_effective(weights) + MODEL_PEOPLE)

    def _residuals(self, parameters: Parameters) -> Array:
        """(draw, person), from the mean given all that came before, in a new cluster."""
        layout, response = self._posterior.layout, self._response
        rough = Parameters(*(each.astype(np.float32) for each in parameters))
        result = np.zeros((len(parameters.values), len(self._unit)))
        for block in self._blocks:
            own = response.observed_cell[block.people[0], list(block.strata)]
            cells = layout.cell_predictors[self._index][own]
            means = response.family.mean(
                layout.predict(rough, cells, block.design, None),
                np.sqrt(layout.cluster_variances(parameters.values, cells, block.design)),
                layout.extras_of(rough.values, response.family, cells),
            )
            if len(cells) > 1:
                means *= BlockLikelihood(block, rough, FastProbit).membership()
            result[:, block.people] = response.values[block.people] - means.sum(0)[:, block.row_of]
        return np.nan_to_num(result)

    def __call__(self, parameters: Parameters, generator: np.random.Generator) -> Array:
        """(draw, mean): what to add to the compliers' mean, times their share."""
        residuals = self._residuals(parameters)
        draws, units = len(residuals), int(self._unit.max()) + 1
        # The Bayesian bootstrap, with the heavier tails that few clusters call for.
        reweighting = generator.standard_exponential((draws, units))[:, self._unit] - 1
        doubt = self._degrees / chdtri(self._degrees, generator.random((draws, 1)))
        error = (residuals * reweighting) @ self._weights * np.sqrt(doubt)
        return (1 - self._model) * (residuals @ self._weights) + np.sqrt(1 - self._model**2) * error
