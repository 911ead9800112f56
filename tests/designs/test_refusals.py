"""Data that do not fit the design stop before any sampling, with the cause and the place."""

import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from cedcli.cli.main import app
from tests.helpers import SHARED, config_for, needs_shared, simulate, write_trial


def with_value(column, value, row=5):
    """Changes what a spreadsheet calls row 7."""

    def change(frame):
        frame = frame.astype({column: object})
        frame.loc[row, column] = value(frame.loc[row]) if callable(value) else value
        return frame

    return change


def unchanged(frame):
    return frame


CASES = {
    "missing file": (unchanged, ["data.path=nowhere.csv"], "nowhere.csv"),
    "missing column": (
        lambda f: f.rename(columns={"age": "ages"}),
        [],
        "line 7: data.covariates.*'age'.*'ages'",
    ),
    "mistyped key": (unchanged, ["mcmc.sede=1"], "mcmc.sede.*Did you mean 'seed'"),
    "three uptake values": (
        with_value("d", 2),
        [],
        r"'d' \(data.uptake\).*'2' in row 7\b.*at_least",
    ),
    "arms 1/2": (lambda f: f.assign(z=f.z + 1), [], "'z'.*{column: z, treated: 2, control: 1}"),
    "arm varies in a cluster": (with_value("z", lambda row: 1 - row.z), [], r"varies.*row 7\b"),
    "no such stratum": (
        unchanged,
        ["assumptions.strata=[never_taker, complier]"],
        r"'d'.*rows \d+.*no declared stratum.*always_taker",
    ),
    "one arm": (lambda f: f[f.z == 1], [], "'z'.*two arms"),
    "one cluster": (
        lambda f: f[(f.z == 1) | (f.site == 0)],
        [],
        "'site'.*control arm has only one",
    ),
    "cases above trials": (with_value("y", 9), [], r"'y'.*row 7\b.*trials in column 'n'"),
    "nobody takes up": (lambda f: f.assign(d=0), [], "'d'.*no sign of any complier"),
    "uptake reversed": (lambda f: f.assign(d=1 - f.d), [], "no sign of any complier"),
    "uptake unrelated": (
        lambda f: f.assign(d=(f.groupby("z").cumcount() < 50 + f.z).astype(int)),
        [],
        "no sign of any complier.*within one standard error",
    ),
    "missing arm": (with_value("z", None), [], r"'z'.*missing in row 7\b"),
    "missing cluster": (with_value("site", None), [], r"'site'.*missing in row 7\b"),
    "missing trials": (with_value("n", None), [], r"'n'.*missing in row 7\b"),
    "no trials": (with_value("n", 0), [], r"'n'.*row 7\b"),
    "half a case": (with_value("y", 0.5), [], r"'y'.*row 7\b.*whole number"),
    "blank arm": (lambda f: f.assign(d=f.d.where(f.z == 1)), [], "whole control arm.*strata"),
    "no outcomes in an arm": (lambda f: f.assign(y=f.y.where(f.z == 1)), [], "whole control arm"),
    "constant outcome": (lambda f: f.assign(y=0), [], "'y'.*same for everyone"),
    "stray word": (with_value("age", "forty"), [], r"'age'.*'forty' in row 7\b"),
    "infinite": (with_value("age", np.inf), [], r"'age'.*'inf' in row 7\b"),
    "constant covariate": (lambda f: f.assign(age=3), [], "'age'.*same value"),
    "covariate copies the arm": (lambda f: f.assign(age=5 * f.z), [], "'age' is the assignment"),
    "column in two roles": (unchanged, ["data.covariates=[d]"], "'d' is already data.uptake"),
    "family without trials": (unchanged, ["data.trials=null"], "data.trials"),
    "trials without family": (unchanged, ["model.family=poisson"], "data.trials has no effect"),
    "too many trials": (with_value("n", 20_000), ["model.family=null"], r"'n'.*row 7\b.*flexible"),
    "missing block": (lambda f: f.assign(b=f.male.where(f.index != 5)), ["data.block=b"], "row 7"),
    "one block": (lambda f: f.assign(b=1), ["data.block=b"], "'b'.*same value"),
    "cluster in two blocks": (lambda f: f.assign(b=f.male), ["data.block=b"], "one block.*rows"),
    "block with one arm": (
        lambda f: f.assign(b=f.site == 3),
        ["data.block=b"],
        r"'b'.*1 of the 2 blocks hold only one arm \(True\).*rows",
    ),
    "clusters of one size": (unchanged, ["model.cluster_size=true"], "every cluster has 20"),
    "size without clusters": (
        unchanged,
        ["model.cluster_size=true", "data.cluster=null"],
        "model.cluster_size has no effect",
    ),
    "no shape to trust": (
        unchanged,
        ["model.family=flexible", "model.trust_shape=true"],
        "model.trust_shape has no effect",
    ),
    "prior of another family": (
        unchanged,
        ["priors.outcome.precision=gamma(2, 1)"],
        "precision has no effect unless model.family is beta_binomial",
    ),
    "whole clusters take up": (
        lambda f: f.assign(
            d=f.z * (f.site > 4), site=f.site.astype(str) + (f.index % 3).astype(str)
        ),
        [],
        "'d'.*constant within every cluster.*one row for each cluster",
    ),
    "target out of reach": (unchanged, ["mcmc.target_ess=1e9"], "mcmc.target_ess.*out of reach"),
    "too many draws": (unchanged, ["mcmc.draws=1000000"], "mcmc.draws.*at most"),
}


def refusal(config, *assignments):
    options = [part for each in assignments for part in ("--set", each)]
    result = CliRunner().invoke(app, ["fit", str(config), *options])
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    assert not Path("results").exists()
    return result.stderr


@pytest.mark.parametrize("name", CASES)
def test_refused(name, tmp_path):
    change, assignments, pattern = CASES[name]
    config = write_trial(tmp_path, change(simulate("binomial")), config_for("binomial"))
    message = refusal(config, *assignments)
    assert re.search(pattern, message, re.DOTALL), message


@needs_shared
def test_a_real_trial_randomized_within_villages_is_refused(tmp_path):
    config = write_trial(tmp_path, simulate(), config_for("gaussian", covariates=()))
    message = refusal(config, f"data.path={SHARED}/data/rsby_india.csv", "data.cluster=cluster")
    assert re.search(r"'z'.*varies within \d+ of the 418 clusters.*rows \d+.*data.block", message)
