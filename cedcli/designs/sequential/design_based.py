"""What randomization alone says of a sequential trial, by inverse-probability weighting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.analysis.findings import (
    DesignRow,
    Inequality,
    estimate_figures,
    outcome_ranges,
    ratio_figures,
)
from cedcli.analysis.regression import Estimate, effective_number
from cedcli.arrays import Array
from cedcli.designs.sequential.regimes import Comparison, Menu
from cedcli.designs.sequential.rules import Rule
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.sequential.weights import Weights

METHOD = "weighted"


class Mean(NamedTuple):
    value: float
    influence: Array  # each person's part in its error
    mass: Array  # each unit's part in its variance, if all varied alike

    def less(self, other: Mean) -> Mean:
        return Mean(
            self.value - other.value, self.influence - other.influence, self.mass + other.mass
        )


class Weighted:
    def __init__(self, trial: Trial, weights: Weights, menu: Menu, *, by_stage: bool) -> None:
        self._trial, self._weights, self._menu, self._by_stage = trial, weights, menu, by_stage
        self._unit = trial.cluster.codes if trial.cluster else np.arange(len(trial.arm))

    def _mean(self, weights: Array, values: Array) -> Mean:
        values = np.where(weights == 0, 0, values)
        weights = weights * self._trial.regressors.averaging.weight
        weights = weights / (weights.sum() or np.nan)
        value, shares = float(weights @ values), np.bincount(self._unit, weights)
        # As in CR2: a unit's own pull on the mean shrinks its residual.
        left = np.sqrt(np.maximum(1 - shares, 0.01))[self._unit]
        return Mean(value, weights * (values - value) / left, shares**2)

    def _estimate(self, mean: Mean) -> Estimate:
        scores = np.bincount(self._unit, self._weights.allowing_for_fits(mean.influence))
        return Estimate(mean.value, scores, max(effective_number(mean.mass) - 1, 2))

    def _uptake(self, arm: int) -> Mean:
        own = self._weights.following((Rule.constant(bool(arm)),)) * self._weights.stages[0].uptake
        return self._mean(own, self._trial.stages[0].uptake)

    def _late_rows(
        self, comparison: Comparison, strength: Estimate, level: float
    ) -> Iterator[DesignRow]:
        trial, weights, name = self._trial, self._weights, comparison.response
        values = trial.intermediates[name].values if name else trial.final.rates
        weigh = weights.signed if self._by_stage else weights.following
        own = {
            regime: weigh(self._menu.regimes[regime].rules) * weights.staying[name]
            for regime in dict.fromkeys(each for pair in comparison.pairs for each in pair)
        }
        means = {regime: self._mean(each, values) for regime, each in own.items()}
        for one, other in comparison.pairs:
            difference = self._estimate(means[one].less(means[other]))
            figures = estimate_figures(difference, level)
            if not self._by_stage:
                figures = ratio_figures(difference, strength, level)
            key = comparison.key("LATE", one, other), "complier", ""
            yield DesignRow(key, METHOD, int(np.sum((own[one] != 0) | (own[other] != 0))), figures)

    def rows(self, level: float) -> Iterator[DesignRow]:
        trial, control, treated = self._trial, self._uptake(0), self._uptake(1)
        strength, people = self._estimate(treated.less(control)), len(trial.arm)
        recorded = people - int(np.isnan(trial.stages[0].uptake).sum())
        yield DesignRow(
            ("ITT_uptake", "all", ""), METHOD, recorded, estimate_figures(strength, level)
        )
        if trial.contradiction:
            return
        if not self._by_stage:
            never = treated._replace(value=1 - treated.value)
            shares = {
                "never_taker": never,
                "complier": treated.less(control),
                "always_taker": control,
            }
            for name in trial.strata.names:
                figures = estimate_figures(self._estimate(shares[name]), level)
                yield DesignRow(("share", name, ""), METHOD, recorded, figures)
        for comparison in self._menu.comparisons:
            # Who will comply at a later stage cannot be told from an earlier stage's assignment.
            if not (self._by_stage and comparison.response):
                yield from self._late_rows(comparison, strength, level)

    def inequalities(self) -> Iterator[Inequality]:
        """Under exclusion, the signed weights give the compliers' share with each outcome."""
        trial, people = self._trial, len(self._trial.arm)
        ranges = {} if trial.final.pseudo else outcome_ranges(trial.final.rates)
        for comparison in self._menu.comparisons:
            for name in comparison.members if comparison.kind == "sequences" else ():
                signed = self._weights.signed(self._menu.regimes[name].rules)
                signed = signed * self._weights.staying[""]
                unrecorded = any(not each.uptake[signed > 0].any() for each in self._weights.stages)
                if trial.contradiction or unrecorded or not np.any(signed < 0):
                    continue
                for label, within in ranges.items():
                    share = self._estimate(self._mean(np.ones(people), signed * within))
                    where = f"sequence {name}"
                    yield Inequality(where, label, share.value, share.error, share.p_below)
