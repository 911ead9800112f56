"""An encouragement trial as a mixture: the outcome and, if asked, whether it was recorded."""

from dataclasses import replace
from itertools import compress

import numpy as np

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.schema import Config
from cedcli.data.outcome import Outcome
from cedcli.designs.encouragement.cells import cell_table, cells_of, observed_groups
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.responses import prepared, sure_cells, written_priors
from cedcli.model.families.binomial import Bernoulli
from cedcli.model.families.flexible import Flexible
from cedcli.model.mixture import Design, Mixture, Response

MANY_LONE = 200


def models_recording(config: Config, trial: Trial) -> bool:
    asked = config.assumptions.missing_outcome == "latent_ignorability"
    return asked and bool(np.isnan(trial.outcome.values).any())


def effect_groups(config: Config, trial: Trial) -> tuple[Array | None, list[str]]:
    """The clusters that get effects of their own, and their names. See `lone` for the others."""
    groups = trial.cluster or trial.many_blocks
    if groups is None:
        return None, []
    shared = np.bincount(groups.codes) > 1
    plain = not (models_recording(config, trial) or any(trial.regressors.cluster_slopes.values()))
    plain &= config.mcmc.sampler == "hmc"
    if trial.outcome.family is not Flexible or np.sum(~shared) < MANY_LONE or not plain:
        return groups
    if not shared.any():
        return None, []
    codes = np.where(shared, shared.cumsum() - 1, -1)[groups.codes]
    return codes, list(compress(groups.names, shared))


def build_mixture(settings: Settings, trial: Trial) -> Mixture:
    config, slopes = settings.config, trial.regressors.cluster_slopes
    design = Design.standardize(trial.design_columns, len(trial.arm), trial.regressors.free)
    family, values = prepared(trial.outcome)
    table, group = cell_table(trial.strata), observed_groups(trial.strata)
    outcome = Response(
        name="outcome",
        family=family,
        values=values,
        trials=trial.outcome.trials,
        cells=cells_of(trial.strata, family),
        observed_cell=table.T[trial.arm],
        sure_cell=sure_cells(trial.strata.possible, table.T[trial.arm]),
        groups=tuple(tuple(dict.fromkeys(table[group == each].tolist())) for each in range(4)),
        observed_group=group.T[trial.arm],
        slopes=config.model.slopes,
        cluster_effects=config.cluster_effects,
        cluster_slopes=design.columns(slopes["outcome"]),
        priors=written_priors(settings, "outcome"),
    )
    responses = [outcome]
    if models_recording(config, trial):
        family, values = prepared(Outcome(Bernoulli, 1.0 - np.isnan(values), None, ""))
        recorded = replace(
            outcome,
            name="recorded",
            family=family,
            values=values,
            trials=None,
            cells=cells_of(trial.strata, family),
            cluster_slopes=(),
            priors=written_priors(settings, "recorded"),
        )
        responses = [replace(outcome, recorded_by=1), recorded]
    return Mixture(
        strata=trial.strata.names,
        possible=trial.strata.possible,
        design=design,
        cluster=effect_groups(config, trial)[0],
        responses=tuple(responses),
        strata_priors=written_priors(settings, "strata"),
        cluster_slopes=design.columns(slopes["strata"]),
    )
