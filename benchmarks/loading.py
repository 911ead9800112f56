"""Seconds from a file to a checked, coded trial, in each format; and to `ced --help`.

    python benchmarks/loading.py [PEOPLE] [FORMAT ...]

The simulated trial has ten columns. Two are continuous, so nearly every value in them differs.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bednets
import numpy as np
import pandas as pd
import pyreadstat

from cedcli.config.load import load_settings
from cedcli.designs.choice import read_study

WRITERS = {
    "csv": lambda trial, path: trial.to_csv(path, index=False),
    "semicolons.csv": lambda trial, path: trial.to_csv(path, index=False, sep=";", decimal=","),
    "csv.gz": lambda trial, path: trial.to_csv(path, index=False),
    "dta": lambda trial, path: trial.to_stata(path, write_index=False),
    "sav": pyreadstat.write_sav,
    "xlsx": lambda trial, path: trial.to_excel(path, index=False),
}


def simulate(people: int) -> pd.DataFrame:
    generator = np.random.default_rng(people)
    trial = bednets.simulate(people, people // 200, seed=1).drop(columns="malaria_cases")
    spending, income = generator.lognormal(7, 1, people), generator.normal(size=people)
    return trial.assign(spending=spending.round(2), income=income.round(6))


def seconds(function, *arguments, **options) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - started)
    return sorted(times)[1]


if __name__ == "__main__":
    trial = simulate(next((int(each) for each in sys.argv[1:] if each.isdigit()), 1_000_000))
    data = bednets.ROLES | {"outcome": "spending", "trials": None}
    data["covariates"] = [*data["covariates"], "household_size", "income"]
    command = [Path(sys.executable).with_name("ced"), "--help"]
    print(f"{'ced --help':15}{seconds(subprocess.run, command, capture_output=True):6.2f}")
    print(f"{'DataFrame':15}{seconds(read_study, load_settings({'data': data}), trial):6.2f}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in [each for each in sys.argv[1:] if each in WRITERS] or [*WRITERS][:-1]:
            WRITERS[name](trial, path := f"{scratch}/trial.{name}")
            config = {"data": data | {"path": path}}
            print(f"{name:15}{seconds(read_study, load_settings(config), None):6.2f}", flush=True)
