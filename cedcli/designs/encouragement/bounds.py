"""Sharp bounds on every effect, under monotonicity and without exclusion or covariates.

Compliers are a known fraction of each mixed group, so their mean lies between those of its
lowest and its highest such fraction. Effects are linear in the two means: the corners bound them.

Defiers would make compliers a larger fraction of both groups, so the compliers' own bounds still
hold. The shares are then bounded too, and nothing else is.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from cedcli.arrays import Array
from cedcli.config.homogeneity import borrowing
from cedcli.config.schema import Config
from cedcli.designs.effects import Key
from cedcli.designs.encouragement.contrasts import Contrasts
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.sample import Sample
from cedcli.designs.uptake import UPTAKE
from cedcli.model.populations import StratumMeans

MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 200
MOST_WORK = 4_000_000  # people times resamples
CHUNK_CELLS = 500_000
FEWEST_PEOPLE = 10  # in a group, for resampling it to show how uncertain its mean is
SLIVER = 1e-6  # the share that compliers keep in a resample that shows none


class Bound(NamedTuple):
    key: Key
    lower_bound: float
    upper_bound: float
    lower: float
    upper: float


def _means(values: Array, weights: Array, fraction: Array) -> tuple[Array, Array, Array]:
    """Of all the sorted values, and of their lowest and highest `fraction`, for each resample."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    up_to, part = weights.cumsum(axis=1), fraction[:, None]
    lowest = (part - up_to + weights).clip(0, weights) @ values / fraction
    highest = (part + up_to - 1).clip(0, weights) @ values / fraction
    return weights @ values, lowest, highest


class _Corners:
    def __init__(self, config: Config, trial: Trial, sample: Sample) -> None:
        self._defiers, self._sample = "defier" in trial.strata.names, sample
        self._names = tuple(UPTAKE)[:-1] if self._defiers else trial.strata.names
        strata = trial.strata._replace(names=self._names, excluded=(), ignorable=())
        declared = borrowing(config.assumptions.homogeneity)
        self._contrasts = Contrasts(strata, [] if self._defiers else declared)
        self.keys = self._contrasts.keys + [("share", "defier", "")] * self._defiers
        self._uptake = trial.implied_uptake[sample.people]
        self._outcome = trial.outcome.rates[sample.people]
        order = np.argsort(self._outcome)[: np.sum(~np.isnan(self._outcome))]
        self._groups = {
            (arm, uptake): order[(sample.arm[order] == arm) & (self._uptake[order] == uptake)]
            for arm, uptake in product((0, 1), repeat=2)
        }

    def __call__(self, weights: Array, fewest: int = 1) -> Array:
        """From (resample, person) weights to (2, resample, effect) bounds."""
        names, share = self._names, {}
        for arm, name in enumerate(("always_taker", "never_taker")):
            in_arm = self._sample.arm == arm
            share[name] = weights @ (in_arm & (self._uptake != arm)) / (weights @ in_arm)
        share["complier"] = np.maximum(1 - share["always_taker"] - share["never_taker"], SLIVER)

        means = {}  # each (stratum, arm) when the compliers' is lowest, and when it is highest
        for (arm, uptake), people in self._groups.items():
            members = [name for name in names if UPTAKE[name][arm] == uptake]
            if not members:
                continue
            mass = sum(share[name] for name in members)
            fraction = share["complier"] / mass if len(members) > 1 else np.ones(len(weights))
            whole, *ends = _means(self._outcome[people], weights.take(people, axis=1), fraction)
            for name in members:
                rest = len(members) > 1 and name != "complier"
                own = [(whole - fraction * end) / (1 - fraction) for end in ends] if rest else ends
                means[name, arm] = own if len(people) >= fewest else [whole * np.nan] * 2
        shares = np.column_stack([share[name] for name in names])
        corners = []
        for corner in product((0, 1), repeat=2):
            cells = np.column_stack(
                [means[name, arm][corner[arm]] for name in names for arm in (0, 1)]
            )
            values = self._contrasts(StratumMeans(shares, cells[:, None].repeat(len(names), 1)))
            if self._defiers:
                defiers = corner[0] * np.minimum(share["always_taker"], share["never_taker"])
                values = np.column_stack([values, 0 * defiers])
                moved = [self.keys.index(("share", name, "")) for name in UPTAKE]
                values[:, moved] += defiers[:, None] * [-1, 1, -1, 1]
            corners.append(values)
        return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])


def _resample(cluster: Array, arm: Array, count: int, generator: np.random.Generator) -> Array:
    """How often each person is drawn. Drawing one cluster too few gives the right variance."""
    copies = np.empty((count, cluster.max() + 1))
    for index in (0, 1):
        own = np.flatnonzero(np.bincount(cluster[arm == index]))
        drawn = generator.integers(len(own), size=(count, max(len(own) - 1, 1)))
        drawn += len(own) * np.arange(count)[:, None]
        copies[:, own] = np.bincount(drawn.ravel(), minlength=count * len(own)).reshape(count, -1)
    return copies.take(cluster, axis=1)


def imbens_manski(gap: Array, level: float, df: float) -> Array:
    """The critical value for bounds that are `gap` standard errors apart."""
    critical = np.full(len(gap), stdtrit(df, (1 + level) / 2))
    for _ in range(50):  # each pass more than halves the error of the one before
        critical = (critical + stdtrit(df, level + stdtr(df, -critical - gap))) / 2
    return critical


def _is_bounded(trial: Trial, key: Key) -> bool:
    """Censored times cannot be ranked, and the ITT has an estimate of its own."""
    if key[0] == "share":
        return key[1] in trial.strata.names
    holds = key[1] == "complier" or "defier" not in trial.strata.names
    return holds and not trial.outcome.pseudo and key[0] != "ITT"


def bounds(config: Config, trial: Trial, sample: Sample, df: float) -> list[Bound]:
    corners, level = _Corners(config, trial, sample), config.estimands.interval
    generator = np.random.default_rng(config.mcmc.seed)
    count = min(max(MOST_WORK // len(sample.people), FEWEST_RESAMPLES), MOST_RESAMPLES)
    size = min(max(CHUNK_CELLS // len(sample.people), 1), count)
    with np.errstate(all="ignore"):  # a resample may hold nobody from a small group
        low, high = corners(sample.weights[None])[:, 0]
        again = [
            corners(
                sample.weights * _resample(sample.cluster, sample.arm, size, generator),
                FEWEST_PEOPLE,
            )
            for _ in range(0, count, size)
        ]
        errors = np.ma.masked_invalid(np.concatenate(again, axis=1)).std(axis=1).filled(np.nan)
        critical = imbens_manski(np.nan_to_num((high - low) / errors.max(axis=0)), level, df)
    ends = low, high, low - critical * errors[0], high + critical * errors[1]
    rows = zip(corners.keys, *ends, strict=True)
    return [Bound(*row) for row in rows if _is_bounded(trial, row[0])]
