"""R-hat, effective sample sizes and Monte Carlo errors of one quantity's (chain, draw) array.

They are those of Vehtari and others (2021), and the tests hold them to ArviZ's. Importing and
calling that library took a third of a small fit's time.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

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


def _halves(draws: Array) -> Array:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


@lru_cache(maxsize=1)
def _scores_by_rank(count: int) -> Array:
    """Blom's, for the ranks 1, 1.5, 2 and so on."""
    return ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))


def _normal_scores(draws: Array) -> Array:
    """Ties share their mean rank."""
    order = np.argsort(draws, axis=None)
    edges = np.flatnonzero(np.diff(draws.ravel()[order], prepend=-np.inf, append=np.inf))
    scores = np.empty(draws.size)
    scores[order] = _scores_by_rank(draws.size)[edges[:-1] + edges[1:] - 1].repeat(np.diff(edges))
    return scores.reshape(draws.shape)


def _rhat(chains: Array) -> float:
    between = chains.mean(axis=1).var(ddof=1) / chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt(between + 1 - 1 / chains.shape[1]))


def _effective_size(chains: Array) -> float:
    """By Geyer's initial monotone sequence."""
    length, means = chains.shape[1], chains.mean(axis=1)
    if not np.ptp(chains):
        return chains.size
    step = 2 ** max((2 * length).bit_length() - 3, 0)
    padded = -(-2 * length // step) * step  # a length that transforms quickly
    spectrum = np.fft.rfft(chains - means[:, None], padded)
    power = np.square(spectrum.view(float)).sum(axis=0).reshape(-1, 2).sum(axis=1)
    covariance = np.fft.irfft(power, padded)[:length] / chains.size
    within, total = covariance[0] * length / (length - 1), covariance[0] + means.var(ddof=1)
    correlation = np.r_[1, 1 - (within - covariance[1:]) / total]
    pairs = correlation[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    last = np.argmax(np.r_[pairs[:-1] <= 0, True])
    rest = correlation[2 * last] if pairs[last] >= 0 else max(correlation[2 * last], 0)
    time = 2 * np.minimum.accumulate(pairs[:last]).sum() + rest - 1
    return float(chains.size / max(time, 1 / np.log10(chains.size)))


def mixing(draws: Array) -> Mixing:
    """Rank-normalized and split. R-hat is the worse of the draws' and their distances'."""
    usable = _defined(draws)
    if usable is None:
        return Mixing(np.nan, np.nan)
    halves = _halves(usable)
    scores, folded = _normal_scores(halves), _normal_scores(abs(halves - np.median(halves)))
    with np.errstate(all="ignore"):
        return Mixing(_effective_size(scores), max(_rhat(scores), _rhat(folded)))


def precision(draws: Array) -> tuple[float, float]:
    """The Monte Carlo error of the mean, and the effective size in the tails."""
    usable = _defined(draws)
    if usable is None:
        return np.nan, np.nan
    halves, spread = _halves(usable), usable.std(ddof=1) or 1.0
    with np.errstate(all="ignore"):
        error = usable.std(ddof=1) / np.sqrt(_effective_size(halves / spread))
        tails = (1.0 * (halves <= end) for end in np.quantile(usable, [0.05, 0.95]))
        return float(error), min(map(_effective_size, tails))
