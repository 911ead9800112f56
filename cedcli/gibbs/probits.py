"""The strata model's coefficients and cluster effects, by data augmentation (steps 5, 6, 8, 10).

Given truncated-normal latents, each step of the linked probits is a linear mixed model.
"""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.sampling.target import effects_of


def truncated_normal(mean: Array, positive: Array, generator: np.random.Generator) -> Array:
    """With an SD of 1, on one side of zero."""
    sign = np.where(positive, 1.0, -1.0)
    return mean - sign * ndtri(generator.random(mean.shape) * ndtr(sign * mean) + 1e-300)


def _by_cluster(cluster: Array, columns: Array) -> Any:
    """A sparse matrix that takes a value for each person to (cluster, column) weighted sums."""
    from scipy.sparse import csc_array

    people, count = columns.shape
    rows = (count * cluster[:, None] + np.arange(count)).ravel()
    return csc_array((columns.ravel(), rows, count * np.arange(people + 1))).tocsr()


class ProbitSteps:
    def __init__(self, posterior: Posterior) -> None:
        self._posterior, mixture = posterior, posterior.mixture
        self._design = design = mixture.design.baseline
        self._varying = [0, *mixture.cluster_slopes]
        if mixture.cluster is not None:
            own = design[:, self._varying]
            products = (own[:, :, None] * design[:, None]).reshape(len(design), -1)
            self._sums, self._products = (_by_cluster(mixture.cluster, e) for e in (own, products))
        self._priors = [self._prior(step) for step in range(mixture.steps)]

    def _prior(self, step: int) -> tuple[Array, Array, Array]:
        """Where its coefficients are stored; their precision, and that times their mean."""
        layout = self._posterior.layout
        places = np.hstack([layout.places(role, [step])[0] for role in ("intercept", "slopes")])
        mean, sd = np.array([layout.parameters[at].prior.arguments for at in places]).T
        root = layout.to_stated[np.ix_(places, places)] / sd
        return places, root @ root.T, root @ ((mean - layout.stated_origin[places]) / sd)

    def _clusters(self, factor: Array, reached: Array, latent: Array) -> tuple[Array, Array, Array]:
        """Each one's root of its covariance; its whitened products with the design and latents."""
        shape = len(reached), self._posterior.clusters, factor.shape[1], -1
        turned = factor.mT[:, None]
        with_design = turned @ (self._products @ reached.T).T.reshape(shape)
        precision = np.eye(shape[2]) + with_design[..., self._varying] @ factor[:, None]
        single = shape[2] == 1
        root = precision**-0.5 if single else np.linalg.inv(np.linalg.cholesky(precision))
        return root, root @ with_design, root @ turned @ (self._sums @ latent.T).T.reshape(shape)

    def update(
        self, position: Array, parameters: Parameters, strata: Array, generator: np.random.Generator
    ) -> None:
        """The coefficients are drawn with the clusters' effects summed out, and then those."""
        posterior, design, chains = self._posterior, self._design, len(position)
        layout, mixture = posterior.layout, posterior.mixture
        predictors = layout.predict(
            parameters, slice(mixture.steps), mixture.design.matrix.T, mixture.cluster
        )
        for step, (places, precision, pull) in enumerate(self._priors):
            # Those who stop earlier say nothing of this step, so they need no latent.
            reached, latent = strata >= step, np.zeros(strata.shape)
            goes_on = strata[reached] > step
            latent[reached] = truncated_normal(predictors[step][reached], goes_on, generator)
            precision = precision + (reached[:, None] * design.T) @ design
            pull = (pull + latent @ design)[..., None]
            if posterior.clusters:
                sets = layout.joints[step].sets[0]
                factor = layout.covariance.factor(parameters.values)[:, sets[:, None], sets]
                root, with_design, with_latent = self._clusters(factor, 1.0 * reached, latent)
                stacked = with_design.reshape(chains, -1, len(places))
                precision -= stacked.mT @ stacked
                pull -= stacked.mT @ with_latent.reshape(chains, -1, 1)
            noise = np.linalg.cholesky(precision) @ generator.standard_normal(pull.shape)
            coefficients = np.linalg.solve(precision, pull + noise)
            position[:, places] = coefficients[..., 0]
            if posterior.clusters:
                left = with_latent - with_design @ coefficients[:, None]
                drawn = root.mT @ (left + generator.standard_normal(left.shape))
                effects_of(posterior, position)[:, sets] = drawn[..., 0].mT
