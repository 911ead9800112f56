"""People who are alone in their cluster, with its effects summed out of their likelihood.

Normal noise flattens a probit exactly, and a logit very nearly (Zeger, Liang and Albert, 1988).
A trial of single households then has a fraction of the coordinates.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Layout, Parameters

LOGIT_FLATTENING = (16 * np.sqrt(3) / (15 * np.pi)) ** 2


class Flattening:
    """For responses whose log odds are cut / scale - predictor."""

    def __init__(self, layout: Layout, dtype: type) -> None:
        self._cells = np.unique(np.concatenate(layout.cell_predictors))
        self._scales = layout.places("scale", self._cells).ravel()
        self._sds = layout.sds
        weights = layout.set_loading[0] @ np.eye(layout.sds.stop)[layout.set_sd]
        weights[self._cells] *= LOGIT_FLATTENING
        self._weights: Array = weights.astype(dtype)  # (predictor, SD)

    def _widening(self, values: Array) -> Array:
        return np.sqrt(1 + self._weights @ np.square(values[:, self._sds]).T)

    def apply(self, parameters: Parameters) -> Parameters:
        widening, values = self._widening(parameters.values), parameters.values.copy()
        values[:, self._scales] *= widening[self._cells].T
        return Parameters(values, parameters.coefficients / widening[..., None], parameters.effects)

    def add_derivatives(self, flat: Parameters, by_flat: Parameters, into: Parameters) -> None:
        """The chain rule, from derivatives by the flattened parameters."""
        widening, by_value = self._widening(flat.values), by_flat.values
        by_log = -np.vecdot(by_flat.coefficients, flat.coefficients)
        by_log[self._cells] += (by_value * flat.values)[:, self._scales].T
        by_value[:, self._scales] *= widening[self._cells].T
        by_value[:, self._sds] += (
            (by_log / widening**2).T @ self._weights * flat.values[:, self._sds]
        )
        into.values[:] += by_value
        into.coefficients[:] += by_flat.coefficients / widening[..., None]
