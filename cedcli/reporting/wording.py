"""What a run's tables say in words: its description, and each block's labels and assumptions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cedcli.designs.encouragement.contrasts import DECOMPOSITIONS, Decomposition, Effect
from cedcli.designs.encouragement.regressors import CLUSTER_SIZE
from cedcli.designs.encouragement.strata import ARMS

Record = dict[str, Any]

PLURAL = {
    "never_taker": "never-takers",
    "complier": "compliers",
    "always_taker": "always-takers",
    "all": "everyone",
}
POPULATIONS = {
    "super": "Super-population: a fresh sample like the one in this trial",
    "finite": "Finite population: the people in this trial",
}
TAKES_UP = {"never_taker": "never", "complier": "if encouraged", "always_taker": "always"}


class Line(NamedTuple):
    label: str
    effect: Effect
    name: str  # in the papers


class Block(NamedTuple):
    title: str
    basis: str  # the assumptions that it rests on
    lines: list[Line]
    signed: bool = True  # whether the chance of being above zero means anything


def _by_arm(counts: list[int], people: list[int]) -> str:
    pairs = zip(counts, people, ARMS, strict=True)
    return ", ".join(f"{count:,} {arm} ({count / size:.1%})" for count, size, arm in pairs)


def description(record: Record) -> Iterator[str]:
    """What was read, and how."""
    counts, config = record["counts"], record["config"]
    for index, arm in enumerate(ARMS):
        clusters = f" in {counts['clusters'][index]:,} clusters" if counts["clusters"] else ""
        people, took_up = counts["people"][index], counts["took_up"][index]
        yield f"{arm.capitalize()} arm: {people:,} people{clusters}; {took_up:,} took up."
    if counts["blocks"]:
        yield f"Randomized within {counts['blocks']:,} blocks of {config['data']['block']}."
    built_in = [CLUSTER_SIZE] if config["model"]["cluster_size"] else []
    covariates = ", ".join(config["data"]["covariates"] + built_in) or "none"
    outcome = config["data"]["outcome"]["column"]
    yield f"Outcome: {outcome} ({config['model']['family']}). Covariates: {covariates}."
    plain = [name for name, coding in record["coding"].items() if coding == "1/0"]
    if plain:
        yield f"Coded 1 for yes, 0 for no: {', '.join(plain)}."
    roles = {"assignment": " (1 is encouraged)", "uptake": " (1 is took up)"}
    meanings = {config["data"][role]["column"]: meaning for role, meaning in roles.items()}
    for name, coding in record["coding"].items():
        if name not in plain:
            yield f"Coding of {name}{meanings.get(name, '')}: {coding}."
    for name, missing in counts["missing"].items():
        if any(missing):
            rates = _by_arm(missing, counts["people"])
            yield f"Missing {name}, taken as missing at random: {rates}."
    for name, missing in counts["missing_covariates"].items():
        yield f"Missing {name}, kept with an indicator: {_by_arm(missing, counts['people'])}."
    yield from record["notes"]


def _homogeneity(decomposition: Decomposition, assumption: str, excluded: bool) -> str:
    donors = PLURAL[decomposition.donor]
    held = ("without uptake", "with uptake")[decomposition.held_arm]
    if assumption == "4b":
        arm = ("not encouraged", "encouraged")[1 - decomposition.held_arm]
        claim = f"{held}, compliers would fare as similar {donors} do when {arm}"
        result = f'"other routes" is only the baseline gap between {donors} and compliers'
    else:
        claim = f"{held}, encouragement would affect compliers as it does similar {donors}"
        result = 'compliers\' "other routes" is 0 by assumption'
    caveat = f" Under exclusion for {donors}, {result}." if excluded else ""
    return f"Also rests on {assumption}, which no data can test: {claim}.{caveat}"


def blocks(record: Record, population: str) -> Iterator[Block]:
    assumptions = record["config"]["assumptions"]
    strata, excluded = assumptions["strata"], assumptions["exclusion"]

    def line(label: str, estimand: str, stratum: str, assumption: str = "") -> Line:
        name = "PCE, DCE" if estimand == "PCE" and stratum != "complier" else estimand
        group = PLURAL[stratum].capitalize()
        return Line(group + label, Effect(estimand, stratum, assumption, population), name)

    apart = "clusters" if record["counts"]["clusters"] else "people"
    yield Block(
        "Who takes up",
        f"Rests on randomization, no interference between {apart}, and no defiers.",
        [line(f" ({TAKES_UP[stratum]})", "share", stratum) for stratum in strata],
        signed=False,
    )
    basis = "Also rests on the outcome model and its priors"
    if excluded:
        groups = " and ".join(PLURAL[stratum] for stratum in excluded)
        basis += f", and on exclusion: encouragement has no effect on {groups}."
    else:
        basis += "; exclusion is not assumed."
    undivided = " or ".join(PLURAL[each] for each in strata if each not in (*excluded, "complier"))
    if undivided and record["config"]["model"]["family"] == "flexible":
        basis += (
            f" Where compliers are seen mixed with {undivided}, the data only bound their mean, "
            "and the posterior spreads over those bounds."
        )
    yield Block(
        f"Outcome in each arm ({record['measure']})",
        basis,
        [
            line(f", {arm}", f"mean({index})", stratum)
            for stratum in strata
            for index, arm in enumerate(ARMS)
        ],
        signed=False,
    )
    yield Block(
        f"Effect of encouragement (difference in {record['measure']})",
        "Rests on the same assumptions.",
        [line("", "ITT", "all"), *(line("", "PCE", stratum) for stratum in strata)],
    )
    for decomposition in DECOMPOSITIONS:
        for assumption in assumptions["homogeneity"] if decomposition.donor in strata else ():
            routes = (
                (", through uptake", decomposition.through_uptake),
                (", by other routes", decomposition.other_routes),
            )
            yield Block(
                f"Its two routes, learnt from {PLURAL[decomposition.donor]} under {assumption}",
                _homogeneity(decomposition, assumption, decomposition.donor in excluded),
                [
                    line(label, estimand, stratum, assumption)
                    for stratum in ("complier", "all")
                    for label, estimand in routes
                ],
            )


def footnotes(record: Record) -> Iterator[str]:
    """What the tables leave out."""
    assumptions, sampling = record["config"]["assumptions"], record["sampling"]
    absent = [each for each in DECOMPOSITIONS if each.donor not in assumptions["strata"]]
    if assumptions["homogeneity"]:
        for each in absent:
            yield (
                f"There is no {each.other_routes} or {each.through_uptake}: they are learnt from "
                f"{PLURAL[each.donor]}, and this trial has none."
            )
    elif len(absent) < len(DECOMPOSITIONS):
        yield (
            'Splitting the effect into "through uptake" and "by other routes" takes an assumption '
            "that no data can test, 4b or 5b. To see those rows, add this line to the config, "
            "under assumptions:\n  homogeneity: [4b, 5b]"
        )
    total = sampling["chains"] * sampling["draws"]
    for stratum in assumptions["strata"]:
        if count := record["undefined_draws"].get(Effect("PCE", stratum, "", "finite").label):
            yield (
                f"The trial has no {PLURAL[stratum]} in {count:,} of {total:,} draws; their "
                "finite-population rows leave those draws out."
            )
    if sampling["modes"] > 1:
        yield (
            f"The posterior has {sampling['modes']} modes: the data fit more than one way of "
            "telling the strata apart. The tables average over them, so a mean may lie between "
            "two likely values. Read the intervals."
        )
