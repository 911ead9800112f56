"""The words for an encouragement trial: each block's labels and assumptions."""

from collections.abc import Iterator

import pandas as pd

from cedcli.config.homogeneity import BORROWING, SEQUENTIAL_IGNORABILITY
from cedcli.designs.effects import Effect, on_scale
from cedcli.designs.encouragement.contrasts import DECOMPOSITIONS, MOVERS, Split, splits
from cedcli.designs.randomization import ARMS
from cedcli.reporting import wording
from cedcli.reporting.wording import PLURAL, SHARE, Block, Line, Record

TAKES_UP = {
    "never_taker": "never",
    "complier": "if encouraged",
    "always_taker": "always",
    "defier": "unless encouraged",
}
DEFIERS = (
    "With defiers, the data show the ITT, and how many more compliers there are than defiers. "
    "They cannot say how many defiers there are. So every row for a stratum rests on the priors "
    "and on the form of the model, and more people would hardly narrow it."
)


def description(record: Record) -> Iterator[str]:
    return wording.description(record, [f"{arm.capitalize()} arm" for arm in ARMS])


def _splits(record: Record) -> list[Split]:
    assumptions = record["config"]["assumptions"]
    return list(splits(assumptions["strata"], assumptions["homogeneity"]))


def _source(split: Split) -> str:
    return f"learnt from {PLURAL[split.decomposition.donor('complier')]}"


def _claim(split: Split, stratum: str, excluded: list[str]) -> str:
    each, own = split.decomposition, PLURAL[stratum]
    donors, held = PLURAL[each.donor(stratum)], ("without", "with")[each.held(stratum)]
    if split.assumption == "4b":
        arm = ("not encouraged", "encouraged")[1 - each.held_arm]
        claim = f"{held} uptake, {own} would fare as similar {donors} do when {arm}"
        result = f'"other routes" is only the baseline gap between {donors} and {own}'
    else:
        claim = f"{held} uptake, encouragement would affect {own} as it does similar {donors}"
        result = f'{own}\' "other routes" is 0 by assumption'
    return claim + f". Under exclusion for {donors}, {result}" * (each.donor(stratum) in excluded)


def _line(label: str, estimand: str, stratum: str, assumption: str, population: str) -> Line:
    name = "PCE, DCE" if estimand == "PCE" and stratum not in MOVERS else estimand
    effect = Effect(estimand, stratum, assumption, population)
    return Line(PLURAL[stratum].capitalize() + label, effect, name, SHARE * (estimand == "share"))


def _routes(record: Record, population: str) -> Iterator[Block]:
    assumptions = record["config"]["assumptions"]
    for split in _splits(record):
        each, assumption, strata = split
        lines, held = [], f"uptake held as {('under control', 'if encouraged')[each.held_arm]}"
        for stratum in strata:
            for label, estimand in (
                (", through uptake", each.through_uptake),
                (", by other routes", each.other_routes),
            ):
                names = filter(None, (estimand, each.other_names(stratum).get(estimand)))
                line = _line(label, estimand, stratum, assumption, population)
                lines.append(line._replace(name=", ".join(names)))
        if assumption == SEQUENTIAL_IGNORABILITY:
            title = f"{held}, by the usual mediation analysis"
            basis = (
                "For comparison. Also rests on sequential ignorability, which no data can test: "
                "given the covariates, uptake is as good as random."
            )
        else:
            excluded = assumptions["exclusion"]
            claims = (_claim(split, name, excluded) for name in strata if name in MOVERS)
            learnt = f"{held}," if "defier" in assumptions["strata"] else _source(split)
            title = f"{learnt} under {assumption}"
            basis = f"Also rests on {assumption}, which no data can test: {'; '.join(claims)}."
        yield Block(f"Its two routes, {title}", basis, lines)
    yield Block(
        'Homogeneity gap: "other routes" under 4b, less that under 5b',
        "It is 0 if 4b holds in both arms. Far from 0, at most one of the two splits is right.",
        [
            _line(f", in {each.other_routes}", each.gap, name, "", population)._replace(name="gap")
            for each in DECOMPOSITIONS
            for name in (*MOVERS, "all")
        ],
    )


def _outcome_basis(record: Record) -> str:
    assumptions = record["config"]["assumptions"]
    excluded, ignorable = assumptions["exclusion"], assumptions["principal_ignorability"]
    basis = "Also rests on the outcome model and its priors"
    if excluded:
        groups = " and ".join(PLURAL[stratum] for stratum in excluded)
        basis += f", and on exclusion: encouragement has no effect on {groups}."
    else:
        basis += "; exclusion is not assumed."
    if ignorable:
        basis += (
            " Also on principal ignorability, which no data can test: compliers fare as similar "
            f"{' or '.join(map(PLURAL.__getitem__, ignorable))} do in the arm where they act alike."
        )
    if record["config"]["data"]["event"]:
        basis += " Censoring is taken to be at random, given the stratum, arm and covariates."
    tied = *excluded, *ignorable, *MOVERS
    undivided = " or ".join(PLURAL[each] for each in assumptions["strata"] if each not in tied)
    if undivided and record["config"]["model"]["family"] == "flexible":
        basis += (
            f" Where compliers are seen mixed with {undivided}, the data only bound their mean, "
            "and the posterior spreads over those bounds."
        )
    return basis


