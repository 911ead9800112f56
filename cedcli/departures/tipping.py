"""From an analysis's rows to its tipping points, and to sentences."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cedcli.departures.main_fit import MainFit
from cedcli.departures.menu import TITLES, Series
from cedcli.designs.effects import Effect
from cedcli.errors import listing
from cedcli.reporting.figures import with_interval
from cedcli.reporting.names import effect_name
from cedcli.runs.folder import results_for

# Between the weakest priors and the strongest. Normal priors with a third of the information
# change the SD by this much between the powers 0.5 and 2.
DRIVEN_MOVE, DRIVEN_WIDTH = 0.5, 1.25
NEAR = 0.15  # as a part of the tipping point


def _side(row: Any) -> int:
    return int(row.lower > 0) - int(row.upper < 0)


def _own_rows(table: pd.DataFrame, setting: str, effect: Effect) -> list[Any]:
    return list(results_for(table[table["setting"] == setting], effect).itertuples())


def tipping_points(rows: list[Any], null: float) -> list[float]:
    """On each side of `null`, where the interval first reaches 0, or first leaves it."""
    found = []
    for outwards in (
        [r for r in rows[::-1] if r.value <= null],
        [r for r in rows if r.value >= null],
    ):
        for near, far in pairwise(outwards):
            if _side(near) != _side(far):
                end = "lower" if (_side(near) or _side(far)) > 0 else "upper"
                start, stop = getattr(near, end), getattr(far, end)
                found.append(near.value + (far.value - near.value) * start / (start - stop))
                break
    return found


def unconfirmed(series: Series, table: pd.DataFrame) -> list[float]:
    """The first effect's tipping points that no refit is near."""
    rows = _own_rows(table, series.setting, series.effects[0])
    null = series.null if series.null is not None or not rows else rows[0].value
    return [
        float(f"{point:.3g}")
        for point in tipping_points(rows, null or 0)
        if all(abs(row.value - point) > NEAR * abs(point) for row in rows)
    ]


def _either(conditions: list[str]) -> str:
    """Two as one, with the words that they share at either end said once."""
    if len(conditions) == 1:
        return conditions[0]
    one, other = (each.split() for each in conditions)
    differing = [at for at, pair in enumerate(zip(one, other, strict=True)) if len({*pair}) > 1]
    start, stop = min(differing, default=0), max(differing, default=0) + 1
    return " ".join([*one[:stop], "or", *other[start:]]) if differing else conditions[0]


def _tipping(series: Series, rows: list[Any], base: Any) -> tuple[str, list[float]]:
    points = tipping_points(rows, rows[0].value if series.null is None else series.null)
    side = _side(rows[0] if series.null is None else base)
    if points:
        conditions = _either([*map(series.condition, points)])
        change = "reaches 0" if side else "includes 0, and would cease to"
        return f"Its interval {change} if {conditions}.", points
    ends = [row.value for row in (rows[0], rows[-1]) if row.value != series.null]
    conditions = _either([*map(series.condition, dict.fromkeys(ends))])
    return f"Its interval {'excludes' if side else 'includes'} 0 even if {conditions}.", points


def _scenarios(cases: list[tuple[str, Any]], base: Any) -> str:
    text = "; ".join(f"{name}, {with_interval(row, base)}" for name, row in cases)
    changed = [name for name, row in cases if _side(row) != _side(base)]
    verdict = f"The conclusion changes {listing(changed)}." if changed else "The conclusion stands."
    return f"{text[0].upper()}{text[1:]}. {verdict}"


def is_driven(rows: list[Any], base: Any) -> bool:
    means, sds = [row.mean for row in rows], [row.sd for row in rows]
    return bool(
        base.sd and (np.ptp(means) > DRIVEN_MOVE * base.sd or max(sds) > DRIVEN_WIDTH * min(sds))
    )


def _prior_flags(main: MainFit, table: pd.DataFrame) -> tuple[str, list[Effect]]:
    effects = {Effect(*key) for key in table[[*Effect._fields]].itertuples(index=False)}
    driven = [
        effect
        for effect, base in main.rows.items()
        if effect in effects and is_driven(_own_rows(table, "", effect), base)
    ]
    if table.loc[table["problem"] == "", "value"].nunique() < 2:
        return "Too few powers gave a result to say which effects the priors drive.", []
    names = "; ".join(map(effect_name, driven))
    return f"DRIVEN BY THE PRIORS: {names}." if driven else "The priors drive no effect.", driven


def _failures(table: pd.DataFrame, every: list[Series]) -> Iterator[str]:
    failed = table[table["problem"] != ""].drop_duplicates(["setting", "value"])
    for row in failed.itertuples():
        (series,) = (each for each in every if each.setting == row.setting)
        condition = f"{'if ' * bool(series.axis)}{series.condition(row.value)}"  # type: ignore[arg-type]
        yield f"NO RESULT {condition}: {row.problem!s}".rstrip(".") + "."


def findings(main: MainFit, name: str, every: list[Series], table: pd.DataFrame) -> dict[str, Any]:
    """For sensitivity.json. `table` has this analysis's rows."""
    sentences, curves, driven = list[str](), [], list[Effect]()

    def about(effect: Effect, text: str) -> None:
        base = main.rows[effect]
        sentences.append(f"{effect_name(effect)}, {with_interval(base, base)}. {text}")

    for series in (each for each in every if each.axis):
        for effect in filter(main.rows.__contains__, series.effects):
            if len(rows := _own_rows(table, series.setting, effect)) > 1:
                text, points = _tipping(series, rows, main.rows[effect])
                about(effect, f"{text} {series.remark * (len(series.effects) == 1)}".rstrip())
                curve = {"setting": series.setting, "effect": list(effect), "axis": series.axis}
                curves.append(curve | {"tipping_points": points, "seen": series.seen})
        sentences += [series.remark] * bool(series.remark and len(series.effects) > 1)
    plain = [each for each in every if not each.axis]
    for effect in filter(main.rows.__contains__, plain[0].effects if plain else ()):
        cases = [
            (series.condition(row.value), row)
            for series in plain
            for row in _own_rows(table, series.setting, effect)
            if row.value != series.null
        ]
        if cases:
            about(effect, _scenarios(cases, main.rows[effect]))
    if name == "priors":
        text, driven = _prior_flags(main, table)
        sentences.append(text)
    sentences += dict.fromkeys(each.remark for each in plain if each.remark)
    sentences += _failures(table, every)
    found = {"title": TITLES[name], "sentences": sentences, "curves": curves}
    return (
        found | {"driven_by_priors": [list(each) for each in driven]} if name == "priors" else found
    )
