"""Keys that were written but could change nothing, which usually means a mistake elsewhere."""

from collections.abc import Iterator
from typing import NamedTuple

from pydantic import BaseModel

from cedcli.config.load import Settings
from cedcli.config.schema import Config
from cedcli.errors import InputError
from cedcli.model.families.base import Family

FAMILY_PRIORS = {
    "variance": "gaussian",
    "precision": "beta_binomial",
    "scale": "flexible",
    "width": "flexible",
}


class Found(NamedTuple):
    """What the data decided about the model."""

    family: type[Family]
    cluster_effects: bool
    slopes: bool


def _is_written(config: Config, dotted: str) -> bool:
    section: BaseModel = config
    for part in dotted.split("."):
        if part not in section.model_fields_set:
            return False
        section = getattr(section, part)
    return True


def _idle_keys(config: Config, found: Found) -> Iterator[tuple[list[str], str, str]]:
    """Groups of keys that have no effect here, each with the key that makes it so and why."""
    model = config.model
    if not config.data.cluster:
        yield ["model.cluster_size"], "data.cluster", "names a column"
    if not found.cluster_effects:
        keys = ["model.cluster_effects", "priors.strata.cluster_sd", "priors.outcome.cluster_sd"]
        condition = "has two people in some cluster" if config.data.cluster else "names a column"
        yield [*keys, "priors.outcome.stratum_cluster_sd"], "data.cluster", condition
    if not found.slopes:
        keys = ["model.slopes", "priors.strata.slopes", "priors.outcome.slopes"]
        yield [*keys, "priors.outcome.cell_slopes"], "data.covariates", "names a column"
    if model.slopes != "by_cell":
        yield ["priors.outcome.cell_slopes"], "model.slopes", "is by_cell"
    if model.cluster_effects != "by_stratum":
        yield ["priors.outcome.stratum_cluster_sd"], "model.cluster_effects", "is by_stratum"
    for role, family in FAMILY_PRIORS.items():
        if found.family.name != family:
            yield [f"priors.outcome.{role}"], "model.family", f"is {family}"
    if not found.family.assumes_shape:
        yield ["model.trust_shape"], "model.family", "is one that assumes a shape"
    if "finite" not in config.estimands.population:
        yield ["estimands.outcome_correlation"], "estimands.population", "includes finite"
    if config.mcmc.draws is not None:
        yield ["mcmc.max_draws"], "mcmc.draws", "is left out"
    priors = config.priors
    if not (priors.standardize or priors.strata.model_fields_set | priors.outcome.model_fields_set):
        yield ["priors.standardize"], "priors", "gives a prior: the defaults stay standardized"


def check_relevance(settings: Settings, found: Found) -> list[str]:
    """Refuse idle keys. Those that a `--set` has idled in passing only earn a note."""
    origins, errors, notes = settings.origins, {}, {}
    for keys, cause, condition in _idle_keys(settings.config, found):
        for dotted in keys:
            if not _is_written(settings.config, dotted):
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
