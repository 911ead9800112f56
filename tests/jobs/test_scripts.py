"""The sbatch scripts, as far as they can be tested without Slurm."""

import os
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cedcli.cli.main import app
from cedcli.jobs import slurm
from tests.helpers import ROOT

MASKS = str(ROOT / "configs/hk_masks.yaml")
AWKWARD = ["a b", "it's", '"$(touch injected)"', "`touch injected`;#", "%j {x} \\n *"]


def submit(*arguments):
    return CliRunner().invoke(app, ["submit", "fit", MASKS, *arguments])


def test_a_dry_run_shows_both_scripts_and_writes_nothing():
    result = submit("--dry-run", "--set", "mcmc.chains=64", "--time=2:00:00", "--", "-c", "3")
    assert result.exit_code == 0 and not list(Path().iterdir())
    assert result.stdout.count("#SBATCH --time=2:00:00\n#SBATCH -c 3\n") == 2
    assert "#SBATCH --array=1-4" in result.stdout and "--cpus-per-task" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shards", "3"], "only 2 groups"),
        (["--", "--array=0-3"], "Size the array with --shards"),
        (["--", "gpu"], "not an sbatch option"),
        (["--", "--comment=a\nrm x"], "line break"),
        (["--set", "data.outcome=nothing"], "has no column 'nothing'"),
        ([], "Cannot run sbatch"),
    ],
)
def test_refusals(arguments, message, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = submit(*arguments)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("status", "warned", "restarts", "requeued"),
    [(75, True, 0, True), (75, False, 0, False), (0, True, 0, False), (75, True, 20, False)],
)
def test_a_script_keeps_its_arguments_as_text_and_requeues_only_when_it_should(
    status, warned, restarts, requeued, monkeypatch
):
    stand_in = f"trap 'exit {status}' USR1; kill -USR1 $PPID; while :; do sleep 0.01; done"
    programs = {"python": 'printf "%s\\n" "$@"; ' + (stand_in if warned else f"exit {status}")}
    for name, text in (programs | {"scontrol": 'echo "$@" >requeued'}).items():
        Path(name).write_text(f"#!/bin/bash\n{text}\n")
        Path(name).chmod(0o755)
    monkeypatch.setattr(slurm.sys, "executable", str(Path("python").absolute()))
    script, _ = slurm.Submission("a", Path("run"), ["fit", *AWKWARD], 2, 2, []).scripts.values()
    variables = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "2"}
    variables |= {"SLURM_RESTART_COUNT": str(restarts), "PATH": f".:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-c", script], env=variables, capture_output=True, text=True)
    assert result.stdout.splitlines()[4:] == [*AWKWARD, "--shard", "2/2"]
    assert result.returncode == status and not Path("injected").exists()
    assert [each.read_text() for each in Path().glob("requeued")] == ["requeue 7_2\n"] * requeued
