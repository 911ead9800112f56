"""How the time and memory of `ced fit` grow with the trial. Linux only.

    python benchmarks/scale.py [PEOPLE ...] [KEY=VALUE ...]

The trials are simulated, with 200 people a cluster, 4 covariates and the default model for a skewed
outcome. Memory is that of the command and its workers together, with shared pages counted once.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bednets
import numpy as np
import yaml


def write_trial(folder: Path, people: int) -> Path:
    trial = bednets.simulate(people, people // 200, seed=people)
    generator = np.random.default_rng(people)
    risk = 0.03 * trial["km_to_clinic"] - 0.5 * trial["bought_nets"]
    trial["spending"] = (generator.lognormal(2 + risk, 1) - 3).clip(0).round(2)
    trial["region"] = generator.integers(0, 10, people)
    trial.to_csv(folder / "trial.csv", index=False)
    data = bednets.ROLES | {"path": "trial.csv", "outcome": "spending", "trials": None}
    (folder / "trial.yaml").write_text(yaml.safe_dump({"data": data, "output": "run"}))
    return folder / "trial.yaml"


def megabytes(process: int) -> float:
    with contextlib.suppress(OSError, IndexError):
        own = Path(f"/proc/{process}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return int(own) / 1024 + sum(megabytes(int(child)) for child in children)
    return 0


def measure(people: int, settings: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "cedcli", "fit", write_trial(Path(scratch), people)]
        command += [f"--set={each}" for each in settings]
        before, peak = sum(os.times()[2:4]), 0.0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, megabytes(process.pid))
                time.sleep(0.25)
        seconds = sum(os.times()[2:4]) - before
        sampling = json.loads(Path(scratch, "run", "run.json").read_text())["sampling"]
    iterations = sampling["warmup"] + sampling["draws"]
    return f"{people:10,} {seconds:8.0f} {iterations:11} {peak:7.0f} {process.returncode:5}"


if __name__ == "__main__":
    print("    people    CPU s  iterations      MB  exit")
    for size in [int(each) for each in sys.argv[1:] if each.isdigit()] or (100_000, 1_000_000):
        print(measure(size, [each for each in sys.argv[1:] if not each.isdigit()]), flush=True)
