"""Where a mixture's parameters are stored, and how they add up to its linear predictors.

The predictors are the strata steps, then each response's regressions. Every coefficient is a sum
of global parameters, and every predictor's cluster effect a sum of *sets* of cluster effects, so
two matrices of zeros and ones carry all of the `slopes` and `cluster_effects` settings.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cedcli.arrays import Array
from cedcli.model.covariance import Correlated, Independent, Joint
from cedcli.model.declaration import Kind, Part, regressions_of, response_part, strata_part
from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture
from cedcli.model.written import require_used

Predictors = Array | slice
USUAL_KNEE, SHARPLY_MEASURED = 0.1, 0.02


class Softplus(NamedTuple):
    """Keeps an SD positive. Above the knee, the SD is nearly its coordinate.

    On a log scale, an SD that may be zero has a long left tail and a wall on the right. So the knee
    comes down in a trial large enough to hold such an SD far below it.
    """

    knee: float

    @classmethod
    def suited_to(cls, mixture: Mixture) -> Softplus:
        reach = float(mixture.clusters**0.25 / np.sqrt(mixture.people))  # of an SD that is zero
        return cls(reach if 0 < reach < SHARPLY_MEASURED else USUAL_KNEE)

    def __call__(self, free: Array) -> tuple[Array, Array]:
        """The SD, and its derivative."""
        value = np.logaddexp(0, free / self.knee)
        return self.knee * value, -np.expm1(-value)

    def inverse(self, sd: Array | float) -> Array:
        return np.add(sd, self.knee * np.log(-np.expm1(-sd / self.knee)))


class Parameters(NamedTuple):
    """A batch of parameter values, or of derivatives by them, as the likelihood uses them."""

    values: Array  # (chain, global parameter)
    coefficients: Array  # (predictor, chain, design column)
    effects: Array  # (chain, set, cluster)

    def of(self, chains: slice) -> Parameters:
        return Parameters(self.values[chains], self.coefficients[:, chains], self.effects[chains])

    def zeros(self) -> Parameters:
        return Parameters(*(np.zeros(each.shape, each.dtype) for each in self))


def _require_priors_used(parts: list[Part]) -> None:
    for role, prior in ((r, p) for part in parts for r, own in part.written.items() for p in own):
        sharers = [part for part in parts if prior in part.written.get(role, ())]
        role = "cluster_sd" if role == "cluster_covariance" else role
        own = [each for part in sharers for each in part.parameters if each.role == role]
        require_used(prior, [(each.prior, each.labels) for each in own])


class Layout:
    """A position is the global parameters, then each set's standard normal cluster effects."""

    def __init__(self, mixture: Mixture) -> None:
        parts = [strata_part(mixture)]
        self.predictors, self.softplus = mixture.steps, Softplus.suited_to(mixture)
        self.cell_predictors: list[Array] = []  # for each response
        for response in mixture.responses:
            parts.append(response_part(mixture, response, self.predictors))
            regressions = regressions_of(response)
            own = [regressions.index(cell.regression) for cell in response.cells]
            self.cell_predictors.append(self.predictors + np.array(own))
            self.predictors += len(regressions)

        _require_priors_used(parts)
        declared = [parameter for part in parts for parameter in part.parameters]
        self.parameters = sorted(declared, key=lambda parameter: parameter.kind)
        index = {parameter: at for at, parameter in enumerate(self.parameters)}
        self._reading_order = [index[parameter] for parameter in declared]
        self.names = [parameter.name for parameter in declared]
        self._places: dict[tuple[str, int], list[int]] = {}
        for at, parameter in enumerate(self.parameters):
            for predictor in parameter.predictors:
                self._places.setdefault((parameter.role, predictor), []).append(at)
        starts = np.searchsorted([parameter.kind for parameter in self.parameters], list(Kind))
        self.sds, self.correlations, self.extras = (slice(*at) for at in pairwise(starts.tolist()))

        covariances = [each for part in parts for each in part.covariances]
        self.sets = [member for each in covariances for copy in each.copies for member in copy]
        self.set_sd = np.array([index[effect_set.sd] for effect_set in self.sets], int)
        self.joints = [
            Joint(
                np.array([[self.sets.index(member) for member in copy] for copy in copies]),
                np.array([index[member.sd] for member in copies[0]]),
                np.array([index[each] for each in correlations], int),
                df,
                scale,
            )
            for copies, correlations, df, scale in covariances
        ]
        self.covariance = Independent(self.set_sd)
        if any(joint.df or len(joint.correlations) for joint in self.joints):
            self.covariance = Correlated(self.set_sd, self.joints, len(declared))
        # The design columns that have cluster effects, the intercept first.
        self.varying = sorted({0, *(effect_set.column for effect_set in self.sets)})
        self.set_loading = np.zeros((len(self.varying), self.predictors, len(self.sets)))
        for at, each in enumerate(self.sets):
            self.set_loading[self.varying.index(each.column), list(each.predictors), at] = 1

        columns = mixture.design.matrix.shape[1]
        self.coefficient_loading = np.zeros((len(declared), self.predictors, columns))
        for at, parameter in enumerate(self.parameters):
            if parameter.kind is Kind.COEFFICIENT:
                self.coefficient_loading[at, list(parameter.predictors), parameter.column] = 1
        self.fixed = np.zeros((self.predictors, columns))  # coefficients that are no parameter
        if mixture.first_share:
            self.fixed[0, 0] = -ndtri(mixture.first_share)
        if mixture.pushed is not None:
            own = [
                cell.stratum == mixture.pushed for cell in mixture.responses[mixture.outcome].cells
            ]
            self.fixed[self.cell_predictors[mixture.outcome][own], -1] = 1
        self._has_fixed = self.fixed.any()
        flat: Array = self.coefficient_loading.reshape(len(declared), -1)
        self._loadings = {8: flat, 4: flat.astype(np.float32)}
        self.to_user, self.user_origin = self._user_units(mixture)
        # To the units that each prior is stated in. That is linear, so it needs no Jacobian.
        stated = np.array([parameter.prior.in_user_units for parameter in self.parameters])
        self.to_stated = np.where(stated, self.to_user, np.eye(len(stated)))
        self.stated_origin = stated * self.user_origin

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
        values = self.covariance.with_correlations(values)
        return (values @ self.to_user + self.user_origin)[:, self._reading_order]

    def places(self, role: str, predictors: Iterable[int]) -> Array:
        """(predictor, entry): where their parameters of one role are stored."""
        return np.array([self._places.get((role, each), []) for each in predictors], int)

    def intercepts(self, predictors: Iterable[int]) -> Array:
        return self.places("intercept", predictors).ravel()

    def extras_of(self, values: Array, family: Family, cells: Iterable[int]) -> list[Array]:
        """Each is (cell, chain, entry)."""
        return [values[:, self.places(extra.name, cells)].swapaxes(0, 1) for extra in family.extras]

    def cluster_variances(self, values: Array, predictors: Predictors, design: Array) -> Array:
        """(predictor, chain, person), or one column for all if no cluster has slopes."""
        loading = self.set_loading[:, predictors]
        if len(self.varying) == 1:
            return (loading[0] @ values.T[self.set_sd] ** 2)[..., None].astype(design.dtype)
        roots = loading.swapaxes(0, 1)[:, None] @ self.covariance.factor(values)
        products = (roots @ roots.mT).reshape(*roots.shape[:2], len(self.varying) ** 2)
        columns = design[self.varying]
        squares = (columns[:, None] * columns).reshape(products.shape[-1], -1)
        return np.maximum(products.astype(design.dtype) @ squares, 0)

    def cluster_offsets(
        self, effects: Array, predictors: Predictors, design: Array, cluster: Array
    ) -> Array:
        """(predictor, chain, person): what their clusters add."""
        own = self.set_loading[:, None, predictors].astype(effects.dtype) @ effects
        own = own.take(cluster, axis=-1)
        slopes = zip(own[1:], self.varying[1:], strict=True)
        return sum((each * design[column] for each, column in slopes), own[0]).swapaxes(0, 1)

    def predict(
        self, parameters: Parameters, predictors: Predictors, design: Array, cluster: Array | None
    ) -> Array:
        """(predictor, chain, person), for a (column, person) design."""
        result = parameters.coefficients[predictors] @ design
        if cluster is not None:
            result += self.cluster_offsets(parameters.effects, predictors, design, cluster)
        return result

    def compose(self, values: Array, standard: Array) -> Parameters:
        """From the global parameters and the clusters' standard normal coordinates."""
        coefficients = values @ self._loadings[values.itemsize]
        coefficients = coefficients.reshape(len(values), self.predictors, -1)
        if self._has_fixed:
            coefficients += self.fixed
        effects = self.covariance.effects(values, standard)
        return Parameters(values, coefficients.transpose(1, 0, 2), effects)

    def constrain(self, free: Array) -> tuple[Array, Array]:
        """The global parameters of some positions, and the derivative of each by its coordinate."""
        values, derivative = free.copy(), np.ones(free.shape, free.dtype)
        if self.sds.stop:
            values[:, self.sds], derivative[:, self.sds] = self.softplus(free[:, self.sds])
        if self.correlations.stop > self.correlations.start:
            values[:, self.correlations] = partial = np.tanh(free[:, self.correlations])
            derivative[:, self.correlations] = 1 - partial * partial
        if self.extras.stop > self.extras.start:
            values[:, self.extras] = derivative[:, self.extras] = np.exp(free[:, self.extras])
        return values, derivative
