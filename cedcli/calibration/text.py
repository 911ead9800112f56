"""A calibration, and a simulated trial's truth, as plain text."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cedcli.calibration.folder import PLOTS, REPLICATES, TABLES, Calibration
from cedcli.designs.effects import Effect, headline
from cedcli.errors import listing
from cedcli.reporting.document import percent
from cedcli.reporting.figures import decimals_for, number
from cedcli.reporting.terminal import WIDTH, columns, wrap

MEASURES = ("truth", "bias", "rmse", "width")


def _shown(keys: list[Effect]) -> set[Effect]:
    """The routes for everyone, and their other names, are left to the file."""
    effects = [each for each in headline(keys) if not each.assumption or each.stratum != "all"]
    return {*effects, *(each for each in keys if each.estimand == "share" and not each.subgroup)}


def _label(effect: Effect) -> str:
    finite = "finite" * (effect.population == "finite")
    return " ".join(filter(None, [effect.estimand, effect.stratum, effect.assumption, finite]))


def _cells(effect: Effect, row: Any) -> list[str]:
    decimals = decimals_for([row.rmse])
    figures = [number(getattr(row, name), decimals) for name in MEASURES]
    figures += [f"{row.coverage:.2f}", f"{row.power:.2f}", str(row.failed)]
    return [_label(effect), *(each.replace("nan", "-") for each in figures)]


def _performance(found: Calibration) -> Iterator[str]:
    table, keys, record = found.table, found.keys, found.record
    unit, shown = table.columns[len(Effect._fields)], _shown(keys)
    source = "the stated truth" if record["config"]["simulation"] else "posterior draws as truths"
    level = percent(record["config"]["estimands"]["interval"])
    yield from wrap(f"{record['name']}: {record['replicates']} simulated trials, from {source}")
    for size, own in table.groupby(unit):
        yield from ("", f"{size:,} {unit}", "-" * WIDTH)
        rows = [_cells(keys[at], own.loc[at]) for at in own.index if keys[at] in shown]
        yield from columns([["", *MEASURES, "coverage", "power", "failed"], *rows])
    yield ""
    yield from wrap(
        f"Coverage and width are of {level} intervals; power is how often one excludes 0. The "
        f"Monte Carlo error of either fraction is at most {0.5 / record['replicates'] ** 0.5:.2f}. "
        "A fit that failed detected nothing, and is left out of the other figures."
    )
    if record["flagged"]:
        yield from wrap(
            f"{record['flagged']} fits failed a check of the verdict, as ced fit would have told "
            "you. Whatever it would have printed is counted."
        )


def _uniformity(found: Calibration) -> Iterator[str]:
    table, record = found.table, found.record
    names = [each.label if each.population else each.estimand for each in found.keys]
    failed = [names[at] for at in table.sort_values("p_value").index if not table["uniform"][at]]
    effects = int((table["population"] != "").sum())
    yield from wrap(f"{record['name']}: {record['replicates']} simulated trials, from the priors")
    yield from wrap(
        f"Of {effects} effects, {len(table) - effects - 1} parameters and the log likelihood, "
        + (f"these leave their band: {listing(failed)}." if failed else "all have uniform ranks.")
        + f" The smallest p-value is {table['p_value'].min():.2g}, against 0.01 / {len(table)}."
    )
    if record["flagged"]:
        yield from wrap(f"{record['flagged']} fits did not converge. Their ranks are counted.")


def calibration_as_text(found: Calibration) -> str:
    ranks = found.record["ranks"]
    lines = [*(_uniformity if ranks else _performance)(found)]
    for reason, count in found.record["failures"].items():
        lines += wrap(f"{count} failed: {reason}.", "", "  ")
    plot = [PLOTS[ranks]] * (found.folder / PLOTS[ranks]).exists()
    lines += wrap(f"All is in {found.folder}: {', '.join([TABLES[ranks], *plot, REPLICATES])}.")
    return "\n".join(lines)


def truth_as_text(truth: pd.DataFrame) -> str:
    keys = [Effect(*row) for row in truth[[*Effect._fields]].itertuples(index=False)]
    shown = _shown(keys)
    values = {k: v for k, v in zip(keys, truth["truth"], strict=True) if k in shown}
    decimals = 1 + decimals_for([abs(v) for k, v in values.items() if k.estimand != "share"])
    rows = [
        [_label(k), number(v, 3 if k.estimand == "share" else decimals)] for k, v in values.items()
    ]
    return "\n".join(columns([["", "truth"], *rows]))
