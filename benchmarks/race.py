"""Race ced's sampler against nutpie, on one model with the same priors.

    python benchmarks/race.py [PEOPLE ...]

The score is the smallest bulk ESS over the parameters, clusters' own effects aside, for each CPU
second on one thread. A chain keeps 1,000 draws, or 400 from 4,000 Gibbs sweeps. ced's time includes
its search for modes and its warm-up; nutpie's includes its warm-up and leaves out compiling.
Neither computes effects.
"""

import sys
import time

import bednets
import numpy as np
import nutpie
import pandas as pd
import peer
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits

from cedcli.config.load import load_settings
from cedcli.designs.encouragement.model import build_mixture
from cedcli.designs.encouragement.trial import read_trial
from cedcli.model.posterior import Posterior
from cedcli.model.shape import ShapeCheck
from cedcli.runs.job import Job
from cedcli.runs.plan import make_plan
from cedcli.runs.samplers import SAMPLERS
from cedcli.runs.schedule import sample_posterior

CLUSTERS = {500: 40, 10_000: 200, 100_000: 1_000}
DRAWS = {"hmc": 1000, "gibbs": 400, "nutpie": 1000}
CONFIG = {
    "data": bednets.ROLES,
    "model": {"family": "binomial", "slopes": "by_stratum", "cluster_effects": "shared"},
    "priors": {"outcome": {"intercept": "normal(0, 2)"}},
}


def run_ced(trial: pd.DataFrame, name: str) -> tuple[np.ndarray, float, int]:
    settings, sampler = load_settings(CONFIG, {"mcmc.draws": DRAWS[name]}), SAMPLERS[name]
    mixture = build_mixture(settings, read_trial(settings, trial))
    started = time.process_time()
    posterior = Posterior(mixture)
    plan = make_plan(
        settings.config.mcmc, posterior.chains, 2 * posterior.shared, 0, sampler.lengths
    )
    # In place of the effects, record the parameters on the scale that the peer uses.
    job = Job(
        posterior,
        lambda each, _: (each.values, each.values[:, :0]),
        ShapeCheck(posterior),
        plan,
        1,
        sampler,
    )
    batch = sample_posterior(job)
    seconds = time.process_time() - started
    return batch.quantities[..., : posterior.shared], seconds, batch.statistics["diverging"].sum()


def run_nutpie(compiled, low_rank: bool, chains: int) -> tuple[np.ndarray, float, int]:
    started = time.process_time()
    trace = nutpie.sample(
        compiled,
        chains=chains,
        cores=1,
        tune=1000,
        draws=DRAWS["nutpie"],
        seed=1,
        save_warmup=False,
        progress_bar=False,
        low_rank_modified_mass_matrix=low_rank,
    )
    seconds = time.process_time() - started
    return peer.shared_draws(trace.posterior), seconds, int(trace.sample_stats["diverging"].sum())


def report(name: str, draws: np.ndarray, seconds: float, divergences: int, ours: np.ndarray):
    """Print a row, with how far the means are from ced's in Monte Carlo errors, and score it."""
    axes = {"chain_axis": 0, "draw_axis": 1}
    ess = array_stats.ess(draws, **axes).min()
    error = np.hypot(array_stats.mcse(draws, **axes), array_stats.mcse(ours, **axes))
    gap = np.max(np.abs(draws.mean(axis=(0, 1)) - ours.mean(axis=(0, 1))) / error)
    figures = f"{seconds:8.1f} {ess:8.0f} {ess / seconds:9.2f} {divergences:9} {gap:8.1f}"
    print(f"{name:18}{figures}", flush=True)
    return ess / seconds


def race(people: int) -> None:
    clusters = CLUSTERS.get(people, max(people // 50, 20))
    trial = bednets.simulate(people, clusters, seed=people)
    print(f"\n{people:,} simulated people in {clusters:,} clusters")
    print(f"{'':18}   CPU s      ESS   ESS / s  diverged  max gap")
    result = run_ced(trial, "hmc")
    ours, scores = report("ced", *result, result[0]), []
    gibbs = (
        report("ced, gibbs", *run_ced(trial, "gibbs"), result[0]) if people <= 10_000 else np.nan
    )
    chains, metrics = 4, {"nutpie, diagonal": False, "nutpie, low rank": True}
    if people > 10_000:  # where all of that would take hours
        chains, metrics = 1, {"nutpie, low rank": True}
    compiled = nutpie.compile_pymc_model(peer.build_model(trial, bednets.COVARIATES))
    for name, low_rank in metrics.items():
        scores.append(report(name, *run_nutpie(compiled, low_rank, chains), result[0]))
    print(
        f"ced leads by {ours / max(scores):.1f}x; its Gibbs sampler has {gibbs / max(scores):.2f}x"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for size in map(int, sys.argv[1:] or CLUSTERS):
            race(size)
