"""What the docs show must run, and what they list must be what exists."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import cedcli
from cedcli.config.reference import describe_config
from tests.helpers import ROOT, config_for, simulate, write_trial


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_config_example_reads_the_simulated_trial():
    shutil.copy(ROOT / "sample_data/bednets_simulated.csv", "trial.csv")
    Path("trial.yaml").write_text(example("config.md", "yaml"))
    assert cedcli.check("trial.yaml").groups["people"].sum() == 600


def test_the_sequential_example_reads_the_simulated_trial():
    shutil.copy(ROOT / "sample_data/therapy_simulated.csv", "trial.csv")
    Path("trial.yaml").write_text(example("sequential.md", "yaml"))
    assert len(cedcli.check("trial.yaml").record["comparisons"]) == 4


@pytest.mark.parametrize("page", ["data.md", "models.md", "results.md", "sensitivity.md"])
def test_the_fragments_are_settings_that_ced_takes(page):
    frame = simulate().rename(columns={"male": "sex", "n": "survey_weight"}).eval("age = age + 10")
    for text in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        sections = yaml.safe_load(text).items()
        overrides = {f"{name}.{k}": v for name, own in sections for k, v in own.items()}
        found = cedcli.check(config_for(covariates=["age", "sex"]), frame, overrides=overrides)
        assert (
            found.record["config"]
            != cedcli.check(config_for(covariates=["age", "sex"]), frame).record["config"]
        )


def test_the_papers_config_reads_the_simulated_trial():
    config = cedcli.check(ROOT / "configs/bednets_paper.yaml").record["config"]
    assert (config["mcmc"]["sampler"], config["estimands"]["population"]) == ("gibbs", ["finite"])


def test_the_scripts_for_other_schedulers_shard_and_gather():
    config = config_for(clustered=False, covariates=[]) | {"mcmc": {"warmup": 5, "draws": 5}}
    write_trial(Path(), simulate(), config)
    *_, shard, gather = re.findall(
        r"```sh\n(.*?)```", (ROOT / "docs/hpc.md").read_text(), re.DOTALL
    )
    variables = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    variables |= {"SGE_O_WORKDIR": str(Path.cwd()), "SGE_TASK_ID": "2"}
    logs = [
        subprocess.run(["bash", "-c", script], env=variables, cwd="/", capture_output=True).stderr
        for script in (shard, gather)
    ]
    assert b"Shard 2/2 is done" in logs[0] and b"saved work of 1 of 2 groups" in logs[1]
    assert Path("results/trial/effects.csv").exists()


def test_the_table_of_keys_is_the_schemas():
    """To bring it up to date, paste in the output of: ced schema --format markdown"""
    assert f"\n\n{describe_config('markdown')}\n\n" in (ROOT / "docs/config.md").read_text()


def test_the_python_example_runs():
    shutil.copytree(ROOT / "sample_data", "sample_data")
    names = {}
    exec(example("results.md", "python"), names)
    assert names["run"].trusted
    assert names["same"].effects.equals(names["run"].effects)
