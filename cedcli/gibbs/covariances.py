"""Each covariance matrix given its clusters' effects (steps 4 and 7).

Under an inverse-Wishart prior the draw is conjugate. Under any other it is a Metropolis proposal,
as if from an inverse-Wishart prior of no weight, and only the two priors decide on it.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.covariance import Joint, inverse_wishart_factor, partial_correlations
from cedcli.model.posterior import Posterior
from cedcli.sampling.hmc import accepted
from cedcli.sampling.target import effects_of


def _log_weight(posterior: Posterior, joint: Joint, values: Array) -> Array:
    """The prior, over the one that the proposal assumes."""
    of_sds, of_partials = joint.powers()
    assumed = of_sds * np.log(values[:, joint.sds]).sum(axis=1)
    assumed += np.log1p(-(values[:, joint.correlations] ** 2)) @ of_partials
    return posterior.exact.log_prior(values) - assumed


def update_covariances(
    posterior: Posterior, position: Array, generator: np.random.Generator
) -> None:
    """The effects stay as they are, so their standard normal coordinates change."""
    values, _, effects = posterior.exact.unpack(position)[0]
    for joint in posterior.layout.joints:
        own = effects[:, joint.sets]  # (chain, copy, member, cluster)
        df = joint.df + len(joint.sets) * posterior.clusters
        factor = inverse_wishart_factor(df, joint.scale + (own @ own.mT).sum(axis=1), generator)
        sds, partials = np.linalg.norm(factor, axis=-1), partial_correlations(factor)
        moved = np.arange(len(position))
        if not joint.df:
            proposal = values.copy()
            proposal[:, joint.sds], proposal[:, joint.correlations] = sds, partials
            before, after = np.split(
                _log_weight(posterior, joint, np.vstack([values, proposal])), 2
            )
            moved = moved[accepted(after - before, generator)]
        position[moved[:, None], joint.sds] = posterior.layout.softplus.inverse(sds[moved])
        position[moved[:, None], joint.correlations] = np.arctanh(partials[moved])
        standard = np.linalg.inv(factor[moved])[:, None] @ own[moved]
        effects_of(posterior, position)[moved[:, None, None], joint.sets] = standard
