import numpy as np
import pytest
from scipy import stats

from cedcli.model.priors import FORMS, JointPrior, parse_prior
from tests.helpers import directional_derivative

IN_SCIPY = {
    "normal(1, 2)": stats.norm(1, 2),
    "logistic(-1, 0.7)": stats.logistic(-1, 0.7),
    "student_t(4, 1, 2)": stats.t(4, 1, 2),
    "cauchy(1, 2.5)": stats.cauchy(1, 2.5),
    "half_normal(0.5)": stats.halfnorm(0, 0.5),
    "half_student_t(3, 2)": stats.t(3, 0, 2),
    "half_cauchy(2)": stats.halfcauchy(0, 2),
    "exponential(3)": stats.expon(0, 1 / 3),
    "gamma(2, 4)": stats.gamma(2, 0, 1 / 4),
    "inverse_gamma(3, 0.5)": stats.invgamma(3, 0, 0.5),
    "lognormal(1, 0.5)": stats.lognorm(0.5, 0, np.e),
}


def test_every_prior_matches_scipy_up_to_a_constant():
    supports = [form.support for form in FORMS.values() if form.support in ("real", "positive")]
    joint = JointPrior([parse_prior(*each) for each in zip(IN_SCIPY, supports, strict=True)], float)
    values = np.random.default_rng(0).uniform(0.1, 4, (20, len(supports)))
    log_density, derivative = joint(values)
    exact = np.column_stack([each.logpdf(values[:, i]) for i, each in enumerate(IN_SCIPY.values())])
    np.testing.assert_allclose(np.ptp(log_density - exact, axis=0), 0, atol=1e-10)
    differenced = directional_derivative(lambda at: joint(at)[0], values, 1)
    np.testing.assert_allclose(derivative, differenced, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal(0)", r"normal\(mean, sd\)"),
        ("normal(0, 0)", "sd .* must be above 0"),
        ("normal(nan, 1)", "with numbers"),
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("half_normal(1)", "not a prior for a coefficient"),
        ("__import__('os').getcwd()", "not a prior"),
    ],
)
def test_bad_priors_are_explained(text, message):
    with pytest.raises(ValueError, match=message):
        parse_prior(text, "real")
