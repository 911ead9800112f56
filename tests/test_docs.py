"""What the docs show must run, and what they list must be what exists."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import yaml

import cedcli
from cedcli.cli.main import app
from cedcli.config.reference import describe_config
from tests.helpers import ROOT, config_for, simulate, write_trial

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = re.compile(r"-?\d+\.\d+")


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


@pytest.mark.parametrize(
    "page", ["data.md", "models.md", "results.md", "sensitivity.md", "pstrata.md"]
)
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


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def run_script(script):
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    done = subprocess.run(["bash", "-ec", script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_shown(excerpts, output):
    """Another CPU gives other draws, so the numbers need only be near."""

    def words(line):
        return NUMBER.sub("#", line).replace("<", "").split()

    def numbers(line):
        return [float(each) for each in NUMBER.findall(line)][:3]

    for line in filter(None, "".join(excerpts).splitlines()):
        alike = [numbers(each) for each in output.splitlines() if words(each) == words(line)]
        assert pytest.approx(numbers(line), abs=0.03) in alike, line


@pytest.mark.long
def test_the_tutorial_prints_what_it_shows():
    page = ROOT / "docs/tutorial.md"
    assert_shown(blocks(page, "text"), run_script("".join(blocks(page, "sh"))))
    assert yaml.safe_load(Path("hk_masks.yaml").read_text()) == yaml.safe_load(
        blocks(page, "yaml")[0]
    )
    assert Path("results/hk_masks/report.html").exists() and Path("table.tex").stat().st_size


@pytest.mark.long
def test_the_readme_prints_what_it_shows():
    output = run_script(f"ced fit {shlex.quote(str(ROOT / 'configs/bednets_simulated.yaml'))}")
    assert_shown(blocks(ROOT / "README.md", "text"), output)


@pytest.mark.long
def test_the_planning_examples_run():
    page = ROOT / "docs/planning.md"
    Path("plan.yaml").write_text(blocks(page, "yaml")[0])
    script, program = (
        re.sub(r"(replicates[ =])\d+", r"\g<1>2", "".join(blocks(page, kind)))
        for kind in ("sh", "python")
    )
    run_script(script)
    exec(program, {})
    assert all(
        Path(each).exists() for each in ("power/power.svg", "ranks/ranks.svg", "results/plan")
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_the_options_shown_and_every_link_a_target(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`|exec |bin/)ced ([a-z][^`\n#]*)", text, re.MULTILINE):
        command, words = typer.main.get_command(app), line.split(" -- ")[0].split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in each.opts}
        assert {each for each in words if each.startswith("--")} <= known, line
    for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", text):
        target = page.parent / name if name else page
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles]
        assert anchor in ["", *anchors], (name, anchor)


def test_each_folder_imports_only_from_those_above_it():
    order = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert {*order} == {each.parent.name for each in (ROOT / "cedcli").glob("*/__init__.py")}
    for place, folder in enumerate(order[:-1]):
        for path in (ROOT / "cedcli" / folder).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_text()))
            names = [each.module for each in nodes if isinstance(each, ast.ImportFrom)]
            used = {name.split(".")[1] for name in names if name.startswith("cedcli.")}
            assert not used & {*order[place + 1 :], "api"}, path
