"""Some of a trial's people, as randomization compares them."""

import numpy as np

from cedcli.analysis.regression import Comparison, Estimate, block_weights
from cedcli.arrays import Array
from cedcli.designs.participants import Participants


class Sample:
    """Those for whom `needed` is not missing, less any whose block then has only one arm."""

    def __init__(self, trial: Participants, *needed: Array, adjusted: bool = False) -> None:
        everyone = np.arange(len(trial.arm))
        block = trial.block.codes if trial.block else np.zeros_like(everyone)
        known = np.all([everyone >= 0, *(~np.isnan(values) for values in needed)], axis=0)
        weights = trial.regressors.averaging.weight[known]
        weights = block_weights(trial.arm[known], block[known], weights) if known.any() else weights
        self.people, self.weights = everyone[known][weights > 0], weights[weights > 0]
        self.arm = trial.arm[self.people]
        self.cluster = (trial.cluster.codes if trial.cluster else everyone)[self.people]
        columns = trial.covariate_columns.values() if adjusted else ()
        covariates = np.array([column[self.people] for column in columns]).T
        self._comparison = None
        if len(self.people):
            self._comparison = Comparison(
                self.arm, self.cluster, block[self.people], self.weights, covariates
            )

    def difference(self, values: Array) -> Estimate:
        """Encouraged minus control. `values` has an entry for everyone in the trial."""
        if self._comparison is None:
            return Estimate(np.nan, np.array([np.nan]), np.nan)
        return self._comparison.estimate(values[self.people])
