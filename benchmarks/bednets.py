"""A simulated bed-net trial and its true effects. Run as a script, it writes the sample data.

Villages are offered subsidized nets or not. A household's malaria risk depends on its covariates,
its village, whether it buys nets, and whether its village got the offer (neighbours' nets, and
information). Given the covariates it does not depend on the stratum, so 4b and 5b both hold.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

COVARIATES = ["schooling_years", "owns_radio", "head_age", "km_to_clinic"]
ROLES = {  # the data section of a config
    "cluster": "village",
    "assignment": "offered",
    "uptake": "bought_nets",
    "outcome": "malaria_cases",
    "trials": "household_size",
    "covariates": COVARIATES,
}
CENTRES, SCALES = np.array([6, 0.5, 42, 8]), np.array([3, 1, 11, 4])
STRATA = ("never_taker", "complier", "always_taker")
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


def true_effects(trial: pd.DataFrame) -> pd.DataFrame:
    """In the super-population, from the definitions: no homogeneity assumption is used."""
    steps, risk = _predictors(trial)
    first, second = ndtr(steps / np.hypot(1, VILLAGE_SD)).T
    chances = np.array([1 - first, first * (1 - second), first * second])
    shares = chances.mean(axis=1)
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)

    def mean(stratum: int, offer: int, nets: int) -> float:
        predictor = (risk + BY_OFFER * offer + BY_NETS * nets)[:, None] + VILLAGE_SD * nodes
        return np.average(expit(predictor) @ weights / weights.sum(), weights=chances[stratum])

    rows, principal = [], []
    for stratum, name in enumerate(STRATA):
        control, encouraged = (mean(stratum, arm, UPTAKE[stratum, arm]) for arm in (0, 1))
        principal.append(encouraged - control)
        values = shares[stratum], control, encouraged, principal[-1]
        estimands = "share", "mean(0)", "mean(1)", "PCE"
        rows += [(each, name, value) for each, value in zip(estimands, values, strict=True)]
    overall = shares @ principal
    rows.append(("ITT", "all", overall))
    for nets in (0, 1):
        net = mean(1, 1, nets) - mean(1, 0, nets)
        mediated = principal[1] - net
        rows += [
            (f"NEE{nets}", "complier", net),
            (f"iTME{1 - nets}", "complier", mediated),
            (f"NEE{nets}", "all", overall - shares[1] * mediated),
            (f"iTME{1 - nets}", "all", shares[1] * mediated),
        ]
    table = pd.DataFrame(rows, columns=["estimand", "stratum", "truth"])
    return table.assign(population="super")[["estimand", "stratum", "population", "truth"]]


if __name__ == "__main__":
    folder = Path(__file__).parents[1] / "sample_data"
    sample = simulate(households=600, villages=40, seed=1)
    sample.to_csv(folder / "bednets_simulated.csv", index=False)
    true_effects(sample).round(5).to_csv(folder / "bednets_simulated_truth.csv", index=False)
