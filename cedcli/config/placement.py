"""Keys that one design needs and the other cannot use."""

from collections.abc import Iterator

from pydantic import BaseModel

from cedcli.config.reader import Key
from cedcli.config.schema import Config

ONLY_FOR = {
    "encouragement": {
        "data.assignment": "Give one in each of data.stages.",
        "data.uptake": "Give one in each of data.stages.",
        "assumptions.homogeneity": "Here assignment acts only through uptake: there is one route.",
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


def misplaced_keys(config: Config) -> Iterator[tuple[Key, str]]:
    misplaced = [
        (tuple(dotted.split(".")), f"this key is for design: {design}. {advice}")
        for design, keys in ONLY_FOR.items()
        for dotted, advice in keys.items()
        if design != config.design and is_written(config, dotted)
    ]
    if misplaced:
        yield from misplaced
    elif config.design == "sequential":
        yield from _sequential(config)
    else:
        for key in ("assignment", "uptake"):
            if getattr(config.data, key) is None:
                yield ("data", key), "this key is required."
