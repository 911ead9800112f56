"""The words for a sequential trial: each block's labels and assumptions."""

from collections.abc import Iterator

import pandas as pd

from cedcli.designs.effects import Effect
from cedcli.designs.sequential.design_based import METHOD
from cedcli.designs.sequential.regimes import Comparison
from cedcli.designs.sequential.strata import THEN
from cedcli.reporting import wording
from cedcli.reporting.wording import CHANCE, PLURAL, SHARE, Block, Line, Record

SAME = "Rests on the same assumptions."
DIRECTIONS = {"best_high": "higher", "best_low": "lower"}


def _comparisons(record: Record) -> list[Comparison]:
    return [Comparison(**each) for each in record["comparisons"]]


def description(record: Record) -> Iterator[str]:
    stages = record["config"]["data"]["stages"]
    for number, stage in enumerate(stages, 1):
        own = ", ".join(f"{k} ({v['family']})" for k, v in stage["intermediates"].items())
        yield (
            f"Stage {number}: assignment {stage['assignment']['column']}, uptake "
            f"{stage['uptake']['column']}{f'; then {own}' * bool(own)}."
        )
    yield from wording.description(record, ["Control at stage 1", "Encouraged at stage 1"])


def _under(comparison: Comparison) -> str:
    under = {"regimes": "each regime", "scan": f"each threshold of {comparison.title}"}
    return under.get(comparison.kind, "each sequence")


def _contrasts(comparison: Comparison, population: str) -> list[Line]:
    return [
        Line(
            f"{one} against {other}",
            Effect(comparison.key("LATE", one, other), "complier", "", population),
            "LATE",
            comparison.response,
        )
        for one, other in comparison.pairs
    ]


def _comparison_blocks(
    comparison: Comparison, population: str, measure: str, basis: str
) -> Iterator[Block]:
    def lines(estimand: str, unit: str) -> list[Line]:
        keys = {name: comparison.key(estimand, name) for name in comparison.members}
        return [
            Line(n, Effect(k, "complier", "", population), estimand, unit) for n, k in keys.items()
        ]

    what, under = comparison.response or f"outcome ({measure})", _under(comparison)
    shown = list(comparison.members.items())[: 1 if comparison.kind == "scan" else None]
    legend = "; ".join(f"{name} is: {text}" for name, text in shown)
    yield Block(
        f"Compliers' {what} under {under}",
        f"{legend}{', and so on' * (comparison.kind == 'scan')}. {basis}",
        lines("mean", comparison.response),
        signed=False,
    )
    yield Block(
        f"Effect on {comparison.response or 'the outcome'} of {under}",
        SAME,
        _contrasts(comparison, population),
    )
    for estimand, direction in DIRECTIONS.items() if comparison.ranked else ():
        title = f"Chance that {under} is best, if {direction} is better"
        yield Block(title, "", lines(estimand, CHANCE), signed=False)


def blocks(record: Record, population: str, measure: str) -> Iterator[Block]:
    by_stage = record["config"]["assumptions"]["compliance"] == "by_stage"
    apart = "clusters" if record["counts"]["clusters"] else "people"
    labels = {
        name: ", then ".join(PLURAL[each] for each in name.split(THEN)).capitalize()
        for name in record["strata"]
    }
    yield Block(
        "Who takes up",
        f"Rests on randomization given the past, no interference between {apart}, no defiers, and "
        + (
            "a type at each stage: compliers comply at both."
            if by_stage
            else "one type throughout."
        ),
        [
            Line(text, Effect("share", k, "", population), "share", SHARE)
            for k, text in labels.items()
        ],
        signed=False,
    )
    basis = (
        "Also rests on the models and their priors, and on assignment acting only through uptake."
    )
    for index, comparison in enumerate(_comparisons(record)):
        yield from _comparison_blocks(comparison, population, measure, SAME if index else basis)


def design_blocks(record: Record, design: pd.DataFrame) -> Iterator[Block]:
    uptake = Line("On uptake at stage 1", Effect("ITT_uptake", "all", "", METHOD), "", SHARE)
    yield Block("Difference between arms", "Rests on randomization.", [uptake])
    by_stage = record["config"]["assumptions"]["compliance"] == "by_stage"
    basis = (
        "People are weighted by one over the chance of their assignments, and of staying in. Also "
        "rests on no defiers, and on assignment acting only through uptake."
    )
    basis += " Anderson-Rubin sets." * (not by_stage)
    basis += wording.KAPLAN_MEIER * bool(record["config"]["data"]["event"])
    for index, comparison in enumerate(_comparisons(record)):
        lines = _contrasts(comparison, METHOD)
        if lines and lines[0].effect.estimand in set(design["estimand"]):
            under = _under(comparison)
            title = f"Weighted effect on {comparison.response or 'the outcome'} of {under}"
            yield Block(title, SAME if index else basis, lines)


def footnotes(record: Record) -> Iterator[str]:
    """What the tables leave out."""
    for name, reason in record["unsupported"].items():
        yield f"No support for {name}, so it is not reported: {reason}."
