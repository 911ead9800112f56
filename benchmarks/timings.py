"""Time whole fits with default settings, through the command and through Python.

    python benchmarks/timings.py [PEOPLE ...] [CASE ...]

The trials are simulated, with 4 covariates and 25 people a cluster; the case `sequential` has two
stages and no clusters. Memory is the peak of the command's largest process, or of this one if that
is higher. Python's time leaves out imports, and takes a DataFrame.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bednets
import numpy as np
import pandas as pd
import staged
import yaml
from arviz_stats.base import array_stats  # noqa: F401  (so that no case pays for the import)

import cedcli

CASES = {
    "bernoulli": ("any_malaria", "bernoulli", "super"),
    "bernoulli, finite": ("any_malaria", "bernoulli", "finite"),
    "flexible": ("spending", "flexible", "super"),
    "flexible, finite": ("spending", "flexible", "finite"),
    "beta_binomial": ("malaria_cases", "beta_binomial", "super"),
    "binomial": ("malaria_cases", "binomial", "super"),
    "binomial, finite": ("malaria_cases", "binomial", "finite"),
    "poisson": ("clinic_visits", "poisson", "super"),
    "gaussian": ("haemoglobin", "gaussian", "super"),
}


def simulate(people: int) -> pd.DataFrame:
    trial = bednets.simulate(people, people // 25, seed=people + 1)
    generator = np.random.default_rng(people)
    risk = 0.03 * trial["km_to_clinic"] - 0.5 * trial["bought_nets"]
    return trial.assign(
        any_malaria=(trial["malaria_cases"] > 0).astype(int),
        clinic_visits=generator.poisson(np.exp(0.5 + risk)),
        haemoglobin=generator.normal(12 - risk, 1).round(1),
        spending=(generator.lognormal(2 + risk, 1) - 3).clip(0).round(2),
    )


def command(*arguments: str) -> tuple[float, float, int]:
    """Seconds, peak megabytes and exit status."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "cedcli", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)


def make_case(people: int, name: str) -> tuple[pd.DataFrame, dict]:
    if name == "sequential":
        return staged.simulate(staged.Scenario(), people, people), staged.config(staged.Scenario())
    outcome, family, population = CASES[name]
    data = {**bednets.ROLES, "outcome": outcome}
    return simulate(people), {
        "data": data | {"trials": "household_size" if "binomial" in family else None},
        "model": {"family": family},
        "assumptions": {"homogeneity": ["4b", "5b"]},
        "estimands": {"population": population},
    }


def time_case(folder: Path, trial: pd.DataFrame, config: dict) -> str:
    trial.to_csv(folder / "trial.csv", index=False)
    config["data"]["path"], config["output"] = "trial.csv", str(folder / "run")
    (folder / "trial.yaml").write_text(yaml.safe_dump(config))
    seconds, megabytes, status = command(
        "fit", str(folder / "trial.yaml"), "--overwrite", "--quiet"
    )
    summarize = command("summarize", config["output"])[0]
    started = time.perf_counter()
    cedcli.fit(config, trial, overwrite=True, quiet=True)
    python = time.perf_counter() - started
    return f"{seconds:9.1f} {python:9.1f} {summarize:9.1f} {megabytes:7.0f} {status:5}"


if __name__ == "__main__":
    print(f"{'':27}  ced fit    Python summarize      MB  exit")
    with tempfile.TemporaryDirectory() as scratch:
        for people in [int(each) for each in sys.argv[1:] if each.isdigit()] or (500, 5_000):
            for name in [each for each in sys.argv[1:] if not each.isdigit()] or CASES:
                figures = time_case(Path(scratch), *make_case(people, name))
                print(f"{people:8,} {name:18}{figures}", flush=True)
