"""Draws of the global parameters from their priors."""

from collections.abc import Callable

import numpy as np

from cedcli.arrays import Array
from cedcli.model.covariance import inverse_wishart_factor, partial_correlations
from cedcli.model.layout import Layout

# By NumPy's own generators, so that a slip in a density cannot be repeated here.
DRAWS: dict[str, Callable[..., float]] = {
    "normal": lambda random, mean, sd: random.normal(mean, sd),
    "logistic": lambda random, location, scale: random.logistic(location, scale),
    "student_t": lambda random, df, location, scale: location + scale * random.standard_t(df),
    "cauchy": lambda random, location, scale: location + scale * random.standard_cauchy(),
    "half_normal": lambda random, sd: abs(random.normal(0, sd)),
    "half_student_t": lambda random, df, scale: abs(scale * random.standard_t(df)),
    "half_cauchy": lambda random, scale: abs(scale * random.standard_cauchy()),
    "exponential": lambda random, rate: random.exponential(1 / rate),
    "gamma": lambda random, shape, rate: random.gamma(shape) / rate,
    "inverse_gamma": lambda random, shape, scale: scale / random.gamma(shape),
    "lognormal": lambda random, mean, sd: random.lognormal(mean, sd),
    # These are drawn with the rest of their covariance.
    "lkj": lambda *_: 0,
    "inverse_wishart": lambda *_: 0,
}


def draw_from_priors(layout: Layout, generator: np.random.Generator) -> Array:
    priors = [each.prior for each in layout.parameters]
    stated = np.array([DRAWS[each.name](generator, *each.arguments) for each in priors])
    values = np.linalg.solve(layout.to_stated.T, stated - layout.stated_origin)
    for joint in layout.joints:
        if joint.df:
            factor = inverse_wishart_factor(joint.df, joint.scale[None], generator)
            values[joint.sds] = np.linalg.norm(factor[0], axis=-1)
            values[joint.correlations] = partial_correlations(factor)[0]
        elif len(joint.correlations):
            (eta,) = priors[joint.correlations[0]].arguments
            shape = eta + joint.jacobian_powers()
            values[joint.correlations] = 2 * generator.beta(shape, shape) - 1
    return values
