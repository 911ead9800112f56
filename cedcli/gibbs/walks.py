"""Random-walk Metropolis for the responses' coefficients and cluster effects (steps 2 and 3).

The strata are summed out of these steps and drawn again after them, which mixes far better than
holding them fixed. Another walk moves the covariances with the standard normal coordinates held,
since a small SD hardly moves given its effects (Yu and Meng, 2011).
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.posterior import Posterior
from cedcli.sampling.hmc import accepted
from cedcli.sampling.metric import Metric
from cedcli.sampling.target import effects_of

COEFFICIENTS_A_STEP = 5  # a walk needs steps in proportion to its dimension
ACCEPTANCE = np.array([0.25, 0.35, 0.3, 0.35])  # of coefficients, clusters, covariances and ridges


class Proposals(NamedTuple):
    """What warm-up has learnt."""

    metric: Metric
    widths: Array  # of the covariances' coordinates, given all the others
    scales: Array  # of the four walks


class Walks:
    def __init__(self, posterior: Posterior, proposals: Proposals) -> None:
        self._posterior, self._widths = posterior, proposals.widths
        layout, metric = posterior.layout, proposals.metric
        own = [
            at
            for at, parameter in enumerate(layout.parameters)
            if at >= layout.extras.start and parameter.part != "strata"
        ]
        self._sets = np.flatnonzero([each.sd.part != "strata" for each in layout.sets])
        self._factors = metric.factors[np.ix_(self._sets, self._sets)].astype(float)
        # A coefficient's step takes the responses' cluster effects along, as far as they follow it.
        following = (metric.inverse_factor @ metric.loading)[own]
        effects_of(posterior, following)[:, : min(self._sets, default=0)] = 0
        following[:, : posterior.shared] = np.eye(posterior.shared)[own]
        precision = metric.inverse_factor[own] @ metric.inverse_factor[own].T
        self._directions = np.linalg.inv(np.linalg.cholesky(precision)) @ following
        # Two cells that are seen mixed can trade outcomes along a long ridge, which a walk in all
        # directions crosses slowly. These change their difference, and the rest by regression.
        pairs = np.array(list(posterior.mixed_pairs()), int).reshape(-1, 2)
        along = (self._directions[:, pairs[:, 0]] - self._directions[:, pairs[:, 1]]).T
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        self._ridges = (along @ self._directions)[:, None]

    def _joint_step(
        self, position: Array, terms: Array, step: Array, generator: np.random.Generator
    ) -> float:
        proposal = position + step
        proposed = self._posterior.exact.log_terms(proposal)
        moved = accepted(proposed.sum(axis=1) - terms.sum(axis=1), generator)
        position[moved], terms[moved] = proposal[moved], proposed[moved]
        return float(moved.mean())

    def _cluster_step(
        self, position: Array, terms: Array, scale: float, generator: np.random.Generator
    ) -> float:
        """Given the rest, clusters are independent, so each has a test of its own."""
        posterior, proposal = self._posterior, position.copy()
        noise = generator.standard_normal((len(position), *self._factors.shape[1:]))
        step = scale / np.sqrt(len(self._sets)) * np.einsum("abj,cbj->caj", self._factors, noise)
        effects_of(posterior, proposal)[:, self._sets] += step
        proposed = posterior.exact.log_terms(proposal)[:, 1:]
        moved = accepted((proposed - terms[:, 1:]).ravel(), generator).reshape(proposed.shape)
        effects_of(posterior, position)[:, self._sets] += step * moved[:, None]
        np.copyto(terms[:, 1:], proposed, where=moved)
        return float(moved.mean())

    def update(self, position: Array, scales: Array, generator: np.random.Generator) -> Array:
        """Returns each walk's rate of acceptance."""
        terms, rates = self._posterior.exact.log_terms(position), ACCEPTANCE.copy()
        chains, size = len(position), len(self._directions)
        noise = generator.standard_normal((-(-size // COEFFICIENTS_A_STEP), chains, size))
        steps = scales[0] / np.sqrt(size) * noise @ self._directions
        rates[0] = np.mean([self._joint_step(position, terms, step, generator) for step in steps])
        if len(self._ridges):
            steps = generator.normal(0, scales[3], (len(self._ridges), chains, 1)) * self._ridges
            rates[3] = np.mean([self._joint_step(position, terms, e, generator) for e in steps])
        if self._posterior.clusters:
            rates[1] = self._cluster_step(position, terms, scales[1], generator)
            size, step = len(self._widths), np.zeros(position.shape)
            noise = generator.standard_normal((chains, size))
            step[:, :size] = scales[2] / np.sqrt(size) * self._widths * noise
            rates[2] = self._joint_step(position, terms, step, generator)
        return rates
