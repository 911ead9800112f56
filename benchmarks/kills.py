"""Stop fits at random moments, finish them, and compare every number with an undisturbed fit's.

    python benchmarks/kills.py

Each run is stopped one to three times, by SIGTERM or SIGKILL, as a whole fit or as a shard, with
one to three workers. Checkpoints are written after every round, so that some kills land in a write.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
from study import options

CONFIGS = Path(__file__).parents[1] / "configs"
CASES = {  # the first two run until they converge
    "hmc": ("bednets_simulated", "mcmc.chains=40", "estimands.population=[super, finite]"),
    "sequential": ("therapy_simulated", "mcmc.chains=6", "mcmc.target_ess=400"),
    "gibbs": ("bednets_paper", "mcmc.chains=4", "mcmc.warmup=20", "mcmc.draws=60"),
}
EAGER = "import cedcli.cli.main as cli; import cedcli.jobs.crew as c; c.SAVE_EVERY = 0; cli.app()"


def start(case: str, folder: Path, *arguments: str, eager: bool = True) -> subprocess.Popen:
    config, *settings = CASES[case]
    command = [sys.executable, *(("-c", EAGER) if eager else ("-m", "cedcli")), "fit", *arguments]
    command += [CONFIGS / f"{config}.yaml", f"--output={folder}", "--quiet"]
    return subprocess.Popen(
        command + [f"--set={each}" for each in settings],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def numbers(folder: Path) -> list[bytes]:
    with h5py.File(folder / "draws.nc") as file:
        variables = [each for group in file.values() for each in group.values()]
        draws = [each[()].tobytes() for each in variables if each.dtype != object]
    return draws + [path.read_bytes() for path in sorted(folder.glob("*.csv"))]


def disturb(case: str, folder: Path, seconds: float, chance: random.Random) -> Counter[str]:
    tally, stops = Counter[str](), chance.randint(1, 3)
    for last in [False] * stops + [True]:
        arguments = [f"--workers={chance.randint(1, 3)}"]
        if not last and chance.random() < 0.4:
            arguments.append(f"--shard={chance.randint(1, 2)}/{chance.randint(2, 3)}")
        process = start(case, folder, *arguments)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(None if last else chance.uniform(0.5, 1 + seconds / stops))
        if process.poll() is None:
            number = chance.choice([signal.SIGTERM, signal.SIGKILL])
            chance.choice([os.kill, os.killpg])(process.pid, number)
            tally[number.name] += 1
        errors = process.communicate()[1]
        if "Traceback" in errors or "damaged" in errors or process.returncode in (1, 2):
            tally["faults"] += 1
            print(errors, file=sys.stderr)
    return tally


if __name__ == "__main__":
    asked = options(__doc__, repeats=17).parse_args()
    for case in CASES:
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(asked.workers) as pool:
            whole, started = Path(scratch, "whole"), time.perf_counter()
            start(case, whole, "--workers=1", eager=False).communicate()
            seconds, expected = time.perf_counter() - started, numbers(whole)
            folders = [Path(scratch, f"{case}-{at}") for at in range(asked.repeats)]
            runs = [
                pool.submit(disturb, case, at, seconds, random.Random(at.name)) for at in folders
            ]
            tally = sum((run.result() for run in runs), Counter[str]())
            same = sum(numbers(folder) == expected for folder in folders)
            print(f"{case}: {same} of {len(folders)} identical; {dict(tally)}", flush=True)
