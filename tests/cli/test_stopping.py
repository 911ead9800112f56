"""Real signals, real locks and writes that really fail."""

import os
import resource
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import cedcli
from tests.helpers import CED, ced, config_for, results, simulate, write_trial

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
FOLDER = Path("results/trial")


def trial(**mcmc):
    config = config_for(covariates=[]) | {"assumptions": {"exclusion": ["never_taker"]}}
    return write_trial(Path(), simulate(people=120), config | {"mcmc": {"chains": 4, **mcmc}})


@contextmanager
def running(*arguments, until):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([*CED, "fit", *arguments], text=True, **options) as process:
        try:
            next(line for line in process.stderr if until in line)
            yield process
        finally:
            process.kill()


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_the_draws_survive_signals_and_kills():
    """Each is far longer than the test waits. The last fit asks for fewer draws, and so ends."""
    config, endless = trial(warmup=100, draws=100), ("--set=mcmc.draws=100000", "--workers=2")
    for number, stage in (("SIGTERM", "Warming"), ("SIGKILL", "Warming"), ("SIGUSR1", "Sampling")):
        with running(config, *endless, until=stage) as process:
            os.killpg(process.pid, getattr(signal, number))  # as a scheduler does, workers too
            output, errors = process.communicate()
        if number != "SIGKILL":
            assert (process.returncode, output) == (75, "")
            assert f"Stopped: by {number}." in errors and "Traceback" not in errors
    with pytest.raises(cedcli.InputError, match=r"100 of 100 warm-up|of 100,000 planned draws"):
        cedcli.load_run(config)
    cedcli.fit(config, workers=1, quiet=True)
    assert results(FOLDER) == results(cedcli.fit(config, output="whole", quiet=True).folder)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux")
def test_a_dead_worker_stops_the_fit_with_its_work_saved():
    with running(trial(warmup=20, draws=100_000), "--workers=2", until="Sampling") as process:
        threads = [path.read_text() for path in Path(f"/proc/{process.pid}").glob("task/*/comm")]
        assert sum("python" in name for name in threads) == 1  # so BLAS has started none
        os.kill(int(children(process)[0]), signal.SIGKILL)
        errors = process.communicate()[1]
    assert process.returncode == 75 and "a worker was killed by SIGKILL" in errors
    assert len(list(FOLDER.glob("checkpoints/*/task-*.npz"))) >= 2


def test_a_running_shard_keeps_out_its_twin_and_a_whole_fit_but_not_another_shard():
    config = trial(warmup=10, draws=10)
    with running(config, "--shard=1/2", "--set=mcmc.draws=100000", until="Sampling") as process:
        for part in ("1/2", "1/3", "1/1"):
            with pytest.raises(cedcli.InputError, match="Another ced is at work"):
                cedcli.fit_shard(config, shard=part, quiet=True)
        with pytest.raises(cedcli.InputError, match="Another ced is at work"):
            cedcli.fit(config, overwrite=True, quiet=True)
        cedcli.fit_shard(config, shard="2/2", quiet=True)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 75
    assert cedcli.fit(config, quiet=True).record["sampling"]["draws"] == 10


def test_files_that_cannot_grow_give_a_message_and_lose_nothing():
    config = trial(warmup=20, draws=100)
    for part in ("1/2", "2/2"):
        cedcli.fit_shard(config, shard=part, quiet=True)
    saved = {path: path.read_bytes() for path in FOLDER.rglob("*.npz")}
    result = ced(
        "fit", config, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2)
    )
    assert result.returncode == 75 and "Traceback" not in result.stderr
    assert f"cannot write to {FOLDER}: File too large" in result.stderr
    assert {path: path.read_bytes() for path in FOLDER.rglob("*.npz")} == saved
    assert sorted(path.name for path in FOLDER.iterdir()) == [".lock", "checkpoints"]
