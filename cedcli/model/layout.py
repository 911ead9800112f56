"""Where a mixture's parameters are stored, and how they add up to its linear predictors.

The predictors are the strata steps, then each response's regressions. Every coefficient is a sum
of global parameters, and every predictor's cluster effect a sum of *sets* of cluster effects, so
two matrices of zeros and ones carry all of the `slopes` and `cluster_effects` settings.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.declaration import Kind, regressions_of, response_part, strata_part
from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture

KNEE = 0.1  # of the softplus that keeps an SD positive


def softplus(free: Array) -> tuple[Array, Array]:
    """An SD, and its derivative. Above the knee it is nearly the coordinate itself.

    On a log scale, an SD that may be zero has a long left tail and a wall on the right.
    """
    value = np.logaddexp(0, free / KNEE)
    return KNEE * value, -np.expm1(-value)


class Parameters(NamedTuple):
    """A batch of parameter values, or of derivatives by them, as the likelihood uses them."""

    values: Array  # (chain, global parameter)
    coefficients: Array  # (predictor, chain, design column)
    effects: Array  # (chain, set, cluster)

    def of(self, chains: slice) -> "Parameters":
        return Parameters(self.values[chains], self.coefficients[:, chains], self.effects[chains])

    def zeros(self) -> "Parameters":
        return Parameters(*(np.zeros(each.shape, each.dtype) for each in self))


class Layout:
    """A position is the global parameters, then each set's standard normal cluster effects."""

    def __init__(self, mixture: Mixture) -> None:
        parts = [strata_part(mixture)]
        self.predictors = mixture.steps
        self.cell_predictors: list[Array] = []  # for each response
        for response in mixture.responses:
            parts.append(response_part(mixture, response, self.predictors))
            regressions = regressions_of(response)
            own = [regressions.index(cell.regression) for cell in response.cells]
            self.cell_predictors.append(self.predictors + np.array(own))
            self.predictors += len(regressions)

        declared = [parameter for part in parts for parameter in part.parameters]
        self.parameters = sorted(declared, key=lambda parameter: parameter.kind)
        index = {parameter: at for at, parameter in enumerate(self.parameters)}
        self._reading_order = [index[parameter] for parameter in declared]
        self.names = [parameter.name for parameter in declared]
        self._places: dict[tuple[str, int], list[int]] = {}
        for at, parameter in enumerate(self.parameters):
            for predictor in parameter.predictors:
                self._places.setdefault((parameter.role, predictor), []).append(at)
        kinds = [parameter.kind for parameter in self.parameters]
        self.sds = slice(0, kinds.count(Kind.CLUSTER_SD))
        self.extras = slice(self.sds.stop, self.sds.stop + kinds.count(Kind.EXTRA))

        self.sets = [effect_set for part in parts for effect_set in part.sets]
        self.set_sd = np.array([index[effect_set.sd] for effect_set in self.sets], int)
        self.set_loading = np.zeros((self.predictors, len(self.sets)))
        for at, effect_set in enumerate(self.sets):
            self.set_loading[list(effect_set.predictors), at] = 1

        columns = mixture.design.matrix.shape[1]
        self.coefficient_loading = np.zeros((len(declared), self.predictors, columns))
        for at, parameter in enumerate(self.parameters):
            if parameter.kind is Kind.COEFFICIENT:
                self.coefficient_loading[at, list(parameter.predictors), parameter.column] = 1
        self.to_user, self.user_origin = self._user_units(mixture)

    def _user_units(self, mixture: Mixture) -> tuple[Array, Array]:
        """The matrix and offset that take standardized parameters to the user's units."""
        matrix = np.diag([float(parameter.unit) for parameter in self.parameters])
        shift = mixture.design.centre / mixture.design.scale
        for at, parameter in enumerate(self.parameters):
            if parameter.role == "intercept":
                # The user's intercept is at covariates of zero, the model's at their means.
                slopes = self.coefficient_loading[:, parameter.predictors[0], 1:]
                matrix[:, at] -= parameter.unit * (slopes @ shift)
        return matrix, np.array([parameter.origin for parameter in self.parameters])

    def report(self, values: Array) -> Array:
        """Global parameters in the user's units, in the order of `names`."""
        return (values @ self.to_user + self.user_origin)[:, self._reading_order]

    def places(self, role: str, predictors: Iterable[int]) -> Array:
        """(predictor, entry): where their parameters of one role are stored."""
        return np.array([self._places.get((role, each), []) for each in predictors], int)

    def intercepts(self, predictors: Iterable[int]) -> Array:
        return self.places("intercept", predictors).ravel()

    def extras_of(self, values: Array, family: Family, cells: Iterable[int]) -> list[Array]:
        """Each is (cell, chain, entry)."""
        return [values[:, self.places(extra.name, cells)].swapaxes(0, 1) for extra in family.extras]

    def cluster_variances(self, values: Array) -> Array:
        """(predictor, chain, 1)"""
        return (self.set_loading @ values.T[self.set_sd] ** 2)[..., None]

    def predict(
        self, parameters: Parameters, predictors: Array, design: Array, cluster: Array | None
    ) -> Array:
        """(predictor, chain, person), for a (column, person) design."""
        result = parameters.coefficients[predictors] @ design
        if cluster is not None:
            loading = self.set_loading[predictors].astype(result.dtype)
            result += (loading @ parameters.effects.take(cluster, axis=2)).swapaxes(0, 1)
        return result

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The global parameters of some positions, and the derivative of each by its coordinate."""
        values, derivative = free.copy(), np.ones(free.shape, free.dtype)
        if self.sds.stop:
            values[:, self.sds], derivative[:, self.sds] = softplus(free[:, self.sds])
        if self.extras.stop > self.extras.start:
            values[:, self.extras] = derivative[:, self.extras] = np.exp(free[:, self.extras])
        return values, derivative
