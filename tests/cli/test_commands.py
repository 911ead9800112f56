import re
import shlex
from pathlib import Path

import pytest

from tests.helpers import ROOT, ced

MASKS = str(ROOT / "configs/hk_masks.yaml")


def test_the_readme_example_fits_and_summarizes(monkeypatch):
    monkeypatch.setenv("HOME", "/dev/null")  # not even root can write there
    command = re.search(r"bin/ced (fit \S+)", (ROOT / "README.md").read_text())[1]
    verb, config = shlex.split(command)
    fitted = ced(verb, str(ROOT / config))
    assert fitted.returncode == 0, fitted.stderr
    assert "through uptake" in fitted.stdout and "Sampling" not in fitted.stdout
    assert re.search(r"-\d\d \d\d:\d\d:\d\d Sampling: \d+% about \d+:\d\d left", fitted.stderr)
    assert "\x1b" not in fitted.stderr
    for run in ([], [str(ROOT / config)], [f"results/{Path(config).stem}"]):
        assert ced("summarize", *run).stdout == fitted.stdout


def test_check_prints_what_was_read_and_writes_nothing():
    result = ced("check", MASKS)
    assert (result.returncode, result.stderr) == (0, "")
    for phrase in ("161 people in 51 clusters", "Balance", "ICC", "Strength", "-0.058 to 0.210"):
        assert phrase in result.stdout
    assert not list(Path().iterdir())


def test_a_run_that_has_not_converged_is_written_and_exits_3():
    result = ced("fit", MASKS, "--set", "mcmc.draws=5", "--set", "mcmc.warmup=3", "--quiet")
    assert result.returncode == 3
    assert "Leave out mcmc.draws" in result.stderr
    assert "NOT TO BE TRUSTED" in result.stdout
    assert ced("summarize", "--format", "csv").returncode == 3


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "nothing.yaml"],
        ["check", "nothing.yaml"],
        ["summarize"],
        ["summarize", "."],
        ["fit", MASKS, "--set", "x"],
    ],
)
def test_bad_input_exits_2_without_a_traceback(arguments):
    result = ced(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")
