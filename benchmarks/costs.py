"""What each family and option costs for one effective draw, against `binomial`.

    python benchmarks/costs.py [CASE ...] [--people N] [--exclusion]

Every outcome is simulated from its own family, on one bed-net trial with the default model. A cost
is the CPU time of a whole fit of fixed length, over the smallest bulk ESS of any row.
"""

import time

import bednets
import numpy as np
import pandas as pd
import study
from scipy.special import expit

BINOMIAL = {"data.outcome": "malaria_cases", "data.trials": "household_size"}
SLOPE = BINOMIAL | {"model.cluster_slopes": "schooling_years"}
SUBGROUPS = {"estimands.subgroups": ["owns_radio", {"head_age": [40]}]}
FINITE = {"estimands.population": "finite"}
SURVIVAL = {"data.event": "died"}


def family(name: str, **more: object) -> study.Case:
    return {"model.family": name, "data.outcome": name} | more


CASES = {
    "binomial": BINOMIAL,
    **{
        name: family(name)
        for name in ("bernoulli", "gaussian", "poisson", "negative_binomial", "gamma", "lognormal")
    },
    "ordinal": family("ordinal"),
    "flexible": family("flexible"),
    "beta_binomial": BINOMIAL | {"model.family": "beta_binomial"},
    "weibull": family("weibull", **SURVIVAL),
    "lognormal_survival": family("lognormal_survival", **{"data.event": "relapsed"}),
    "exposure": family("poisson", **{"data.outcome": "visits", "data.exposure": "household_size"}),
    "probit": BINOMIAL | {"model.link": "probit"},
    "cloglog": BINOMIAL | {"model.link": "cloglog"},
    "interaction": BINOMIAL | {"data.covariates": [*bednets.COVARIATES, "head_age:owns_radio"]},
    "cluster slopes": SLOPE,
    "inverse-Wishart": SLOPE
    | {
        f"priors.{part}.cluster_covariance": "inverse_wishart(2, 0.1)"
        for part in ("strata", "outcome")
    },
    "defiers": BINOMIAL | {"assumptions.monotonicity": False},
    "principal ignorability": BINOMIAL | {"assumptions.principal_ignorability": True},
    "latent ignorability": BINOMIAL
    | {"data.outcome": "reported", "assumptions.missing_outcome": "latent_ignorability"},
    "sequential ignorability": BINOMIAL | {"assumptions.homogeneity": "sequential_ignorability"},
    "subgroups": BINOMIAL | SUBGROUPS,
    "weights, ratios, profiles": BINOMIAL
    | {"estimands.weights": "household_size", "estimands.ratios": True, "estimands.profiles": True},
    "flexible, subgroups": family("flexible", **SUBGROUPS),
    "flexible, cluster slopes": family("flexible", **{"model.cluster_slopes": "schooling_years"}),
    "binomial, finite": BINOMIAL | FINITE,
    "negative_binomial, finite": family("negative_binomial", **FINITE),
    "gamma, finite": family("gamma", **FINITE),
    "weibull, finite": family("weibull", **SURVIVAL, **FINITE),
}


def simulate(people: int) -> pd.DataFrame:
    trial, generator = bednets.simulate(people, people // 20, people), np.random.default_rng(people)
    village = generator.normal(0, 0.3, people)[trial["village"]]
    risk = 0.03 * trial["km_to_clinic"] - 0.5 * trial["bought_nets"] + village
    weibull, lognormal = np.exp(risk) * generator.weibull(1.5, people), generator.lognormal(risk)
    leaves = generator.uniform(0, 4, people)
    return trial.assign(
        bernoulli=generator.binomial(1, expit(risk)),
        gaussian=generator.normal(risk),
        poisson=generator.poisson(2 * np.exp(risk)),
        visits=generator.poisson(trial["household_size"] * np.exp(risk) / 2),
        negative_binomial=generator.poisson(np.exp(risk) * generator.gamma(2, size=people)),
        gamma=generator.gamma(2, np.exp(risk)),
        lognormal=lognormal,
        ordinal=np.digitize(generator.logistic(risk), [-1.5, -0.5, 0.5, 1.5]),
        flexible=(lognormal - 0.4).clip(0),
        weibull=np.minimum(weibull, leaves),
        died=weibull <= leaves,
        lognormal_survival=np.minimum(lognormal, leaves),
        relapsed=lognormal <= leaves,
        reported=trial["malaria_cases"].mask(generator.random(people) < 0.15),
    )


def measure(case: study.Case) -> study.Case:
    config = {
        "data": bednets.ROLES | {"trials": None},
        "model": {"family": "binomial"},
        "assumptions": {"homogeneity": ["4b", "5b"], "exclusion": case["exclusion"]},
        "mcmc": {"draws": 400},
    }
    trial, started = simulate(case["people"]), time.process_time()
    verdict = study.fit(config, trial, CASES[case["name"]])[0].record["verdict"]
    figures = {key: verdict[key] for key in ("min_ess_bulk", "max_rhat", "divergences")}
    return {"seconds": time.process_time() - started} | figures


if __name__ == "__main__":
    parser = study.options(__doc__, repeats=1)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--people", type=int, default=800)
    parser.add_argument(
        "--exclusion", action="store_true", help="so that the strata are identified"
    )
    given = parser.parse_args()
    names = dict.fromkeys(["binomial", *(given.cases or CASES)])
    exclusion = ["never_taker", "always_taker"] * given.exclusion
    cases = [{"name": name, "people": given.people, "exclusion": exclusion} for name in names]
    table = study.run_all(measure, cases, given.results / "costs.jsonl", given.workers)
    cost = table["seconds"] / table["min_ess_bulk"]
    print(
        table.drop(columns="exclusion").assign(cost=cost / cost[0]).round(2).to_string(index=False)
    )
