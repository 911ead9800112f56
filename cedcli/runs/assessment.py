"""Whether the chains have converged and, if not, what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cedcli.arrays import Array
from cedcli.runs.plan import Plan
from cedcli.sampling.convergence import Mixing, is_constant, mixing

# Steps are jittered, so a rare divergence comes from a long step in a place that shorter ones
# reach. More than this suggests a region that the chains cannot enter.
DIVERGENCE_LIMIT = 0.005

SIMPLIFY = (
    "simplify the model (model.slopes: shared, model.cluster_effects: shared, fewer covariates) "
    "or tighten its priors"
)


@dataclass
class Assessment:
    quantities: Array  # (chain, draw, quantity)
    diverging: Array
    plan: Plan

    @cached_property
    def mixing(self) -> dict[int, Mixing]:
        """For each quantity that is not constant."""
        columns = enumerate(np.moveaxis(self.quantities[..., : self.plan.judged], 2, 0))
        return {index: mixing(draws) for index, draws in columns if not is_constant(draws)}

    @property
    def divergences_matter(self) -> bool:
        return bool(self.diverging.mean() > DIVERGENCE_LIMIT)

    def _shortfall(self, found: Mixing) -> float:
        return found.shortfall(self.plan.target_ess, self.plan.rhat_limit)

    def laggards(self) -> list[int]:
        """The quantities that need more draws, worst first."""
        shortfalls = {at: self._shortfall(each) for at, each in self.mixing.items()}
        return sorted(
            (at for at in shortfalls if shortfalls[at] >= 1), key=lambda at: -shortfalls[at]
        )

    def shortfall(self, among: Sequence[int]) -> float:
        draws = (self.quantities[..., index] for index in among)
        return max((self._shortfall(mixing(each)) for each in draws), default=0)

    def summary(self, names: Sequence[str], sampler: str) -> dict[str, Any]:
        plan, problems = self.plan, []
        lengthen = "Leave out mcmc.draws and mcmc.warmup, so that ced runs until it converges"
        if laggards := self.laggards():
            worst = self.mixing[laggards[0]]
            figures = f"R-hat {worst.rhat:.3f} and bulk ESS {worst.ess_bulk:,.0f}"
            if np.isnan(worst.ess_bulk):
                figures = "too few draws to tell"
            raise_cap = f"Raise mcmc.max_draws from {plan.most_draws:,}, or {SIMPLIFY}"
            if sampler == "gibbs":
                raise_cap += ". Gibbs chains cannot jump between modes, so try mcmc.sampler: hmc"
            problems.append(
                f"The chains have not converged: {len(laggards)} of {len(self.mixing)} quantities "
                f"miss R-hat below {plan.rhat_limit} or a bulk ESS of {plan.target_ess:,}. "
                f"The worst is {names[laggards[0]]}, with {figures}. "
                f"{lengthen if plan.fixed_length else raise_cap}."
            )
        if self.divergences_matter:
            problems.append(
                f"{self.diverging.mean():.1%} of the transitions diverged, so part of the "
                "posterior may be missing. "
                f"{lengthen if plan.fixed_length else f'To mend it, {SIMPLIFY}'}."
            )
        known = [each for each in self.mixing.values() if np.isfinite(each).all()]
        return {
            "converged": not problems,
            "problems": problems,
            "max_rhat": max((each.rhat for each in known), default=None),
            "min_ess_bulk": min((each.ess_bulk for each in known), default=None),
            "target_ess": plan.target_ess,
            "divergences": int(self.diverging.sum()),
        }
