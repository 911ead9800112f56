"""The words for an encouragement trial: each block's labels and assumptions."""

from collections.abc import Iterator

import pandas as pd

from cedcli.designs.effects import Effect
from cedcli.designs.encouragement.contrasts import DECOMPOSITIONS, Decomposition
from cedcli.designs.randomization import ARMS
from cedcli.reporting import wording
from cedcli.reporting.wording import PLURAL, SHARE, Block, Line, Record

TAKES_UP = {"never_taker": "never", "complier": "if encouraged", "always_taker": "always"}


def description(record: Record) -> Iterator[str]:
    return wording.description(record, [f"{arm.capitalize()} arm" for arm in ARMS])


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
        return Line(
            group + label,
            Effect(estimand, stratum, assumption, population),
            name,
            SHARE * (estimand == "share"),
        )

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
    assumptions = record["config"]["assumptions"]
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


def design_blocks(record: Record, design: pd.DataFrame) -> Iterator[Block]:
    counts, assumptions = record["counts"], record["config"]["assumptions"]
    units = "clusters" if counts["clusters"] else "people"
    lines = [Line("Everyone", Effect("ITT", "all", "", "difference"), "ITT")]
    if "adjusted" in set(design["method"]):
        lines.append(Line("Everyone, adjusted", Effect("ITT", "all", "", "adjusted"), "ITT"))
    lines.append(Line("On uptake", Effect("ITT_uptake", "all", "", "difference"), "", SHARE))
    basis = f"Rests on randomization of {units}"
    basis += "; blocks are weighted by their size." if counts["blocks"] else "."
    basis += " CR2 errors, Satterthwaite degrees of freedom."
    used, people = design.loc[design["method"] == "wald", "people"].sum(), sum(counts["people"])
    if used < people:
        basis += f" Only {used:,.0f} of the {people:,} people count in every row of this table."
    yield Block("Difference between arms", basis, lines)

    basis = "Also rests on no defiers, and on exclusion for all but compliers. Anderson-Rubin set."
    for row in design.dropna(subset="gap_lower").itertuples():
        basis += f" It leaves out only {row.gap_lower:.3g} to {row.gap_upper:.3g}."
    wald = Line("Compliers", Effect("PCE", "complier", "exclusion", "wald"), "PCE")
    yield Block("Wald ratio, if exclusion holds", basis, [wald])

    yield Block(
        "Bounds, without exclusion",
        "Rests on randomization and no defiers. Imbens-Manski intervals, from a bootstrap of "
        f"{units}.",
        [
            Line(PLURAL[stratum].capitalize(), Effect("PCE", stratum, "", "bounds"), "PCE")
            for stratum in assumptions["strata"]
        ],
    )
    for each in DECOMPOSITIONS:
        for assumption in assumptions["homogeneity"] if each.donor in assumptions["strata"] else ():
            routes = ("Through uptake", each.through_uptake), ("By other routes", each.other_routes)
            caveat = ", taken to hold without the covariates" * bool(len(lines) > 2)
            yield Block(
                f"Bounds for compliers, learnt from {PLURAL[each.donor]} under {assumption}",
                f"Also rests on {assumption}{caveat}.",
                [
                    Line(label, Effect(estimand, "complier", assumption, "bounds"), estimand)
                    for label, estimand in routes
                ],
            )
