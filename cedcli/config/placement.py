"""Keys that one design needs and the other cannot use, and keys that cannot go together."""

from collections.abc import Iterator

from pydantic import BaseModel

from cedcli.config.homogeneity import SEQUENTIAL_IGNORABILITY
from cedcli.config.priors import DEFAULT
from cedcli.config.reader import Key
from cedcli.config.schema import Config

ONLY_FOR = {
    "encouragement": {
        "data.assignment": "Give one in each of data.stages.",
        "data.uptake": "Give one in each of data.stages.",
        "assumptions.homogeneity": "Here assignment acts only through uptake: there is one route.",
        "assumptions.principal_ignorability": "Here exclusion tells the strata apart.",
        "assumptions.missing_outcome": "Here dropout is taken to be at random, given the past.",
    },
    "sequential": dict.fromkeys(
        ("data.stages", "assumptions.compliance", "priors.intermediate", "estimands.regimes"),
        "Add the line 'design: sequential', or remove it.",
    ),
}
NON_COMPLIERS = {"never_taker", "always_taker"}


def is_written(config: Config, dotted: str) -> bool:
    section: BaseModel = config
    for part in dotted.split("."):
        if part not in section.model_fields_set:
            return False
        section = getattr(section, part)
    return True


def _sequential(config: Config) -> Iterator[tuple[Key, str]]:
    stages, assumptions = config.data.stages, config.assumptions
    if len(stages) < 2:
        advice = "For one stage, use design: encouragement."
        yield ("data", "stages"), f"list at least two stages, in their order. {advice}"
        return
    if not assumptions.monotonicity:
        yield ("assumptions", "monotonicity"), "this design has no defiers. Remove it."
    if stages[0].eligible:
        yield ("data", "stages", "0", "eligible"), "everyone is randomized at the first stage."
    needed = NON_COMPLIERS.intersection(assumptions.strata or NON_COMPLIERS)
    if assumptions.exclusion and not needed.issubset(assumptions.exclusion):
        yield ("assumptions", "exclusion"), "this design assumes it for every stratum. Remove it."
    if assumptions.compliance == "by_stage" and len(stages) > 2:
        yield ("assumptions", "compliance"), "by_stage is for trials of two stages."
    if assumptions.compliance == "by_stage" and stages[1].eligible:
        reason = "nothing would show who complies at stage 2 among those not randomized again."
        yield ("assumptions", "compliance"), f"by_stage cannot go with eligible: {reason}"
    for name, decisions in config.estimands.regimes.items():
        if len(decisions) != len(stages):
            yield ("estimands", "regimes", name), f"give {len(stages)} decisions, one a stage."


def _conflicts(config: Config) -> Iterator[tuple[Key, str]]:
    data, assumptions = config.data, config.assumptions
    declared = assumptions.strata
    if declared is not None and ("defier" in declared) == assumptions.monotonicity:
        yield ("assumptions", "strata"), "list defier if, and only if, monotonicity is false."
    if assumptions.principal_ignorability and not assumptions.monotonicity:
        yield ("assumptions", "principal_ignorability"), "it needs monotonicity: true."
    finite_only = "super" not in config.estimands.population
    if finite_only and SEQUENTIAL_IGNORABILITY in assumptions.homogeneity:
        problem = f"{SEQUENTIAL_IGNORABILITY} needs super in estimands.population."
        yield ("assumptions", "homogeneity"), problem
    beside = [key for key in ("trials", "exposure", "event") if getattr(data, key)]
    if len(beside) > 1:
        yield ("data", beside[1]), f"no family takes both this and data.{beside[0]}."
    if config.estimands.weights and config.estimands.average == "cluster":
        yield ("estimands", "weights"), "give either this or estimands.average: cluster."
    for name in dict.fromkeys(name for _, own in config.model.cluster_slopes for name in own):
        if name not in data.plain_covariates:
            yield ("model", "cluster_slopes"), f"'{name}' must be a column in data.covariates too."
    for role, labels, text in config.priors.strata.each() if config.mcmc.sampler == "gibbs" else ():
        if role in ("intercept", "slopes") and not text.startswith("normal("):
            key = "priors", "strata", role, *[labels] * (labels != DEFAULT)
            yield key, f"the gibbs sampler needs a normal prior here, not {text}. Use hmc."


def misplaced_keys(config: Config) -> Iterator[tuple[Key, str]]:
    misplaced = [
        (tuple(dotted.split(".")), f"this key is for design: {design}. {advice}")
        for design, keys in ONLY_FOR.items()
        for dotted, advice in keys.items()
        if design != config.design and is_written(config, dotted)
    ]
    yield from _conflicts(config)
    if misplaced:
        yield from misplaced
    elif config.design == "sequential":
        yield from _sequential(config)
    else:
        for key in ("assignment", "uptake"):
            if getattr(config.data, key) is None:
                yield ("data", key), "this key is required."
