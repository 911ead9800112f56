"""One row's numbers as text."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Figures(NamedTuple):
    mean: str = ""
    interval: str = ""
    positive: str = ""


def decimals_for(spreads: list[float]) -> int:
    """Enough to give a typical posterior SD two significant digits."""
    known = [spread for spread in spreads if 0 < spread < math.inf]
    return 1 - math.floor(math.log10(np.median(known))) if known else 3


def reliable_decimals(decimals: int, rows: Iterable[Any]) -> int:
    """Fewer, if the last would be smaller than some row's Monte Carlo error."""
    limits = [
        max(math.floor(-math.log10(row.mcse)), decimals_for([row.sd]) - 1)
        for row in rows
        if 0 < getattr(row, "mcse", 0) < math.inf
    ]
    return min([decimals, *limits])


def spread_of(row: Any) -> float:
    """Its posterior SD, or its standard error."""
    return getattr(row, "sd", None) or getattr(row, "se", 0)


def enough_decimals(decimals: int, row: Any) -> int:
    """More, for a row that is far more precise than those beside it."""
    if not 0 < spread_of(row) < math.inf:
        return max(decimals, 0)
    own = decimals_for([spread_of(row)])
    return max(decimals, own - 1, min(reliable_decimals(own, [row]), 0))


def brief(value: float) -> str:
    """To two significant digits."""
    return number(value, decimals_for([abs(value)]))


def with_interval(row: Any, like: Any) -> str:
    """In a sentence, and rounded as suits the row that it is `like`."""
    figures = posterior_figures(row, reliable_decimals(decimals_for([like.sd]), [like]), False)
    return f"{figures.mean} {figures.interval}"


def number(value: float, decimals: int) -> str:
    text = f"{round(value, decimals):z,.{max(decimals, 0)}f}"
    return text if len(text) <= 9 else f"{value:z.3g}"


def chance(value: float) -> str:
    text = f"{value:.2f}"
    return {"0.00": "<0.01", "1.00": ">0.99"}.get(text, text)


def posterior_figures(row: Any, decimals: int, signed: bool) -> Figures:
    if row.sd == 0:
        return Figures(f"{row.mean:.3g}", "exactly")
    mean, lower, upper = (number(value, decimals) for value in (row.mean, row.lower, row.upper))
    return Figures(mean, f"({lower}, {upper})", chance(row.p_positive) if signed else "")


def design_figures(row: Any, decimals: int) -> Figures:
    if row is None or (math.isnan(row.estimate) and math.isnan(row.lower_bound)):
        return Figures("undefined")
    point = number(row.estimate, decimals)
    if math.isnan(row.estimate):
        point = f"{number(row.lower_bound, decimals)} to {number(row.upper_bound, decimals)}"
    if not math.isfinite(row.upper - row.lower):
        return Figures(point, "no interval" if math.isnan(row.lower) else "unbounded")
    return Figures(point, f"({number(row.lower, decimals)}, {number(row.upper, decimals)})")
