"""Ranks and quantiles of count distributions, from their probabilities alone.

SciPy's distribution functions cost up to a microsecond a value, and a finite-population estimand
needs several for each person in each draw. Small counts are far quicker to add up term by term,
so SciPy is kept for large counts and far tails.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln, ndtr, ndtri

from cedcli.arrays import ONE, Array
from cedcli.model.families.base import Distribution

MOST_TERMS = 100
SMALLEST_TAIL = 1e-9  # a running sum cannot resolve much less than this below 1
LARGEST_SCORE = 37.0  # further out, tail probabilities underflow


def is_count(values: Array) -> Array:
    return (values >= 0) & (values == np.floor(values))


def log_rising(start: Array, steps: Array) -> tuple[Array, Array]:
    """log(Gamma(start + steps) / Gamma(start)), and its derivative by `start`."""
    end = start + steps
    if end.itemsize == 8:
        return gammaln(end) - gammaln(start), digamma(end) - digamma(start)
    # Single precision only steers, so Stirling's series will do, taken one step further on.
    low, high = ONE / (start + ONE), ONE / (end + ONE)
    growth, gap = np.log(low / high), low - high
    value = (start + 0.5) * growth - steps * (np.log(high) + ONE) - gap / 12 - np.log(end / start)
    return value, growth + gap * (0.5 + (low + high) / 12) + steps / start / end


class CountDistribution(Distribution):
    """Counts with P(k) = P(k - 1) * (a + b / k). Scores and quantiles take flat arrays."""

    @abstractmethod
    def recursion(self) -> tuple[Array, Array, Array]:
        """P(0), a and b."""

    @abstractmethod
    def in_scipy(self, people: Array) -> Any:
        """The same distribution for some of the people, frozen in `scipy.stats`."""

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        within = generator.random(len(values))
        _, total, mass = self._climb(values, by_count=True)
        rank = total - within * mass
        score = ndtri(rank)
        hard = np.flatnonzero(~((rank > SMALLEST_TAIL) & (rank < 1 - SMALLEST_TAIL)))
        if len(hard):
            exact, values, within = self.in_scipy(hard), values[hard], within[hard]
            mass = exact.pmf(values)
            below = exact.cdf(values - 1) + (1 - within) * mass
            above = exact.sf(values) + within * mass
            score[hard] = np.copysign(ndtri(np.minimum(below, above)), below - above)
        return score.clip(-LARGEST_SCORE, LARGEST_SCORE)

    def quantile(self, score: Array) -> Array:
        rank = ndtr(score)
        count, total, _ = self._climb(np.minimum(rank, 1 - SMALLEST_TAIL), by_count=False)
        hard = np.flatnonzero(np.isnan(total) | (rank > 1 - SMALLEST_TAIL))
        if len(hard):
            count[hard] = self._search(hard, score[hard])
        return count

    def _climb(self, goal: Array, *, by_count: bool) -> tuple[Array, Array, Array]:
        """Add up probabilities until the count, or else their total, reaches `goal`.

        Returns the count, the total and the last term; NaN where that takes too many terms.
        """
        mass, a, b = self.recursion()
        result = np.zeros(len(goal)), mass.copy(), mass.copy()
        too_far = mass < np.exp(-MOST_TERMS / 2)
        people = np.flatnonzero((goal > (0 if by_count else mass)) & ~too_far)
        total = mass = mass[people]
        for count in range(1, MOST_TERMS):
            if not len(people):
                break
            mass = mass * (a[people] + b[people] / count)
            total = total + mass
            result[0][people], result[1][people], result[2][people] = count, total, mass
            unfinished = np.flatnonzero(goal[people] > (count if by_count else total))
            people, mass, total = people[unfinished], mass[unfinished], total[unfinished]
        result[1][people] = result[1][too_far] = np.nan
        return result

    def _search(self, people: Array, score: Array) -> Array:
        """Bracket each quantile from a normal approximation, then bisect, in the nearer tail."""
        tail = ndtr(-np.abs(score))

        def reaches(count: Array, among: Array) -> Array:
            answer = np.empty(len(among), bool)
            upper = score[among] > 0
            high, low = among[upper], among[~upper]
            answer[upper] = self.in_scipy(people[high]).sf(count[upper]) <= tail[high]
            answer[~upper] = self.in_scipy(people[low]).cdf(count[~upper]) >= tail[low]
            return answer

        mean, variance = self.in_scipy(people).stats()
        guess = np.maximum(np.round(mean + score * np.sqrt(variance)), 0)
        short, enough = np.full(len(people), -1.0), np.full(len(people), np.inf)
        among, stride = np.arange(len(people)), 1.0
        while len(among):
            reached = reaches(guess, among)
            enough[among[reached]], short[among[~reached]] = guess[reached], guess[~reached]
            # Counts too large for neighbours to differ as floats are as close as they can get.
            among = among[enough[among] - short[among] > 1 + 1e-15 * abs(short[among])]
            low, high = short[among], enough[among]
            guess = np.where(np.isinf(high), low + stride, np.floor((low + high) / 2))
            guess = np.where(low < 0, np.maximum(guess, high - stride), guess)
            stride *= 2
        return enough
