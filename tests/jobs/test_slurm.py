"""On a real Slurm: the throwaway one that `../shared/bin/local-slurm up` starts, and no other."""

import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import cedcli
from tests.helpers import ced, config_for, results, simulate, write_trial

SETTINGS = Path(os.environ.get("SLURM_CONF", "absent"))
pytestmark = [
    pytest.mark.skipif(
        not SETTINGS.with_name(".local-slurm").exists(), reason="no local Slurm is running"
    ),
    pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning"),
]
PLACE = Path("""Tom's "trial" 100%j $HOME #1""")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def submit(draws, *options):
    PLACE.mkdir()
    config = config_for(covariates=[]) | {"assumptions": {"exclusion": ["never_taker"]}}
    config["mcmc"] = {"chains": 4, "draws": draws}
    path = write_trial(PLACE, simulate(people=120), config)
    result = ced("submit", "fit", path.name, "--", *options, cwd=PLACE)
    assert result.returncode == 0, result.stderr
    return path, *re.findall(r"job (\d+)", result.stdout)


def log(name):
    path = PLACE / f"results/trial/slurm/fit-{name}.log"
    return path.read_text() if path.exists() else ""


def ended(*jobs):
    return not {*slurm("squeue", "--noheader", "--format=%F").split()} & {*jobs}


def test_an_array_is_warned_requeued_and_gathered():
    path, array, gather = submit(2000, "--comment", 'it\'s a "test" #2', "--time=10")
    assert 'Comment=it\'s a "test" #2' in slurm("scontrol", "show", "job", gather)
    wait_for(lambda: "Sampling" in log("array-2"))
    slurm("scancel", "--batch", "--signal=USR1", f"{array}_2")  # as near the time limit
    wait_for(lambda: ended(array, gather))
    assert re.search(r"Stopped: by SIGUSR1(.|\n)*saved work(.|\n)*2/2 is done", log("array-2"))
    assert log("array-1").count("on 1 of the 1 CPUs allotted") == 1
    assert "saved work of 2 of 2 groups" in log("gather") and "Sampling" not in log("gather")
    whole = cedcli.fit(path, output="whole", quiet=True)
    assert results(PLACE / "results/trial") == results(whole.folder)


def test_a_cancelled_array_saves_its_work_and_takes_its_gathering_job_with_it():
    _, array, gather = submit(100_000)
    wait_for(lambda: "Sampling" in log("array-1"))
    slurm("scancel", array)
    wait_for(lambda: ended(array, gather))
    assert "Stopped: by SIGTERM" in log("array-1") and not log("gather")
    assert list(PLACE.glob("results/trial/checkpoints/*/task-0.*"))
