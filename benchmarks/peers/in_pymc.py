"""The race's model in PyMC, for nutpie, written for speed.

The strata are summed out. Each assignment-by-uptake group computes only the predictors that it
needs, on the probability scale, with one logarithm a person, and the binomial coefficient is left
out. Parameters are on the standardized scale, with the priors that `race.py` gives `ced`.
"""

import time

import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from bednets import COVARIATES

from peers.common import POSSIBLE, Result, groups, reported


def build_model(trial: pd.DataFrame) -> pm.Model:
    with pm.Model() as model:
        step_intercept = pm.Normal("step_intercept", 0, 1, shape=2)
        step_slopes = pm.Normal("step_slopes", 0, 0.5, shape=(2, len(COVARIATES)))
        intercept = pm.Normal("intercept", 0, 2, shape=(3, 2))
        slopes = pm.Normal("slopes", 0, 1, shape=(3, len(COVARIATES)))
        sd = pm.HalfNormal("sd", 1, shape=3)
        # Non-centred: the centred form gives nutpie less than half the ESS a second.
        effects = sd[:, None] * pm.Normal("effects", 0, 1, shape=(3, trial["village"].nunique()))

        total = 0
        for (arm, uptake), (x, own, cases, trials) in groups(trial):
            strata, cases, trials = POSSIBLE[arm, uptake], 1.0 * cases, 1.0 * trials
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


def run(trial: pd.DataFrame, chains: int, draws: int, *, low_rank: bool) -> Result:
    started = time.perf_counter()
    compiled = nutpie.compile_pymc_model(build_model(trial))
    before, compiling = time.process_time(), time.perf_counter() - started
    trace = nutpie.sample(
        compiled,
        chains=chains,
        cores=1,
        tune=draws,
        draws=draws,
        seed=1,
        save_warmup=False,
        progress_bar=False,
        adaptation="low_rank" if low_rank else "diag",
    )
    seconds, divergences = time.process_time() - before, int(trace.sample_stats["diverging"].sum())
    return Result(reported(trace.posterior, trial), seconds, compiling, divergences)
