"""One verdict on a fit: its chains, its shape, and its agreement with what randomization says."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedcli.analysis.inequalities import Inequality, exclusion_problems
from cedcli.arrays import Array
from cedcli.designs.encouragement.contrasts import Effect
from cedcli.model.shape import GroupShape, misfits

MOST_ERRORS_APART = 3.0
NARROWEST = 0.5
# A stratum under exclusion is a control within each cluster, so a right model can be narrower.
NARROWEST_WITH_CONTROLS = 0.4


class Finding(NamedTuple):
    figures: dict[str, Any] | None  # None if the check does not apply
    problems: list[str]


def _brief(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def distorted_shares(effects: list[Effect], means: Array, design: pd.DataFrame) -> list[bool]:
    """A mixture of the wrong shape can drag the shares away from what randomization shows."""
    shown = design[design["estimand"] == "share"]
    limits = dict(
        zip(shown["stratum"], zip(shown["lower"], shown["upper"], strict=True), strict=True)
    )
    ends = (limits.get(effect.stratum, (np.nan, np.nan)) for effect in effects)
    return [
        effect.estimand == "share" and not low <= mean <= high
        for effect, mean, (low, high) in zip(effects, means, ends, strict=False)
    ]


def judge_shape(groups: list[GroupShape] | None, family: str, *, trust: bool) -> Finding:
    if groups is None:
        return Finding(None, [])
    failed = misfits(groups)
    figures = {
        "passed": not failed,
        "withheld": bool(failed) and not trust,
        "groups": [group._asdict() for group in groups],
    }
    if not figures["withheld"]:
        return Finding(figures, [])
    where = f"{failed[0].cell} ({failed[0].people:,} people)"
    problem = (
        f"The outcome does not have the {family} family's shape: it misfits in {where}, where "
        "everyone's stratum is known. A mixture would read that misfit as a difference between "
        "strata, so the effects that rest on separating them are left blank. Set model.family: "
        "flexible, or model.trust_shape: true to print them anyway."
    )
    return Finding(figures, [problem])


def judge_agreement(
    draws: Array, design: pd.DataFrame, family: str, narrowest: float = NARROWEST
) -> Finding:
    """Against the adjusted ITT, or the plain one where the covariates leave none."""
    usable = design[(design["estimand"] == "ITT") & (design["se"] > 0)]
    if usable.empty:
        return Finding(None, [])
    row = usable.iloc[-1]
    mean, sd = float(draws.mean()), float(draws.std())
    if not np.isfinite(sd):
        return Finding(None, ["The model's ITT is not finite. Set model.family: flexible."])
    apart, width = abs(mean - row["estimate"]) / row["se"], sd / row["se"]
    faults = [f"{apart:.1f} standard errors from"] if apart > MOST_ERRORS_APART else []
    faults += [f"only {width:.0%} as uncertain as"] if width < narrowest else []
    figures = {
        "passed": not faults,
        "method": row["method"],
        "model": {"mean": mean, "sd": sd},
        "design": {"estimate": float(row["estimate"]), "se": float(row["se"])},
        "errors_apart": float(apart),
        "relative_width": float(width),
    }
    advice = "" if family in ("flexible", "bernoulli") else "model.family: flexible, "
    problem = (
        f"The model's ITT, {_brief(mean)} (SD {_brief(sd)}), is {', and '.join(faults)} the "
        f"design-based one, {_brief(row['estimate'])} (SE {_brief(row['se'])}). "
        f"Try {advice}wider priors or no exclusion; if clusters differ much in size, try "
        "model.cluster_size: true."
    )
    return Finding(figures, [problem] if faults else [])


def judge_exclusion(found: list[Inequality]) -> Finding:
    problems = exclusion_problems(found)
    return Finding(
        {"passed": not problems, "inequalities": len(found)} if found else None, problems
    )


def verdict(convergence: dict[str, Any], **findings: Finding) -> dict[str, Any]:
    problems = convergence["problems"] + [each for _, found in findings.values() for each in found]
    figures = {name: finding.figures for name, finding in findings.items()}
    return {"trusted": not problems, **convergence, "problems": problems, **figures}
