"""The words for what randomization alone says."""

from collections.abc import Iterator

import pandas as pd

from cedcli.designs.encouragement.contrasts import DECOMPOSITIONS, Effect
from cedcli.reporting.wording import PLURAL, Block, Line, Record

TITLE = "What randomization alone says: no model, no priors"


def blocks(record: Record, design: pd.DataFrame) -> Iterator[Block]:
    """A line's `Effect` has the method in place of a population."""
    counts, assumptions = record["counts"], record["config"]["assumptions"]
    units = "clusters" if counts["clusters"] else "people"
    lines = [Line("Everyone", Effect("ITT", "all", "", "difference"), "ITT")]
    if "adjusted" in set(design["method"]):
        lines.append(Line("Everyone, adjusted", Effect("ITT", "all", "", "adjusted"), "ITT"))
    lines.append(Line("On uptake", Effect("ITT_uptake", "all", "", "difference"), ""))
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
