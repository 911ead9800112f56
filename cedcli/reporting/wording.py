"""What the tables of every design say in words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cedcli.designs.effects import Effect
from cedcli.designs.randomization import ARMS
from cedcli.model.families import FAMILIES

Record = dict[str, Any]

PLURAL = {
    "never_taker": "never-takers",
    "complier": "compliers",
    "always_taker": "always-takers",
    "defier": "defiers",
    "all": "everyone",
}
POPULATIONS = {
    "super": "Super-population: a fresh sample like the one in this trial",
    "finite": "Finite population: the people in this trial",
}
DESIGN_BASED = "What randomization alone says: no model, no priors"
KAPLAN_MEIER = " Censored times enter by Kaplan-Meier, among those with the same arm and uptake."
SHARE, CHANCE = "(share)", "(chance)"  # units


class Line(NamedTuple):
    label: str
    effect: Effect  # in the design-based table, with the method in place of a population
    name: str  # in the papers
    unit: str = ""  # lines with the same one have the same decimals


class Block(NamedTuple):
    title: str
    basis: str  # the assumptions that it rests on
    lines: list[Line]
    signed: bool = True  # whether the chance of being above zero means anything


def _by_arm(counts: list[int], people: list[int]) -> str:
    pairs = zip(counts, people, ARMS, strict=True)
    return ", ".join(f"{count:,} {arm} ({count / size:.1%})" for count, size, arm in pairs)


def is_latent(record: Record) -> bool:
    """Whether the model lets the chance of a missing outcome depend on the stratum."""
    asked = record["config"]["assumptions"]["missing_outcome"] == "latent_ignorability"
    return asked and any(record["counts"]["missing"]["outcome"])


def _averaging(record: Record) -> Iterator[str]:
    estimands = record["config"]["estimands"]
    if estimands["weights"]:
        yield f"In every effect, people are weighted by {estimands['weights']}."
    if estimands["average"] == "cluster":
        yield "In every effect, each cluster counts equally."
    for name, own in record["subgroups"].items():
        pairs = zip(own["rows"], own["people"], strict=False)
        missing = f" The {own['missing']:,} who lack {name} are in none." * bool(own["missing"])
        yield f"Subgroups: {', '.join(f'{label} ({size:,})' for label, size in pairs)}.{missing}"


def description(record: Record, arms: list[str]) -> Iterator[str]:
    """What was read, and how."""
    counts, config = record["counts"], record["config"]
    for index, arm in enumerate(arms):
        clusters = f" in {counts['clusters'][index]:,} clusters" if counts["clusters"] else ""
        people, took_up = counts["people"][index], counts["took_up"][index]
        yield f"{arm}: {people:,} people{clusters}; {took_up:,} took up."
    if counts["blocks"]:
        yield f"Randomized within {counts['blocks']:,} blocks of {config['data']['block']}."
    covariates, model = ", ".join(record["covariates"]) or "none", config["model"]
    family = model["family"]
    family += f", {model['link']} link" * (model["link"] != FAMILIES[family].links[0])
    yield f"Outcome: {config['data']['outcome']['column']} ({family}). Covariates: {covariates}."
    for part, names in model["cluster_slopes"].items():
        if names:
            yield f"Each cluster has its own slopes in the {part} model, on {', '.join(names)}."
    yield from _averaging(record)
    plain = [name for name, coding in record["coding"].items() if coding == "1/0"]
    if plain:
        yield f"Coded 1 for yes, 0 for no: {', '.join(plain)}."
    roles = {"assignment": " (1 is encouraged)", "uptake": " (1 is took up)"}
    stages = config["data"]["stages"] or [config["data"]]
    meanings = {stage[role]["column"]: text for stage in stages for role, text in roles.items()}
    for name, coding in record["coding"].items():
        if name not in plain:
            yield f"Coding of {name}{meanings.get(name, '')}: {coding}."
    for name, missing in counts["missing"].items():
        if any(missing):
            rates = _by_arm(missing, counts["people"])
            latent = " given the stratum" * (name == "outcome" and is_latent(record))
            yield f"Missing {name}, taken as missing at random{latent}: {rates}."
    for name, missing in counts["missing_covariates"].items():
        yield f"Missing {name}, kept with an indicator: {_by_arm(missing, counts['people'])}."
    yield from record["notes"]


def footnotes(record: Record) -> Iterator[str]:
    sampling, undefined = record["sampling"], record["undefined_draws"]
    total = sampling["chains"] * sampling["draws"]
    for stratum, plural in PLURAL.items():
        counts = [n for label, n in undefined.items() if label.endswith(f"[{stratum}, finite]")]
        if counts:
            yield (
                f"The trial has no {plural} in {counts[0]:,} of {total:,} draws; their "
                "finite-population rows leave those draws out."
            )
    if any(", finite, " in label for label in undefined):
        yield (
            "In some draws a stratum has nobody in a subgroup. Those finite-population rows leave "
            "such draws out, and run.json counts them."
        )
    if sampling["modes"] > 1:
        yield (
            f"The posterior has {sampling['modes']} modes: the data fit more than one way of "
            "telling the strata apart. The tables average over them, so a mean may lie between "
            "two likely values. Read the intervals."
        )
