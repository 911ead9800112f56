from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cedcli import InputError
from cedcli.config.load import load_settings
from cedcli.designs.encouragement.trial import read_trial
from tests.helpers import config_for, simulate

FRAME = simulate("gaussian", people=60, gaps=True).assign(
    town=np.resize(["Genève", "Zürich", "Genève", "None"], 60)
)
CONFIG = config_for("gaussian", covariates=("age", "male", "town"))
CLEAN = FRAME.to_csv(index=False)


def read(content=None, frame=None, **overrides):
    if content is not None:
        Path("trial.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    overrides = {f"data.{key}": value for key, value in ({"path": "trial.csv"} | overrides).items()}
    return read_trial(load_settings(CONFIG, overrides), frame)


def relabelled(column, zero, one):
    return FRAME.assign(**{column: FRAME[column].map({0: zero, 1: one})}).to_csv(index=False)


SAME = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "decomposed accent": CLEAN[:200] + CLEAN[200:].replace("Genève", "Gene\u0300ve"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "title and blank rows": "Trial export, 2020\n\n" + CLEAN + ",,,\n\n",
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "capital header": CLEAN[: CLEAN.index("\n")].upper() + CLEAN[CLEAN.index("\n") :],
    "row names": FRAME.to_csv(quoting=1, na_rep="NA"),
    "stata's missing": FRAME.to_csv(index=False, na_rep="."),
    "arm words": relabelled("z", "Control", "TREATMENT"),
    "yes and no": relabelled("d", "no", "Yes"),
    "booleans": relabelled("male", False, True),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_saved_another_way_reads_the_same(name):
    trial, expected = read(SAME[name]), read(frame=FRAME)
    assert trial.fingerprint() == expected.fingerprint()
    assert list(trial.design_columns) == ["age", "male", "town=None", "town=Zürich"]
    np.testing.assert_array_equal(trial.outcome.values, FRAME["y"])


def test_a_mapping_is_applied_as_written_and_reported():
    coding = {"column": "z", "treated": "loan", "control": "none"}
    trial = read(relabelled("z", "none", "Loan"), assignment=coding)
    np.testing.assert_array_equal(trial.arm, FRAME["z"])
    assert trial.coding["z"] == "Loan = 1; none = 0"
    trial = read(relabelled("d", 3, 4), uptake={"column": "d", "at_least": 4})
    np.testing.assert_array_equal(trial.uptake, FRAME["d"])


def test_cluster_ids_are_text():
    ids = FRAME["site"].astype(str).replace({"0": "NA", "2": "None", "3": "01"})
    assert len(read(FRAME.assign(site=ids).to_csv(index=False)).cluster.names) == 12


def test_missing_covariates_keep_everyone():
    frame = FRAME.assign(age=FRAME["age"].mask(FRAME.index < 5), town=[None, *FRAME["town"][1:]])
    trial = read(frame=frame)
    columns = trial.design_columns
    np.testing.assert_allclose(columns["age"][:5], FRAME["age"][5:].mean())
    assert (columns["age (missing)"].sum(), columns["town=(missing)"].sum()) == (5, 1)
    assert sum(trial.counts()["missing_covariates"]["age"]) == 5


def test_numbers_can_be_declared_categories():
    trial = read(frame=FRAME.assign(age=FRAME.index % 3), categorical="age")
    assert {"age=1", "age=2"} <= set(trial.design_columns)


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("", "is empty"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN + "1,1,1\n", "row 62: the header has 8 values, and this row 3"),
        (CLEAN.replace("Zürich", "Zürich, ZH"), "row 3: .* this row 9"),
        (CLEAN.replace("male", "age", 1), "2 columns named 'age'"),
        (CLEAN.replace("Zürich", '"Zürich', 1), "row 3.*quote"),
        (FRAME.assign(age=[f"1,{n:03}" for n in range(60)]).to_csv(), "decimals or thousands"),
        (FRAME.assign(age=[f"${n % 5}" for n in range(60)]).to_csv(), "plain number"),
        (b"\x81\x8d\x00\xd8\x90" * 9, "not text"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_damaged_or_ambiguous_file_is_refused(content, pattern):
    with pytest.raises(InputError, match=pattern):
        read(content)


@given(
    st.lists(
        st.floats(-1e90, 1e90).filter(lambda x: x == 0 or abs(x) > 1e-90), min_size=58, max_size=58
    )
)
def test_numbers_survive_a_file_exactly(values):
    frame = FRAME.assign(y=[0.5, 1.5, *values])
    np.testing.assert_array_equal(read(frame.to_csv()).outcome.values, frame["y"])


CELLS = st.sampled_from(["", "NA", "0", "1", "2", "-1", "1e400", "yes", "1,5", " ", '"', "é"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 59), st.sampled_from(list(FRAME)), CELLS), max_size=3))
def test_any_typo_ends_in_a_whole_trial_or_a_message(typos):
    frame = FRAME.astype(object)
    for row, column, text in typos:
        frame.loc[row, column] = text
    try:
        trial = read(pd.DataFrame(frame).to_csv(index=False))
    except InputError as error:
        assert "trial.csv" in str(error)
    else:
        assert len(trial.arm) == len(FRAME)
        assert np.isfinite(list(trial.design_columns.values())).all()