def blocks(record: Record, population: str, measure: str) -> Iterator[Block]:
    strata = record["config"]["assumptions"]["strata"]

    def line(label: str, estimand: str, stratum: str) -> Line:
        return _line(label, estimand, stratum, "", population)

    apart = "clusters" if record["counts"]["clusters"] else "people"
    basis = f"no interference between {apart}"
    yield Block(
        "Who takes up",
        f"Rests on randomization and {basis}. {DEFIERS}"
        if "defier" in strata
        else f"Rests on randomization, {basis}, no defiers, and the model.",
        [line(f" ({TAKES_UP[stratum]})", "share", stratum) for stratum in strata],
        signed=False,
    )
    yield Block(
        f"Outcome in each arm ({measure})",
        _outcome_basis(record),
        [
            line(f", {arm}", f"mean({index})", stratum)
            for stratum in strata
            for index, arm in enumerate(ARMS)
        ],
        signed=False,
    )
    yield Block(
        f"Effect of encouragement (difference in {measure})",
        "Rests on the same assumptions.",
        [line("", "ITT", "all"), *(line("", "PCE", stratum) for stratum in strata)],
    )
    yield from _routes(record, population)


def footnotes(record: Record) -> Iterator[str]:
    """What the tables leave out."""
    assumptions = record["config"]["assumptions"]
    absent = [e for e in DECOMPOSITIONS if e.donor("complier") not in assumptions["strata"]]
    if assumptions["homogeneity"]:
        for each in absent:
            yield (
                f"There is no {each.other_routes} or {each.through_uptake}: they are learnt from "
                f"{PLURAL[each.donor('complier')]}, and this trial has none."
            )
    elif len(absent) < len(DECOMPOSITIONS):
        yield (
            'Splitting the effect into "through uptake" and "by other routes" takes an assumption '
            "that no data can test, 4b or 5b. To see those rows, add this line to the config, "
            "under assumptions:\n  homogeneity: [4b, 5b]"
        )
    if any(each.assumption in BORROWING and "all" not in each.strata for each in _splits(record)):
        yield "A split has rows for everyone only if it is assumed for compliers and defiers both."


def design_blocks(record: Record, design: pd.DataFrame) -> Iterator[Block]:
    counts, assumptions = record["counts"], record["config"]["assumptions"]
    units = "clusters" if counts["clusters"] else "people"
    lines = [Line("Everyone", Effect("ITT", "all", "", "difference"), "ITT")]
    if "adjusted" in set(design["method"]):
        lines.append(Line("Everyone, adjusted", Effect("ITT", "all", "", "adjusted"), "ITT"))
    adjusted = len(lines) > 1
    for scale, measure in list(record["measures"].items())[1:]:
        name = on_scale("ITT", scale)
        lines.append(Line(f"On {measure}", Effect(name, "all", "", "difference"), name, scale))
    lines.append(Line("On uptake", Effect("ITT_uptake", "all", "", "difference"), "", SHARE))
    basis = f"Rests on randomization of {units}"
    basis += "; blocks are weighted by their size." if counts["blocks"] else "."
    basis += " CR2 errors, Satterthwaite degrees of freedom."
    basis += wording.KAPLAN_MEIER * bool(record["config"]["data"]["event"])
    used, people = design.loc[design["method"] == "wald", "people"].sum(), sum(counts["people"])
    if used < people:
        basis += f" Only {used:,.0f} of the {people:,} people count in every row of this table."
    if wording.is_latent(record):
        basis += " Unlike the model, this table takes recorded outcomes to stand for missing ones."
    yield Block("Difference between arms", basis, lines)

    basis = "Also rests on no defiers, and on exclusion for all but compliers. Anderson-Rubin set."
    for row in design.dropna(subset="gap_lower").itertuples():
        basis += f" It leaves out only {row.gap_lower:.3g} to {row.gap_upper:.3g}."
    wald = Line("Compliers", Effect("PCE", "complier", "exclusion", "wald"), "PCE")
    yield Block("Wald ratio, if exclusion holds", basis, [wald])

    bounded = {Effect(*row[:4]) for row in design.itertuples(index=False)}
    rows = [("PCE", stratum, "") for stratum in assumptions["strata"]]
    rests = "randomization and no defiers"
    if "defier" in assumptions["strata"]:
        rows, rests = [*rows, ("share", "defier", ", their share")], "randomization"
    lines = [
        Line(PLURAL[s].capitalize() + label, Effect(e, s, "", "bounds"), e, SHARE * (e == "share"))
        for e, s, label in rows
    ]
    yield Block(
        "Bounds, without exclusion",
        f"Rests on {rests}. Imbens-Manski intervals, from a bootstrap of {units}.",
        [line for line in lines if line.effect in bounded],
    )
    for split in _splits(record):
        each, assumption, _ = split
        routes = ("Through uptake", each.through_uptake), ("By other routes", each.other_routes)
        lines = [Line(label, Effect(e, "complier", assumption, "bounds"), e) for label, e in routes]
        yield Block(
            f"Bounds for compliers, {_source(split)} under {assumption}",
            f"Also rests on {assumption}{', taken to hold without the covariates' * adjusted}.",
            [line for line in lines if line.effect in bounded],
        )
