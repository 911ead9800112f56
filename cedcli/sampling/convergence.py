"""R-hat, effective sample sizes and Monte Carlo errors of one quantity's (chain, draw) array."""

from typing import Any, NamedTuple

import numpy as np

from cedcli.arrays import Array

RHAT_LIMIT = 1.01
LARGEST = 1e150  # stands for infinity, whose rank it has
FEWEST_DRAWS = 4  # for each chain, below which there are no diagnostics


class Mixing(NamedTuple):
    ess_bulk: float
    rhat: float

    def shortfall(self, target_ess: float, rhat_limit: float) -> float:
        """About how many times as many draws would do. Below 1, these do."""
        # R-hat squared exceeds 1 by about one over the effective size of half a chain.
        by_rhat = (self.rhat**2 - 1) / (rhat_limit**2 - 1)
        factor = np.maximum(target_ess / self.ess_bulk, by_rhat)
        return float(np.nan_to_num(factor, nan=np.inf, posinf=np.inf))


def _statistics() -> Any:
    from arviz_stats.base import array_stats  # takes a second, so only when needed

    return array_stats


def is_constant(draws: Array) -> bool:
    """Up to rounding. A quantity that no draw defines counts as constant too."""
    defined = draws[~np.isnan(draws)]
    defined = defined.clip(-LARGEST, LARGEST)
    return not len(defined) or bool(np.ptp(defined) <= 1e-12 * np.abs(defined).max())


def _defined(draws: Array) -> Array | None:
    """Each chain's draws that are not NaN, cut to one length; None if too few are left."""
    draws = np.ascontiguousarray(draws)  # the order of a sum, and so its last digit, follows it
    draws = draws.clip(-LARGEST, LARGEST)
    known = ~np.isnan(draws)
    length = known.sum(axis=1).min()
    if length < FEWEST_DRAWS:
        return None
    return draws if known.all() else np.array([row[~np.isnan(row)][:length] for row in draws])


def mixing(draws: Array) -> Mixing:
    """Rank-normalized and split, after Vehtari and others (2021)."""
    usable = _defined(draws)
    if usable is None:
        return Mixing(np.nan, np.nan)
    with np.errstate(all="ignore"):
        return Mixing(float(_statistics().ess(usable)), float(_statistics().rhat(usable)))


def precision(draws: Array) -> tuple[float, float]:
    """The Monte Carlo error of the mean, and the effective size in the tails."""
    usable = _defined(draws)
    if usable is None:
        return np.nan, np.nan
    spread = usable.std() or 1.0  # the library takes very small numbers for constants
    with np.errstate(all="ignore"):
        error = spread * _statistics().mcse(usable / spread)
        return float(error), float(_statistics().ess(usable, method="tail", prob=(0.05, 0.95)))
