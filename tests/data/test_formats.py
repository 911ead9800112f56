"""Workbooks, the statistical packages' files, and value labels."""

import gzip
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyreadstat
import pytest

from cedcli import InputError
from cedcli.data import formats, workbook
from tests.data.test_reading import CLEAN, FRAME, read

STATA_TYPES = {"age": "float32", "z": "int8", "site": "int16"}


def write_sheets(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if cell != cell else cell for cell in row])
    book.save(path)
    return book


def rows_of(frame):
    return [list(frame), *frame.to_numpy().tolist()]


WRITERS = {
    "csv.gz": lambda path: Path(path).write_bytes(gzip.compress(CLEAN.encode("utf-16"))),
    "XLSX": lambda path: write_sheets(
        path,
        Codebook=[["name", "meaning"], *([name, "a column"] for name in FRAME)],
        Data=[["Trial export"], [], *([None, *row] for row in rows_of(FRAME)), [None, " "]],
    ),
    "dta": lambda path: FRAME.astype(STATA_TYPES).to_stata(path, version=118),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    # Written by ReadStat from this simulated frame; no Python library writes the format.
    "sas7bdat": lambda path: Path(path).write_bytes(
        gzip.decompress(Path(__file__).with_name("simulated.sas7bdat.gz").read_bytes())
    ),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_the_same_trial_and_half_of_one_a_message(suffix):
    WRITERS[suffix](path := f"trial.{suffix}")
    trial = read(path=path)
    assert trial.fingerprint() == read(frame=FRAME).fingerprint()
    assert "town=Zürich" in trial.design_columns
    Path(path).write_bytes(Path(path).read_bytes()[: Path(path).stat().st_size // 2])
    with pytest.raises(InputError, match=path):
        read(path=path)


def test_a_workbook_names_its_rows_and_never_picks_between_two_sheets():
    odd = FRAME.astype(object).assign(age=["old", *FRAME["age"][1:]])
    write_sheets("trial.xlsx", Raw=[[], *rows_of(odd)], Clean=rows_of(FRAME))
    with pytest.raises(InputError, match="the sheets Raw, Clean each have all"):
        read(path="trial.xlsx")
    with pytest.raises(InputError, match="found 'old' in row 3"):
        read(path="trial.xlsx", sheet="raw")
    with pytest.raises(InputError, match="Did you mean 'Clean'"):
        read(path="trial.xlsx", sheet="Cleaned")
    with pytest.raises(InputError, match="not a workbook"):
        read(CLEAN, sheet="Clean")


def test_merged_cells_and_numbers_kept_as_text():
    frame = FRAME.sort_values("site")
    rows = rows_of(frame.astype({"age": str}))
    rows[7][0] = str(rows[7][0])
    book = write_sheets("trial.xlsx", Data=rows)
    book["Data"].merge_cells("A2:A6")
    book.save("trial.xlsx")
    assert read(path="trial.xlsx").fingerprint() == read(frame=frame).fingerprint()


def labelled(suffix, frame, labels, **overrides):
    if suffix == "dta":
        frame.to_stata("trial.dta", value_labels=labels, version=118)
    else:
        pyreadstat.write_sav(frame, "trial.sav", variable_value_labels=labels)
    return read(path=f"trial.{suffix}", **overrides)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
class TestValueLabels:
    @pytest.mark.parametrize(
        ("codes", "labels", "coding"),
        [
            ((2, 1), ("Control", "Treatment"), None),
            ((1, 0), ("Control", "Intervention"), None),
            ((0, 1), ("Placebo", "Vaccine"), None),
            ((1, 2), ("0", "1"), None),  # an R factor
            ((5, 3), ("none", "loan"), ("Loan", "none")),
            ((5, 3), ("none", "loan"), ("3", "5")),
        ],
    )
    def test_the_arms(self, suffix, codes, labels, coding):
        frame = FRAME.assign(z=np.array(codes)[FRAME["z"]])
        given = {"column": "z", "treated": coding[0], "control": coding[1]} if coding else "z"
        trial = labelled(
            suffix, frame, {"z": dict(zip(codes, labels, strict=True))}, assignment=given
        )
        np.testing.assert_array_equal(trial.arm, FRAME["z"])
        assert trial.coding["z"] in (
            f"{labels[1]} = 1; {labels[0]} = 0",
            "1/0" * (labels[1] == "1"),
        )

    def test_a_label_that_contradicts_its_number_is_refused(self, suffix):
        with pytest.raises(InputError, match="does not guess"):
            labelled(suffix, FRAME, {"z": {0: "Vaccine", 1: "Control"}})

    def test_a_labelled_covariate_is_a_category_and_a_partly_labelled_one_a_number(self, suffix):
        frame = FRAME.assign(town=FRAME.index % 3 + 1, age=FRAME.index % 5)
        labels = {"town": {1: "North", 2: "South", 3: "East"}, "age": {0: "Poor", 4: "Excellent"}}
        columns = labelled(suffix, frame, labels).design_columns
        assert list(columns) == ["age", "male", "town=North", "town=South"]

    def test_no_answer_is_not_used_as_a_number_unless_the_config_says(self, suffix):
        frame, labels = FRAME.assign(age=FRAME.index % 6), {"age": {5: "Don't know"}}
        with pytest.raises(InputError, match=r"rows 6, 12.*missing: \{age: \[5\]\}"):
            labelled(suffix, frame, labels)
        for codes, count in (([5], 10), (["don't know"], 10), ([], 0)):
            trial = labelled(suffix, frame, labels, missing={"age": codes})
            assert trial.covariates["age"].missing.sum() == count


def test_a_threshold_holds_for_single_precision():
    FRAME.assign(d=np.float32(0.7) * FRAME["d"].astype("float32")).to_stata("trial.dta")
    trial = read(path="trial.dta", uptake={"column": "d", "at_least": 0.7})
    np.testing.assert_array_equal(trial.uptake, FRAME["d"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    Path("trial.sav").touch()
    with pytest.raises(InputError, match=r"\.\[spss\]"):
        read(path="trial.sav")


def test_what_unpacks_past_the_limit_is_refused(monkeypatch):
    for module in (formats, workbook, sys.modules["cedcli.data.delimited"]):
        monkeypatch.setattr(module, "MOST_BYTES", 100_000)
    Path("trial.csv.gz").write_bytes(gzip.compress(b"0" * 5_000_000))
    with zipfile.ZipFile("trial.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b"0" * 5_000_000)
    for path in ("trial.csv.gz", "trial.xlsx"):
        with pytest.raises(InputError, match="unpacks to over"):
            read(path=path)


def test_a_stray_cell_far_out_in_a_workbook_is_refused_before_it_fills_the_memory():
    book = write_sheets("trial.xlsx", Data=rows_of(FRAME))
    book["Data"]["XFD100000"] = "stray"
    book.save("trial.xlsx")
    with pytest.raises(InputError, match="reaches XFD100000"):
        read(path="trial.xlsx")
