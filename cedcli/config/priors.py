"""The `priors` section of a config. A role takes one prior, or several by their labels."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator

from cedcli.config.fields import Section, key
from cedcli.model.priors import Support, parse_prior

DEFAULT = "default"  # the label of the prior for all that no other names

Given = str | dict[str, str]


def _checked(support: Support) -> BeforeValidator:
    def check(given: object) -> Given:
        if not isinstance(given, dict):
            return str(parse_prior(str(given), support))
        return {str(key).strip(): str(parse_prior(str(v), support)) for key, v in given.items()}

    return BeforeValidator(check)


Real = Annotated[Given, _checked("real")] | None
Positive = Annotated[Given, _checked("positive")] | None


class RegressionPriors(Section):
    intercept: Real = None
    slopes: Real = None
    cluster_sd: Positive = None
    cluster_correlation: Annotated[str, _checked("correlation")] | None = None
    cluster_covariance: Annotated[Given, _checked("covariance")] | None = None

    def each(self) -> Iterator[tuple[str, str, str]]:
        """The role, the labels and the text of every prior that was written."""
        for role, given in self:
            own = given if isinstance(given, dict) else {DEFAULT: given}
            yield from ((role, labels, text) for labels, text in own.items() if text)


class ResponsePriors(RegressionPriors):
    cell_slopes: Real = None
    stratum_cluster_sd: Positive = None


class OutcomePriors(ResponsePriors):
    variance: Positive = None
    precision: Positive = None
    scale: Positive = None
    width: Positive = None
    shape: Positive = None
    sd: Positive = None


class Priors(Section):
    standardize: bool = key(True, "`false` puts the priors that you write in your own units")
    strata: RegressionPriors = key(
        RegressionPriors(), "[priors](models.md#priors) on who is in which stratum", "weak"
    )
    intermediate: OutcomePriors = key(
        OutcomePriors(),
        "priors on the intermediates' regressions; sequential only",
        "as for the outcome",
    )
    outcome: OutcomePriors = key(
        OutcomePriors(), "[priors](models.md#priors) on the outcome's regressions", "weak"
    )
    recorded: ResponsePriors = key(
        ResponsePriors(),
        "priors on whether an outcome is recorded; under latent ignorability only",
        "as for the outcome",
    )
