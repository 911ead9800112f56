import os
import pty
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import cedcli
from cedcli.cli.main import app
from cedcli.starting.examples import example_names
from tests.helpers import CED, ROOT, config_for, simulate

FRAME = simulate(people=120)
ROLES = "--assignment z --uptake d --outcome y --cluster site --covariates age,male"
WORDS = FRAME.assign(
    z=FRAME["z"].map({0: "none", 1: "loan"}),
    d=FRAME["d"] + 1,
    y=FRAME["y"].map({0: "well", 1: "ill"}),
)


def run(command):
    return CliRunner().invoke(app, shlex.split(command))


def fingerprint(config, frame=None):
    return cedcli.check(config, frame).record["data_hash"]


def test_a_config_reads_its_data_from_anywhere_and_assumes_nothing_unasked():
    Path("raw data").mkdir()
    FRAME.to_excel("raw data/trial.xlsx", startrow=2)
    assert run(f"init 'raw data/trial.xlsx' {ROLES} --output configs/a.yaml").exit_code == 0
    drafted, plain = cedcli.check("configs/a.yaml").record, cedcli.check(config_for(), FRAME).record
    plain["config"]["data"]["path"] = "../raw data/trial.xlsx"
    assert (drafted["config"], drafted["data_hash"]) == (plain["config"], plain["data_hash"])
    text = Path("configs/a.yaml").read_text()
    assert "# 4b:" in text and "# 5b:" in text and len(text.splitlines()) < 25


def test_codings_are_never_guessed_and_a_third_arm_is_left_out_in_sight():
    third = FRAME["site"] > 9
    WORDS.assign(z=WORDS["z"].mask(third, "gift"), d=WORDS["d"].mask(third, -9)).to_csv("trial.csv")
    command = f"init trial.csv {ROLES} --set data.missing=-9"
    for option, value in (
        ("--treated", "Loan"),
        ("--control", "none"),
        ("--took-up", 2),
        ("--counted", "ill"),
    ):
        result = run(command)
        assert result.exit_code == 2 and f"add {option} VALUE" in result.stderr
        assert not Path("trial.yaml").exists()
        command += f" {option} {value}"
    assert run(command).exit_code == 0
    assert "keep: {z: [Loan, none]}" in Path("trial.yaml").read_text()
    assert fingerprint("trial.yaml") == fingerprint(config_for(), FRAME.query("site <= 9"))


def test_on_a_terminal_it_asks_and_asks_again():
    Path("trial.csv").write_text("An export\n\n" + WORDS.to_csv(sep=";"))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"zz\nz\nd\ny\nsite\nage, male\nlona\nloan\n2\nill\n")
    result = subprocess.run(
        [*CED, "init", "trial.csv"], stdin=terminal, capture_output=True, text=True, timeout=120
    )
    for each in (keyboard, terminal):
        os.close(each)
    assert "has the columns site, z, d, y" in result.stderr
    assert "no column 'zz'" in result.stderr and "Did you mean 'loan'" in result.stderr
    assert fingerprint("trial.yaml") == fingerprint(config_for(), FRAME)


def test_stages():
    stages = " ".join(f"--assignment offered_{n} --uptake attended_{n}" for n in (1, 2))
    data = shlex.quote(str(ROOT / "sample_data/therapy_simulated.csv"))
    others = "--intermediates week_6 --outcome week_12 --covariates baseline"
    assert run(f"init {data} {stages} {others}").exit_code == 0
    expected = fingerprint(ROOT / "configs/therapy_simulated.yaml")
    assert fingerprint("therapy_simulated.yaml") == expected


@given(st.text("a1 :#{}[]'\"*&!|>%@`-?\\é\n", min_size=1, max_size=5).filter(str.strip))
def test_any_column_name_survives_the_config(name):
    FRAME.rename(columns={"y": name}).to_csv("trial.csv", index=False)
    command = [
        "init",
        "trial.csv",
        "--assignment=z",
        "--uptake=d",
        f"--outcome={name}",
        "--overwrite",
    ]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert cedcli.check("trial.yaml").record["config"]["data"]["outcome"]["column"] == name.strip()


@pytest.mark.parametrize("name", example_names())
def test_an_example_stands_on_its_own(name):
    assert run(f"init --example {name} --output try/{name}.yaml").exit_code == 0
    assert "sample_data" not in Path(f"try/{name}.yaml").read_text()
    assert fingerprint(f"try/{name}.yaml") == fingerprint(ROOT / f"configs/{name}.yaml")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("init", "bednets_simulated, hk_masks"),
        ("init --example masks", "Did you mean 'hk_masks'"),
        ("init --example hk_masks --outcome y", "either a data file"),
        ("init --example hk_masks", "hk_masks.csv exists"),
        ("init hk_masks.csv --uptake d", "add --assignment COLUMN --outcome COLUMN"),
        (f"init hk_masks.csv {ROLES},agee", "Did you mean 'age'"),
        (f"init hk_masks.csv {ROLES} --output hk_masks.csv --overwrite", "ending in .yaml"),
    ],
)
def test_a_refusal_writes_nothing(command, message):
    FRAME.to_csv("hk_masks.csv")
    result = run(command)
    assert result.exit_code == 2 and message in result.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "hk_masks.csv": FRAME.to_csv()
    }


def test_every_command_shows_an_example():
    names = [each.name or each.callback.__name__ for each in app.registered_commands]
    for name in ("", *names, "submit", "submit fit"):
        assert f"Example: ced {name}" in run(f"{name} --help").stdout


def test_help_and_completion_import_no_numerical_library():
    variables = {"_CED_COMPLETE": "complete_bash", "COMP_WORDS": "ced su", "COMP_CWORD": "1"}
    code = "import cedcli.cli.main as cli; cli.app(prog_name='ced')"
    for arguments, extra, expected in ((["--help"], {}, "init"), ([], variables, "summarize")):
        command = [CED[0], "-X", "importtime", "-c", code, *arguments]
        result = subprocess.run(command, env=os.environ | extra, capture_output=True, text=True)
        assert expected in result.stdout
        assert "typer" in result.stderr and "numpy" not in result.stderr
