"""The instrumental inequalities (Pearl 1995), which exclusion and monotonicity together imply.

With the encouragement, compliers leave those who do not take up and join those who do. If it
changes nobody else's outcome, their share with each outcome is a difference between the arms, and
cannot be negative.
"""

import numpy as np

from cedcli.analysis.findings import Inequality, outcome_ranges
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.sample import Sample


def inequalities(trial: Trial, *, latent: bool) -> list[Inequality]:
    """Under `latent` ignorability exclusion covers being recorded, so nothing is reweighted."""
    if not trial.strata.excluded or "defier" in trial.strata.names or trial.outcome.pseudo:
        return []
    uptake, outcome = trial.implied_uptake, trial.outcome.rates
    sample, found = Sample(trial, uptake), []
    # Outcomes that were seen stand for the missing ones of the same arm and uptake.
    group = np.where(np.isnan(uptake), 4, 2 * trial.arm + uptake).astype(int)
    own = trial.regressors.averaging.weight
    seen = np.bincount(group, own * ~np.isnan(outcome))[group]
    weight = 1 if latent else np.bincount(group, own)[group] / np.where(seen, seen, 1)
    for stratum in trial.strata.excluded:
        took_up = stratum == "always_taker"
        if not seen[uptake == took_up].all():
            continue
        for label, within in outcome_ranges(outcome).items():
            share = sample.difference(
                (1 if took_up else -1) * weight * (within & (uptake == took_up))
            )
            found.append(Inequality(stratum, label, share.value, share.error, share.p_below))
    return found
