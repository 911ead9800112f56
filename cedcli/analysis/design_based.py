"""The table of what randomization alone says: design.csv."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cedcli.analysis.bounds import bounds
from cedcli.analysis.regression import ratio
from cedcli.analysis.sample import Sample
from cedcli.config.schema import Config
from cedcli.designs.encouragement.trial import Trial

KEY = ["estimand", "stratum", "assumption", "method"]
FIGURES = [
    *("estimate", "se", "df", "lower_bound", "upper_bound"),
    *("lower", "upper", "gap_lower", "gap_upper", "people"),
]
SAME = 1e-9  # bounds that differ by less than this part of their interval are a point


def _row(
    key: tuple[str, str, str], method: str, sample: Sample, **figures: float
) -> dict[str, Any]:
    return dict(zip(KEY, (*key, method), strict=True)) | figures | {"people": len(sample.people)}


def _rows(config: Config, trial: Trial) -> Iterator[dict[str, Any]]:
    level, outcome, uptake = config.estimands.interval, trial.outcome.rates, trial.implied_uptake
    with_outcome, with_uptake = Sample(trial, outcome), Sample(trial, uptake)
    differences = [("ITT", "difference", with_outcome, outcome)]
    if trial.covariates:
        differences.append(("ITT", "adjusted", Sample(trial, outcome, adjusted=True), outcome))
    for name, method, sample, values in (
        *differences,
        ("ITT_uptake", "difference", with_uptake, uptake),
    ):
        found = sample.difference(values)
        lower, upper = found.interval(level)
        figures = {"estimate": found.value, "se": found.error, "df": found.df}
        yield _row((name, "all", ""), method, sample, **figures, lower=lower, upper=upper)

    complete = Sample(trial, outcome, uptake)
    top = complete.difference(outcome)
    wald = ratio(top, complete.difference(uptake), level)
    figures = {"estimate": wald.value, "se": wald.error, "lower": wald.lower, "upper": wald.upper}
    figures |= dict(zip(("gap_lower", "gap_upper"), wald.gap or (), strict=False))
    yield _row(("PCE", "complier", "exclusion"), "wald", complete, df=top.df, **figures)

    if len(with_uptake.people):
        homogeneity, seed = config.assumptions.homogeneity, config.mcmc.seed
        for key, *ends in bounds(trial, with_uptake, homogeneity, level, top.df, seed):
            figures = dict(zip(FIGURES[3:], ends, strict=False))
            if ends[1] - ends[0] <= SAME * (ends[3] - ends[2]) or ends[0] == ends[1]:
                figures["estimate"] = figures["upper_bound"] = ends[0]
            if key[0] != "ITT":
                yield _row(key, "bounds", with_uptake, df=top.df, **figures)


def design_table(config: Config, trial: Trial) -> pd.DataFrame:
    table = pd.DataFrame(list(_rows(config, trial)), columns=KEY + FIGURES)
    return table.astype(dict.fromkeys(FIGURES, float) | {"people": int})
