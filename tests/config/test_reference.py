"""The JSON Schema, and what comes of any config at all."""

import copy
import json
import re
import warnings
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from cedcli.cli.main import app
from cedcli.config.load import load_settings, overridden
from cedcli.config.reference import describe_config
from tests.helpers import ROOT, SHARED, config_for, simulate, write_trial

VALIDATOR = jsonschema.Draft202012Validator(json.loads(describe_config("json")))
CONFIGS = sorted([*ROOT.glob("configs/*.yaml"), *SHARED.glob("reference/*.yaml")])
KEYS = re.findall(r"^\| `([\w.]+)`", describe_config("markdown"), re.MULTILINE)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_an_editor_accepts_every_example(path):
    VALIDATOR.check_schema(VALIDATOR.schema)
    VALIDATOR.validate(yaml.safe_load(path.read_text()))


@pytest.mark.parametrize(
    ("key", "text", "valid"),
    [
        ("assumptions.homogeneity", "4B", True),
        ("assumptions.homogeneity", "{4b: NEE0}", True),
        ("assumptions.homogeneity", "6b", False),
        ("assumptions.exclusion", "never-taker", True),
        ("assumptions.exclusion", "[never]", False),
        ("assumptions.principal_ignorability", "true", True),
        ("mcmc.target_ess", "1e3", True),
        ("mcmc.chains", "1", False),
        ("mcmc.chians", "4", False),
        ("data.uptake", "{column: visits, at_least: 4}", True),
        ("data.uptake", "{column: visits, least: 4}", False),
        ("data.keep", "{arm: [1, no], age: {below: 65}}", True),
        ("data.missing", "-99", True),
        ("data.missing", "{age: [999]}", True),
        ("estimands.subgroups", "[male, age: [40]]", True),
        ("estimands.population", "finite", True),
        ("estimands.interval", "95", False),
    ],
)
def test_the_json_schema_agrees_with_ced(key, text, valid):
    config = overridden(config_for(), {key: yaml.safe_load(text)})
    assert VALIDATOR.is_valid(config) == valid
    if valid:
        load_settings(config)


@pytest.mark.parametrize("path", [r"raw\trial.csv", r'"raw\trial.csv"', r'"raw\\trial.csv"'])
def test_a_windows_path(path):
    Path("a.yaml").write_text(f"data:\n  path: {path}\n  assignment: z\n  uptake: d\n  outcome: y")
    assert load_settings("a.yaml").data_path == Path("raw/trial.csv")


WORDS = st.sampled_from(
    [
        *("z", "d", "y", "n", "age", "male", "site", "age:male", "", "0", "1", "-99", "0.5", "1e9"),
        *("true", "4b", "never_taker", "defier", "finite", "gaussian", "cluster", "normal(0, 1)"),
        *("column", "at_least", "below", "cuts", "levels", "slopes", "sequential", ",", "\0", None),
    ]
)
VALUES = st.recursive(
    WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_config_ends_in_a_result_or_a_message(changes):
    path = write_trial(Path(), simulate(people=80, gaps=True), config_for())
    config = overridden(yaml.safe_load(path.read_text()), copy.deepcopy(changes))
    path.write_text(yaml.safe_dump(config))
    with warnings.catch_warnings():
        result = CliRunner().invoke(app, ["check", str(path)], catch_exceptions=False)
    assert bool(result.stdout) if result.exit_code != 2 else "Error: " in result.stderr
    assert result.exit_code in (0, 2, 3)
