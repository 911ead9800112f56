"""Correlated cluster effects: their priors, against densities written on the matrices."""

import numpy as np
import pytest
from scipy import stats

from tests.helpers import config_for, posterior_of, scattered, simulate

S0 = np.array([[0.3, 0.05, 0], [0.05, 0.2, -0.02], [0, -0.02, 0.1]])
WISHART = f"inverse_wishart(4, {S0.tolist()})"
NAMES = "intercept", "age", "male"


def with_slopes(priors):
    """Everyone complies, so the outcome's covariance is the only one."""
    frame = simulate("gaussian").assign(d=lambda frame: frame["z"])
    overrides = {"model.cluster_slopes": ["age", "male"], "model.cluster_effects": "shared"}
    return posterior_of(config_for("gaussian"), frame, overrides | priors)


def reported(posterior, position):
    """The SDs and the correlation matrices, in the user's units."""
    values = posterior.layout.report(posterior.exact.unpack(position)[0].values)
    named = dict(zip(posterior.layout.names, values.T, strict=True))
    correlations = np.tile(np.eye(3), (len(position), 1, 1))
    for row, column in zip(*np.tril_indices(3, -1), strict=True):
        own = named[f"outcome.cluster_correlation[{NAMES[column]}, {NAMES[row]}]"]
        correlations[:, row, column] = correlations[:, column, row] = own
    return np.array([named[f"outcome.cluster_sd[{name}]"] for name in NAMES]).T, correlations


def covariance(sds, correlations):
    return correlations * sds[:, None] * sds[..., None]


@pytest.mark.parametrize("prior", ["wishart", "lkj"])
def test_the_prior_is_the_named_one_on_the_reported_matrix(prior):
    written = {
        "wishart": {"priors.outcome.cluster_covariance": WISHART},
        "lkj": {
            "priors.outcome.cluster_sd": "exponential(2)",
            "priors.outcome.cluster_correlation": "lkj(3)",
        },
    }
    posterior = with_slopes(written[prior] | {"priors.standardize": False})

    def entries(position):
        sds, correlations = reported(posterior, position)
        if prior == "wishart":
            return covariance(sds, correlations)[:, *np.tril_indices(3)]
        return np.hstack([sds, correlations[:, *np.tril_indices(3, -1)]])

    position = scattered(posterior, 1).repeat(4, axis=0)
    position[:, :6] = np.random.default_rng(0).normal(0.3, 0.3, (4, 6))
    nudges, expected = 1e-6 * np.eye(6, position.shape[1]), []
    for point, sds, correlations in zip(position, *reported(posterior, position), strict=True):
        jacobian = np.linalg.slogdet(entries(point + nudges) - entries(point - nudges))[1]
        if prior == "wishart":
            density = stats.invwishart(4, 4 * S0).logpdf(correlations * np.outer(sds, sds))
        else:
            density = -2 * sds.sum() + 2 * np.linalg.slogdet(correlations)[1]
        expected.append(density + jacobian)
    parameters, stretch, _ = posterior.exact.unpack(position)
    ours = posterior.exact.log_prior(parameters.values) + np.log(stretch).sum(axis=1)
    np.testing.assert_allclose(np.diff(ours), np.diff(expected), atol=1e-3)


def test_the_clusters_effects_have_the_reported_covariance():
    posterior = with_slopes({})
    position = scattered(posterior, 1).repeat(3, axis=0)
    position[:, posterior.shared :] = np.eye(3).repeat(posterior.clusters, axis=1)
    columns = posterior.cluster_effects(position)[..., 0]
    expected = covariance(*reported(posterior, position))[0]
    np.testing.assert_allclose(columns.T @ columns, expected, rtol=1e-9)
