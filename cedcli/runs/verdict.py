"""One verdict on a fit: its chains, its shape, and its agreement with what randomization says."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from cedcli.analysis.findings import Inequality
from cedcli.arrays import Array
from cedcli.designs.effects import Effect
from cedcli.model.families import FAMILIES
from cedcli.model.shape import GroupShape, misfits

MOST_ERRORS_APART = 3.0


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
    distorted = set()
    for effect, mean in zip(effects, means, strict=True):
        low, high = limits.get(effect.stratum, (np.nan, np.nan))
        if effect.estimand == "share" and not effect.subgroup and not low <= mean <= high:
            distorted.add((effect.stratum, effect.population))
    return [
        effect.estimand.startswith(("share", "profile("))
        and (effect.stratum, effect.population) in distorted
        for effect in effects
    ]


def _safer_family(family: str) -> str:
    """The flexible one takes no censored times, so for those there is only the other shape."""
    others = [name for name, each in FAMILIES.items() if each.censored and name != family]
    return f"model.family: {others[0] if FAMILIES[family].censored else 'flexible'}"


def judge_shape(groups: list[GroupShape] | None, *, trust: bool) -> Finding:
    if groups is None:
        return Finding(None, [])
    failed = misfits(groups)
    figures = {
        "passed": not failed,
        "failed": sorted({group.response for group in failed}),
        "withheld": bool(failed) and not trust,
        "groups": [group._asdict() for group in groups],
    }
    if not figures["withheld"]:
        return Finding(figures, [])
    first = failed[0]
    part, _, name = first.response.partition(".")
    setting = f"the family of {name} to flexible" if name else _safer_family(first.family)
    problem = (
        f"The {part}{f' {name}' * bool(name)} does not have the {first.family} family's shape: it "
        f"misfits in {first.cell} ({first.people:,} people), where everyone's stratum is known. A "
        "mixture would read that misfit as a difference between strata, so the effects that rest "
        f"on separating them are left blank. Set {setting}, or model.trust_shape: true to print "
        "them anyway."
    )
    return Finding(figures, [problem])


def judge_agreement(
    anchors: dict[str, Array], design: pd.DataFrame, family: str, narrowest: float
) -> Finding:
    """By the worst of the anchors. Each is held against its last row: the adjusted one, if any."""
    if not all(np.isfinite(draws.std()) for draws in anchors.values()):
        return Finding(None, [f"The model's effects are not finite. Set {_safer_family(family)}."])
    usable = design[design["estimand"].isin(anchors) & (design["se"] > 0)]
    rows = usable.drop_duplicates("estimand", keep="last").to_dict("records")
    if not rows:
        return Finding(None, [])

    def errors_apart(row: dict[Any, Any]) -> float:
        return float(abs(anchors[row["estimand"]].mean() - row["estimate"]) / row["se"])

    row = max(rows, key=errors_apart)
    name, apart = row["estimand"], errors_apart(row)
    mean, sd = float(anchors[name].mean()), float(anchors[name].std())
    width = sd / row["se"]
    # With several anchors, the limit grows so that false alarms stay as rare.
    too_far = len(rows) * ndtr(-apart) < ndtr(-MOST_ERRORS_APART)
    faults = [f"{apart:.1f} standard errors from"] if too_far else []
    faults += [f"only {width:.0%} as uncertain as"] if width < narrowest else []
    figures = {
        "passed": not faults,
        "estimand": name,
        "method": row["method"],
        "model": {"mean": mean, "sd": sd},
        "design": {"estimate": row["estimate"], "se": row["se"]},
        "errors_apart": apart,
        "relative_width": width,
    }
    advice = "" if family in ("flexible", "bernoulli") else f"{_safer_family(family)}, "
    advice += (
        "wider priors or no exclusion" if name == "ITT" else "other covariates or wider priors"
    )
    problem = (
        f"The model's {name}, {_brief(mean)} (SD {_brief(sd)}), is {', and '.join(faults)} the "
        f"design-based one, {_brief(row['estimate'])} (SE {_brief(row['se'])}). "
        f"Try {advice}; if clusters differ much in size, try model.cluster_size: true."
    )
    return Finding(figures, [problem] if faults else [])


def judge_exclusion(found: list[Inequality], problems: list[str]) -> Finding:
    figures = {"passed": not problems, "inequalities": len(found)}
    return Finding(figures if found else None, problems)


def verdict(convergence: dict[str, Any], **findings: Finding) -> dict[str, Any]:
    problems = convergence["problems"] + [each for _, found in findings.values() for each in found]
    figures = {name: finding.figures for name, finding in findings.items()}
    return {"trusted": not problems, **convergence, "problems": problems, **figures}
