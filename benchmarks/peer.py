"""The race's model in PyMC, for nutpie, written for speed.

The strata are summed out. Each assignment-by-uptake group computes only the predictors that it
needs, on the probability scale, with one logarithm a person, and the binomial coefficient is left
out. Parameters are on the standardized scale, with the priors that `race.py` gives `ced`.
"""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

POSSIBLE = {(0, 0): (0, 1), (1, 0): (0,), (0, 1): (2,), (1, 1): (1, 2)}  # by (arm, uptake)


def standardized(trial: pd.DataFrame, covariates: list[str]) -> np.ndarray:
    values = trial[covariates].to_numpy(float)
    two_valued = trial[covariates].nunique().to_numpy() == 2
    scale = np.where(two_valued, np.ptp(values, axis=0), values.std(axis=0))
    return (values - values.mean(axis=0)) / scale


def build_model(trial: pd.DataFrame, covariates: list[str]) -> pm.Model:
    design = standardized(trial, covariates)
    cluster, names = pd.factorize(trial["village"])
    with pm.Model() as model:
        step_intercept = pm.Normal("step_intercept", 0, 1, shape=2)
        step_slopes = pm.Normal("step_slopes", 0, 0.5, shape=(2, len(covariates)))
        intercept = pm.Normal("intercept", 0, 2, shape=(3, 2))
        slopes = pm.Normal("slopes", 0, 1, shape=(3, len(covariates)))
        sd = pm.HalfNormal("sd", 1, shape=3)
        # Non-centred: the centred form gives nutpie less than half the ESS a second.
        effects = sd[:, None] * pm.Normal("effects", 0, 1, shape=(3, len(names)))

        total = 0
        for (arm, uptake), strata in POSSIBLE.items():
            rows = np.flatnonzero((trial["offered"] == arm) & (trial["bought_nets"] == uptake))
            x, own = design[rows], cluster[rows]
            cases, trials = (
                trial[["malaria_cases", "household_size"]].to_numpy(float)[rows].T.copy()
            )
            stop = [
                0.5 * pt.erfc((step_intercept[k] + x @ step_slopes[k] + effects[k][own]) / 2**0.5)
                for k in range(min(strata[-1] + 1, 2))
            ]
            outcome_effect = effects[2][own]
            likelihood = 0
            for stratum in strata:
                chance = stop[stratum] if stratum < 2 else 1
                for earlier in stop[:stratum]:
                    chance = chance * (1 - earlier)
                log_odds = intercept[stratum, arm] + x @ slopes[stratum] + outcome_effect
                # The 2s, a constant, stop a rewrite to softplus, whose gradient repeats the exp.
                log_density = cases * log_odds - trials * pt.log(2 + 2 * pt.exp(log_odds))
                if len(strata) == 1:
                    total += log_density.sum()
                    likelihood = chance
                else:
                    likelihood += chance * pt.exp(log_density)
            total += pt.log(likelihood).sum()
        pm.Potential("likelihood", total)
    return model


def shared_draws(posterior) -> np.ndarray:
    """(chain, draw, parameter), in the order in which ced stores them."""
    parts = [posterior["sd"].values]
    for step in range(2):
        parts += [posterior["step_intercept"].values[..., [step]]]
        parts += [posterior["step_slopes"].values[..., step, :]]
    parts += [posterior[name].values for name in ("intercept", "slopes")]
    return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=2)
