"""Prior distributions: how they are written, and their log densities up to a constant."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.errors import suggestion

# (value, *arguments) -> (log density, its derivative)
Kernel = Callable[..., tuple[Array, Array]]


def _normal(value: Array, mean: Array, sd: Array) -> tuple[Array, Array]:
    distance = (mean - value) / sd
    return -0.5 * distance * distance, distance / sd


def _logistic(value: Array, location: Array, scale: Array) -> tuple[Array, Array]:
    half = (value - location) / (2 * scale)
    return -2 * np.logaddexp(half, -half), -np.tanh(half) / scale


def _student_t(value: Array, df: Array, location: Array, scale: Array) -> tuple[Array, Array]:
    distance = (value - location) / scale
    spread = df + distance * distance
    return -0.5 * (df + 1) * np.log(spread), -(df + 1) * distance / (scale * spread)


def _gamma(value: Array, shape: Array, rate: Array) -> tuple[Array, Array]:
    return (shape - 1) * np.log(value) - rate * value, (shape - 1) / value - rate


def _inverse_gamma(value: Array, shape: Array, scale: Array) -> tuple[Array, Array]:
    ratio = scale / value
    return -(shape + 1) * np.log(value) - ratio, (ratio - shape - 1) / value


def _lognormal(value: Array, mean: Array, sd: Array) -> tuple[Array, Array]:
    logarithm = np.log(value)
    log_density, derivative = _normal(logarithm, mean, sd)
    return log_density - logarithm, (derivative - 1) / value


def _lkj(partial: Array, eta: Array) -> tuple[Array, Array]:
    """A correlation matrix's determinant is the product of 1 - each partial correlation^2."""
    left = 1 - partial * partial
    return (eta - 1) * np.log(left), 2 * (1 - eta) * partial / left


def _elsewhere(value: Array) -> tuple[Array, Array]:
    """For a prior that is not a product over single parameters. See `covariance`."""
    return np.zeros_like(value), np.zeros_like(value)


Support = Literal["real", "positive", "correlation", "covariance"]
SUPPORTS = {  # what each is called, and an example
    "real": ("a coefficient", "normal(0, 1)"),
    "positive": ("a positive parameter", "half_normal(1)"),
    "correlation": ("correlations", "lkj(2)"),
    "covariance": ("a covariance", "inverse_wishart(2, 0.1)"),
}


class Form(NamedTuple):
    """A named distribution, as a special case of one of the kernels."""

    arguments: tuple[str, ...]
    support: Support
    kernel: Kernel
    to_kernel: Callable[..., tuple[float, ...]] = lambda *arguments: arguments


FORMS = {
    "normal": Form(("mean", "sd"), "real", _normal),
    "logistic": Form(("location", "scale"), "real", _logistic),
    "student_t": Form(("df", "location", "scale"), "real", _student_t),
    "cauchy": Form(("location", "scale"), "real", _student_t, lambda at, scale: (1, at, scale)),
    "half_normal": Form(("sd",), "positive", _normal, lambda sd: (0, sd)),
    "half_student_t": Form(
        ("df", "scale"), "positive", _student_t, lambda df, scale: (df, 0, scale)
    ),
    "half_cauchy": Form(("scale",), "positive", _student_t, lambda scale: (1, 0, scale)),
    "exponential": Form(("rate",), "positive", _gamma, lambda rate: (1, rate)),
    "gamma": Form(("shape", "rate"), "positive", _gamma),
    "inverse_gamma": Form(("shape", "scale"), "positive", _inverse_gamma),
    "lognormal": Form(("mean", "sd"), "positive", _lognormal),
    "lkj": Form(("eta",), "correlation", _lkj),
    "inverse_wishart": Form(("df", "S0"), "covariance", _elsewhere, lambda *_: ()),
}


@dataclass(frozen=True)
class Prior:
    name: str
    arguments: tuple[float, ...]
    in_user_units: bool = False
    labels: tuple[str, ...] = ()  # that a parameter must have, to take it
    place: str = field(default="", compare=False)  # where it was written

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{value:.12g}' for value in self.arguments)})"

    @property
    def form(self) -> Form:
        return FORMS[self.name]


def parse_prior(text: str, support: Support) -> Prior:
    """Read `normal(0, 1)` and its like."""
    allowed = [name for name, form in FORMS.items() if form.support == support]
    kind, example = SUPPORTS[support]
    match = re.fullmatch(r"([\w-]+)\s*\(([^()]*)\)", text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a prior. Write one like {example}.")
    name = match[1].lower().replace("-", "_")
    if name not in allowed:
        homes = {"lkj": "cluster_correlation", "inverse_wishart": "cluster_covariance"}
        advice = f"It goes under {homes[name]}." if name in homes else suggestion(name, allowed)
        raise ValueError(f"'{match[1]}' is not a prior for {kind}. {advice}")
    expected = FORMS[name].arguments
    try:
        arguments = tuple(float(part.strip("[] ")) for part in match[2].split(","))
    except ValueError:
        arguments = ()
    # A matrix takes as many numbers as it needs.
    given = arguments[: len(expected)] if support == "covariance" else arguments
    if len(given) != len(expected) or not all(map(math.isfinite, arguments)):
        raise ValueError(f"'{text}' should be {name}({', '.join(expected)}), with numbers.")
    for label, value in zip(expected, given, strict=True):
        if label not in ("mean", "location") and value <= 0:
            raise ValueError(f"the {label} in '{text}' must be above 0.")
    return Prior(name, arguments)


class JointPrior:
    """Independent priors on the columns of an array, with one call for each kernel in use."""

    def __init__(self, priors: list[Prior], dtype: type) -> None:
        self._groups = []
        for kernel in dict.fromkeys(prior.form.kernel for prior in priors):
            columns = [index for index, prior in enumerate(priors) if prior.form.kernel is kernel]
            arguments = [priors[at].form.to_kernel(*priors[at].arguments) for at in columns]
            where = slice(None) if len(columns) == len(priors) else np.array(columns)
            self._groups.append((kernel, where, list(np.array(arguments, dtype).T.copy())))

    def __call__(self, values: Array) -> tuple[Array, Array]:
        """Each entry's log density, and its derivative."""
        log_density, derivative = np.empty_like(values), np.empty_like(values)
        for kernel, where, arguments in self._groups:
            log_density[:, where], derivative[:, where] = kernel(values[:, where], *arguments)
        return log_density, derivative
