"""What randomization alone says of an encouragement."""

from collections.abc import Iterator

from cedcli.analysis.findings import FIGURES, DesignRow, estimate_figures, ratio_figures
from cedcli.config.schema import Config
from cedcli.designs.effects import on_scale
from cedcli.designs.encouragement.bounds import bounds
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.sample import Sample

SAME = 1e-9  # bounds that differ by less than this part of their interval are a point


def design_rows(config: Config, trial: Trial) -> Iterator[DesignRow]:
    level, outcome, uptake = config.estimands.interval, trial.outcome.rates, trial.implied_uptake
    with_outcome, with_uptake = Sample(trial, outcome), Sample(trial, uptake)
    differences = [("ITT", "difference", with_outcome, outcome)]
    if trial.covariates:
        differences.append(("ITT", "adjusted", Sample(trial, outcome, adjusted=True), outcome))
    for scale, values in list(trial.outcome.pseudo.items())[1:]:
        differences.append((on_scale("ITT", scale), "difference", with_outcome, values))
    differences.append(("ITT_uptake", "difference", with_uptake, uptake))
    for name, method, sample, values in differences:
        figures = estimate_figures(sample.difference(values), level)
        yield DesignRow((name, "all", ""), method, len(sample.people), figures)

    complete = Sample(trial, outcome, uptake)
    top = complete.difference(outcome)
    figures = ratio_figures(top, complete.difference(uptake), level)
    yield DesignRow(("PCE", "complier", "exclusion"), "wald", len(complete.people), figures)

    if len(with_uptake.people):
        for key, *ends in bounds(config, trial, with_uptake, top.df):
            figures = dict(zip(FIGURES[3:], ends, strict=False)) | {"df": top.df}
            if ends[1] - ends[0] <= SAME * (ends[3] - ends[2]) or ends[0] == ends[1]:
                figures["estimate"] = figures["upper_bound"] = ends[0]
            yield DesignRow(key, "bounds", len(with_uptake.people), figures)
