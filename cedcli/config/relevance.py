"""Keys that were written but could change nothing, which usually means a mistake elsewhere."""

from collections.abc import Iterator
from typing import NamedTuple

from cedcli.config.load import Settings
from cedcli.config.placement import is_written
from cedcli.config.priors import DEFAULT
from cedcli.config.schema import Config
from cedcli.errors import InputError
from cedcli.model.families.base import Family

FAMILY_PRIORS = {
    "variance": ["gaussian"],
    "precision": ["beta_binomial"],
    "scale": ["flexible"],
    "width": ["flexible", "ordinal"],
    "shape": ["negative_binomial", "gamma", "weibull"],
    "sd": ["lognormal", "lognormal_survival"],
}
RESPONSES = ("outcome", "intermediate", "recorded")


class Found(NamedTuple):
    """What the data decided about the model."""

    family: type[Family]
    cluster_effects: bool
    slopes: bool
    intermediates: tuple[type[Family], ...] = ()
    intermediate_inputs: bool = False  # whether one of them is regressed on another


Idle = tuple[list[str], str, str]  # keys, the key that makes them idle, and what it would take


def _idle_priors(config: Config, found: Found) -> Iterator[Idle]:
    def of_responses(*roles: str) -> list[str]:
        return [f"priors.{part}.{role}" for part in RESPONSES for role in roles]

    if not found.cluster_effects:
        roles = "cluster_sd", "cluster_covariance"
        keys = ["model.cluster_effects", "model.cluster_slopes"]
        keys += [f"priors.strata.{role}" for role in roles]
        condition = "has two people in some cluster" if config.data.cluster else "names a column"
        yield keys + of_responses(*roles, "stratum_cluster_sd"), "data.cluster", condition
    if not found.slopes:
        keys = ["model.slopes", "priors.strata.slopes", "priors.recorded.slopes"]
        keys += of_responses("cell_slopes")
        keys += ["priors.outcome.slopes"] * (not found.intermediates)
        keys += ["priors.intermediate.slopes"] * (not found.intermediate_inputs)
        yield keys, "data.covariates", "names a column"
    if config.model.slopes != "by_cell":
        yield of_responses("cell_slopes"), "model.slopes", "is by_cell"
    if config.cluster_effects != "by_stratum":
        yield of_responses("stratum_cluster_sd"), "model.cluster_effects", "is by_stratum"
    for part in ("strata", *RESPONSES):
        slopes = config.model.cluster_slopes
        correlation, covariance = (
            f"priors.{part}.cluster_{e}" for e in ("correlation", "covariance")
        )
        if part == "recorded" or not (slopes.strata if part == "strata" else slopes.outcome):
            yield [correlation], "model.cluster_slopes", "gives this part a slope"
        if ("cluster_covariance", DEFAULT) in [e[:2] for e in getattr(config.priors, part).each()]:
            yield [correlation, f"priors.{part}.cluster_sd"], covariance, "is left out"
    if config.assumptions.missing_outcome != "latent_ignorability":
        yield ["priors.recorded"], "assumptions.missing_outcome", "is latent_ignorability"
    for role, families in FAMILY_PRIORS.items():
        family = " or ".join(families)
        if found.family.name not in families:
            yield [f"priors.outcome.{role}"], "model.family", f"is {family}"
        if found.intermediates and all(each.name not in families for each in found.intermediates):
            yield [f"priors.intermediate.{role}"], "data.stages", f"has a {family} intermediate"
    if not found.intermediates:
        yield ["priors.intermediate"], "data.stages", "has an intermediate"
    priors = config.priors
    written = [getattr(priors, part).model_fields_set for part in ("strata", *RESPONSES)]
    if not (priors.standardize or any(written)):
        yield ["priors.standardize"], "priors", "gives a prior: the defaults stay standardized"


def _idle_keys(config: Config, found: Found) -> Iterator[Idle]:
    yield from _idle_priors(config, found)
    if not config.data.cluster:
        yield ["model.cluster_size"], "data.cluster", "names a column"
    if not config.data.cluster and config.estimands.average == "cluster":
        yield ["estimands.average"], "data.cluster", "names a column"
    if not config.data.event:
        yield ["estimands.horizon"], "data.event", "names a column"
    if not config.data.covariates and config.estimands.profiles:
        yield ["estimands.profiles"], "data.covariates", "names a column"
    if not any(family.assumes_shape for family in (found.family, *found.intermediates)):
        yield ["model.trust_shape"], "model.family", "is one that assumes a shape"
    if "finite" not in config.estimands.population:
        yield ["estimands.outcome_correlation"], "estimands.population", "includes finite"
    if config.mcmc.draws is not None:
        yield ["mcmc.max_draws"], "mcmc.draws", "is left out"


def check_relevance(settings: Settings, found: Found) -> list[str]:
    """Refuse idle keys. Those that a `--set` has idled in passing only earn a note."""
    origins, errors, notes = settings.origins, {}, {}
    for keys, cause, condition in _idle_keys(settings.config, found):
        for dotted in keys:
            if not is_written(settings.config, dotted):
                continue
            key = tuple(dotted.split("."))
            problem = f"has no effect unless {cause} {condition}."
            if origins.is_override(tuple(cause.split("."))) and not origins.is_override(key):
                notes[key] = f"{dotted} {problem}"
            else:
                errors[key] = f"{origins.describe(*key)} {problem} Remove it, or change that."
    if errors:
        raise InputError("\n".join(errors.values()))
    return list(notes.values())
