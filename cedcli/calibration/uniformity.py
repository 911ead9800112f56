"""Whether ranks are uniform, by simultaneous bands for their distribution function.

After Sailynoja, Burkner and Vehtari (2022). The statistic is the smallest binomial tail at any
point of a grid, and its distribution comes from simulation.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import bdtr

from cedcli.arrays import Array
from cedcli.designs.effects import Effect

GRID = np.r_[0.025, np.arange(1, 20) / 20, 0.975]
FALSE_ALARMS = 0.01  # over all the quantities together
SIMULATIONS = 400_000


@cache
def _tails(count: int) -> Array:
    """(point, ranks below it): the chance of so few or so many, whichever is smaller."""
    at_most = bdtr(np.arange(count + 1), count, GRID[:, None])
    return np.minimum(at_most, 1 - np.pad(at_most[:, :-1], ((0, 0), (1, 0))))


def _statistic(below: Array, count: int) -> Array:
    return _tails(count)[np.arange(len(GRID)), below].min(axis=-1)


@cache
def _null(count: int) -> Array:
    bins = np.random.default_rng(0).multinomial(count, np.diff([0, *GRID, 1]), SIMULATIONS)
    return np.sort(_statistic(bins.cumsum(axis=1)[:, :-1], count))


def ranks_below(ranks: Array) -> Array:
    return (ranks < GRID[:, None]).sum(axis=1)


def p_value(ranks: Array) -> float:
    statistic = _statistic(ranks_below(ranks), len(ranks))
    return float(np.searchsorted(_null(len(ranks)), statistic, "right") / SIMULATIONS)


def band(count: int, quantities: int) -> Array:
    """(2, point): the fractions between which every quantity's ranks should stay."""
    inside = _tails(count) >= _null(count)[int(SIMULATIONS * FALSE_ALARMS / quantities)]
    return np.array([inside.argmax(axis=1), count - inside[:, ::-1].argmax(axis=1)]) / count


def ranks_by_quantity(table: pd.DataFrame) -> dict[Effect, Array]:
    groups = table.dropna(subset="rank").groupby([*Effect._fields], sort=False)["rank"]
    return {Effect(*key): own.to_numpy() for key, own in groups}  # type: ignore[arg-type]


def uniformity(table: pd.DataFrame, replicates: int) -> pd.DataFrame:
    """ranks.csv, from replicates.csv."""
    ranks = ranks_by_quantity(table)
    rows = [
        effect._asdict()
        | {"mean_rank": own.mean(), "p_value": (chance := p_value(own))}
        | {"uniform": chance >= FALSE_ALARMS / len(ranks)}
        | {"replicates": replicates, "failed": replicates - len(own)}
        for effect, own in ranks.items()
    ]
    return pd.DataFrame(rows)
