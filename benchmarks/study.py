"""What the studies share: many fits side by side, kept in a file so that a study can be resumed."""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.stats import binom

import cedcli

Case = dict[str, Any]
DATA = Path(__file__).parents[2] / "shared" / "data"
SHORT = {"mcmc.chains": 8, "mcmc.warmup": 80, "mcmc.draws": 80}


def options(description: str | None, repeats: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--repeats", type=int, default=repeats, help="of each setting")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--results", type=Path, default=Path("results/studies"))
    return parser


def fit(config: Case, frame: pd.DataFrame, overrides: Case) -> tuple[cedcli.Run, float]:
    """The run, and its seconds."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", cedcli.UntrustedRunWarning)
        started = time.perf_counter()
        run = cedcli.fit(config, frame, overrides=overrides, output=folder, workers=1, quiet=True)
        return run, time.perf_counter() - started


def row_of(table: pd.DataFrame, **key: str) -> pd.Series:
    return table[(table[list(key)] == pd.Series(key)).all(axis=1)].iloc[0]


def run_all(
    analyse: Callable[[Case], Case], cases: list[Case], path: Path, workers: int
) -> pd.DataFrame:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    done = dict(map(json.loads, path.read_text().splitlines()))
    waiting = [case for case in cases if str(case) not in done]
    with ProcessPoolExecutor(workers) as pool, path.open("a") as file:
        for case, result in zip(waiting, pool.map(analyse, waiting), strict=True):
            done[str(case)] = result
            print(json.dumps([str(case), result]), file=file, flush=True)
    return pd.DataFrame([case | done[str(case)] for case in cases])


def coverage(covered: pd.Series) -> str:
    """With the chance of so few, if the intervals cover 95% of the time."""
    hits, count = int(covered.sum()), len(covered)
    return f"{hits}/{count} = {hits / count:.1%} (p = {binom.cdf(hits, count, 0.95):.2f})"
