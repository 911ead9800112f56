"""Race the whole of `ced fit` against the sampling alone of nutpie and CmdStan.

    CMDSTAN=DIR python benchmarks/race.py [PEOPLE[:CLUSTERS] ...]

All fit one model with the same priors. The score is the smallest bulk ESS for each CPU second.
The peers' long runs are kept under --results, so that a race can be resumed.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bednets
import numpy as np
import pandas as pd
import yaml
from arviz_stats.base import array_stats
from measure import command
from peers import in_pymc, in_stan
from peers.common import Result
from threadpoolctl import threadpool_limits

import cedcli

SIZES = ("500:40", "10000:200", "100000:1000")
SEEDS = (1, 2, 3)
PEERS = {
    "nutpie, low rank": partial(in_pymc.run, low_rank=True),
    "nutpie, diagonal": partial(in_pymc.run, low_rank=False),
    "CmdStan": in_stan.run,
}
AXES = {"chain_axis": 0, "draw_axis": 1}


def run_ced(trial: pd.DataFrame, seed: int) -> tuple[dict[str, float], np.ndarray]:
    """Its ESS is the smallest of all that it reports, effects included."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "race.yaml")
        config.write_text(yaml.safe_dump(bednets.RACE))
        trial.to_csv(Path(folder, "trial.csv"), index=False)
        cost = command("fit", config, "--set", f"mcmc.seed={seed}", "--output", config.parent / "r")
        run = cedcli.load_run(config.parent / "r")
        verdict, draws = run.record["verdict"], run.draws("parameters")
    row = {"CPU s": cost.cpu, "ESS": verdict["min_ess_bulk"], "first answer s": cost.wall}
    return row | {"diverged": verdict["divergences"]}, draws


def kept(path: Path, run: Callable[[], Result]) -> Result:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **run()._asdict())
    return Result(**{name: each[()] for name, each in np.load(path).items()})


def peer_result(name: str, trial: pd.DataFrame, folder: Path) -> Result:
    chains, draws = 4, 1000
    if len(trial) > 30_000:  # where that would take hours
        chains, draws = 1, 500 if name == "CmdStan" else 1000
    path = folder / f"{len(trial)}-{trial['village'].nunique()}-{name.split()[-1]}.npz"
    return kept(path, partial(PEERS[name], trial, chains, draws))


def peer_row(result: Result, ours: np.ndarray) -> dict[str, float]:
    """With how far its means are from ced's, at most, in Monte Carlo errors."""
    draws = result.draws
    error = np.hypot(array_stats.mcse(draws, **AXES), array_stats.mcse(ours, **AXES))
    return {
        "CPU s": result.seconds,
        "ESS": array_stats.ess(draws, **AXES).min(),
        # As if its chains had shared two cores, as ced's do.
        "first answer s": result.compiling + result.seconds / min(len(draws), 2),
        "diverged": result.divergences,
        "largest gap": np.max(abs(draws.mean(axis=(0, 1)) - ours.mean(axis=(0, 1))) / error),
    }


def race(size: str, peers: list[str], folder: Path) -> None:
    people, clusters = map(int, size.split(":"))
    trial = bednets.simulate(people, clusters, seed=people)
    results = {name: peer_result(name, trial, folder) for name in peers}
    ours = [run_ced(trial, seed) for seed in SEEDS]
    rows = {f"ced, seed {seed}": row for seed, (row, _) in zip(SEEDS, ours, strict=True)}
    rows |= {name: peer_row(result, ours[0][1]) for name, result in results.items()}
    table = pd.DataFrame(rows).T.assign(score=lambda each: each["ESS"] / each["CPU s"])
    lead = table["score"][: len(SEEDS)].median() / table["score"][len(SEEDS) :].max()
    print(f"\n{people:,} simulated people in {clusters:,} clusters: ced leads by {lead:.1f}x")
    print(table.round(2).to_string(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--results", type=Path, default=Path("results/race"))
    given = parser.parse_args()
    with threadpool_limits(1):
        for each in given.sizes:
            race(each, given.peers, given.results)
