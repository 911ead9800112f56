"""A simulated bed-net trial for the benchmarks, made without any of ced's code.

Villages are offered subsidized nets or not. A household's malaria risk depends on its covariates,
its village, whether it buys nets, and whether its village got the offer (neighbours' nets, and
information). Given the covariates it does not depend on the stratum, so 4b and 5b both hold.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

COVARIATES = ["schooling_years", "owns_radio", "head_age", "km_to_clinic"]
ROLES = {  # the data section of a config
    "cluster": "village",
    "assignment": "offered",
    "uptake": "bought_nets",
    "outcome": "malaria_cases",
    "trials": "household_size",
    "covariates": COVARIATES,
}
RACE = {  # the config whose model and priors the peers are given
    "data": ROLES | {"path": "trial.csv"},
    "model": {"family": "binomial", "slopes": "by_stratum", "cluster_effects": "shared"},
    "priors": {"outcome": {"intercept": "normal(0, 2)"}},
    "mcmc": {"target_ess": 2000},
}
CENTRES, SCALES = np.array([6, 0.5, 42, 8]), np.array([3, 1, 11, 4])
UPTAKE = np.array([[0, 0], [0, 1], [1, 1]])  # by stratum and arm

STEP_INTERCEPTS = np.array([0.35, -0.45])
STEP_SLOPES = np.array([[0.3, 0.3, -0.1, -0.2], [0.25, 0.2, 0.1, -0.1]])
RISK_INTERCEPT, RISK_SLOPES = -0.5, np.array([-0.25, -0.2, 0.05, 0.2])
BY_NETS, BY_OFFER = -0.9, -0.35  # log odds ratios
VILLAGE_SD = 0.35  # in both steps, and in the risk


def _predictors(trial: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    scaled = (trial[COVARIATES].to_numpy() - CENTRES) / SCALES
    return STEP_INTERCEPTS + scaled @ STEP_SLOPES.T, RISK_INTERCEPT + scaled @ RISK_SLOPES


def simulate(households: int, villages: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng(seed)
    village = np.sort(np.arange(households) % villages)
    offered = generator.permutation(np.arange(villages) % 2)[village]
    trial = pd.DataFrame(
        {
            "village": village + 1,
            "offered": offered,
            "schooling_years": generator.binomial(18, 1 / 3, households),
            "owns_radio": generator.integers(0, 2, households),
            "head_age": 18 + generator.gamma(5, 4.8, households).astype(int),
            "km_to_clinic": generator.gamma(4, 2, villages).round(1)[village],
            "household_size": 1 + generator.poisson(3.5, households),
        }
    )
    steps, risk = _predictors(trial)
    effects = generator.normal(0, VILLAGE_SD, (villages, 3))[village]
    goes_on = steps + effects[:, :2] + generator.standard_normal(steps.shape) > 0
    bought = UPTAKE[goes_on.cumprod(axis=1).sum(axis=1), offered]
    chance = expit(risk + effects[:, 2] + BY_NETS * bought + BY_OFFER * offered)
    cases = generator.binomial(trial["household_size"], chance)
    return trial.assign(bought_nets=bought, malaria_cases=cases)
