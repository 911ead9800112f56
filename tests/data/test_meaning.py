"""Numbers, codes for missing, the rows that are kept, and covariates that repeat something."""

import csv
import io
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cedcli
from cedcli import InputError
from cedcli.data import delimited
from cedcli.data.formats import open_table
from cedcli.data.table import Use, read_table
from tests.data.test_reading import CLEAN, CONFIG, FRAME, read


def column_of(values, separator=",", beside="1", decimal=None, role="data.outcome"):
    frame = pd.DataFrame({"x": values, "other": beside})
    frame.to_csv("table.csv", sep=separator, index=False)
    wanted = {"x": Use(role, ""), "other": Use("data.covariates", "")}
    return read_table(open_table(Path("table.csv"), wanted), wanted, decimal)["x"]


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,5", "1,234", "\N{MINUS SIGN}20"], {}, [1.5, 1.234, -20]),
        (["1,234.5", "2,000", "3"], {}, [1234.5, 2000, 3]),
        (["1.234,5", "2.000", "1 000"], {"separator": ";"}, [1234.5, 2000, 1000]),
        (["1,234,567", "2,500"], {}, [1234567, 2500]),
        (["1.234", "2"], {}, [1.234, 2]),
        (["1,234", "2"], {"separator": ";", "beside": "0,5"}, [1.234, 2]),
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1,234", "2"], {"decimal": ","}, [1.234, 2]),
        (["1.234", "2"], {"decimal": ","}, [1234, 2]),
        (["1,234", "2"], {"beside": "0.5"}, "decimal: ',' for decimals, or decimal: '.' for thou"),
        (["1,234", "0.5"], {}, "decimals or thousands"),
        (["1.234", "2"], {"separator": ";"}, "decimals or thousands"),
        (["1.234", "2"], {"separator": "\t", "beside": "0,5"}, "decimals or thousands"),
        (["1.5", "2,5", "3.5"], {}, "found '2,5' in row 3"),
        (["12,34,5", "1"], {}, "plain number"),
    ],
)
def test_decimal_marks_and_thousands(values, options, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            column_of(values, **options).numbers()
    else:
        np.testing.assert_allclose(column_of(values, **options).numbers(), expected)


def test_a_count_with_a_comma_can_only_be_thousands():
    assert column_of(["11,514", "74"]).whole_numbers().tolist() == [11514, 74]
    assert column_of(["11.514", "74"], ";").whole_numbers().tolist() == [11514, 74]
    with pytest.raises(InputError, match="decimals or thousands"):
        column_of(["2,000", "74"]).whole_numbers()


@pytest.mark.parametrize("mark", ".,")
def test_a_long_column_of_measurements_is_read_as_a_short_one_is(mark):
    numbers = np.arange(3000) / 8 + 0.0625
    text = [str(each).replace(".", mark) for each in numbers]
    column = column_of([*text, "NA", " 7 ", ""], ";")
    np.testing.assert_array_equal(column.numbers(), [*numbers, np.nan, 7, np.nan])
    assert column.cells.text is None
    assert np.isnan(column_of([*text, "n/a"], ";").numbers()[-1])
    with pytest.raises(InputError, match="found 'ten' in row 3002"):
        column_of([*text, "ten"], ";").numbers()
    ids = column_of([*text, f"1{mark}1", f"1{mark}10"], ";", role="data.cluster")
    assert len(ids.labels) == 3002


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([18, 40, 71, 999], "999"),
        ([0, 10, 500, 2000, 80_000, -99, -98], "-99, -98"),
        ([1, 2, 3, 4, 5, 9], "9"),
        ([18, 40, 71, 99], None),
        ([*range(10)], None),
        ([-1, 0, 1], None),
        ([-30, -9, 0, 12, 25], None),
        ([3, 20, 5000], None),
    ],
)
def test_a_lone_code_is_pointed_out(values, codes):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        column_of(values).numbers()
    said = [re.search(r"missing: \{x: \[(.*)\]", str(each.message))[1] for each in caught]
    assert said == [codes] * bool(codes)


@pytest.mark.parametrize("missing", [[-99, "refused"], {"y": "-99", "age": "REFUSED"}])
def test_declared_codes_are_missing_but_never_in_an_id(missing):
    frame = FRAME.assign(site=FRAME["site"] - 99, age=FRAME["age"].mask(FRAME.index < 3))
    content = frame.astype(object).fillna({"y": "-99.0", "age": "Refused"}).to_csv()
    assert read(content, missing=missing).fingerprint() == read(frame=frame).fingerprint()


def test_what_is_pointed_out_is_in_the_tables_too():
    frame = FRAME.astype({"site": str}).assign(older=FRAME["age"] + FRAME["male"])
    frame["site"] = frame["site"].replace("3", "NA")
    frame.loc[0, "y"] = -99
    with pytest.warns(UserWarning) as caught:
        found = cedcli.check(CONFIG, frame, overrides={"data.covariates": ["age", "male", "older"]})
    printed = " ".join(cedcli.summarize(found).split())
    for phrase in (
        "y has -99 in row 0",
        "age, male, older are collinear",
        "NA is taken for the id",
    ):
        assert phrase in printed and any(phrase in str(each.message) for each in caught)


def test_ids_in_another_letter_case_are_one_cluster_unless_their_arms_differ():
    names = FRAME["site"].map("Village {}".format)
    with pytest.warns(UserWarning, match="letter case is ignored"):
        trial = read(frame=FRAME.assign(site=names.mask(FRAME.index > 50, names.str.lower())))
    assert trial.fingerprint() == read(frame=FRAME).fingerprint()
    letters = FRAME["site"].map(dict(enumerate("aAbBcCdDeEfF")))
    assert len(read(frame=FRAME.assign(site=letters)).cluster.names) == 12


THREE_ARMS = pd.concat(
    [FRAME.assign(z=FRAME["z"].map({0: "none", 1: "loan"})), FRAME.assign(z="Gift", y="?", site="")]
)
ARMS = {"column": "z", "treated": "loan", "control": "none"}


@pytest.mark.parametrize("condition", [["LOAN", "none"], {"none_of": "gift"}])
def test_two_arms_of_three(condition):
    trial = read(THREE_ARMS.to_csv(index=False), assignment=ARMS, keep={"z": condition})
    assert trial.fingerprint() == read(frame=FRAME).fingerprint()
    assert trial.source.notes[0].startswith("Kept 60 of 120 rows, in which z is")


def test_a_range_says_how_many_lack_the_column():
    frame = FRAME.assign(wave=[np.nan, np.nan, 0, 3, *[1, 2] * 28])
    trial = read(frame=frame, keep={"wave": {"at_least": 1, "below": 3}})
    assert trial.fingerprint() == read(frame=FRAME[4:]).fingerprint()
    assert "(2 lack it, and are left out)" in trial.source.notes[0]


@pytest.mark.parametrize(
    ("settings", "pattern"),
    [
        ({}, r"keep: \{z: \[loan, none\]\}"),
        ({"keep": {"z": ["laon", "none"]}}, "no row has 'laon'.*Did you mean 'loan'"),
        ({"keep": {"d": 1}}, "after randomization"),
        ({"keep": {"age": {"below": 0}}}, "leaves no row"),
        ({"keep": {"z": {}}}, "list the values to keep"),
        ({"missing": {"ages": 9}}, "Did you mean 'age'"),
    ],
)
def test_a_filter_or_code_that_cannot_be_meant(settings, pattern):
    with pytest.raises(InputError, match=pattern):
        read(THREE_ARMS.to_csv(index=False), assignment=ARMS, **settings)


@pytest.mark.parametrize(
    ("extra", "pattern"),
    [
        (1 - FRAME["d"], "extra is the uptake"),
        (FRAME["d"].map({0: "declined", 1: "took"}), "extra is the uptake"),
        ((FRAME["y"] * 2.2).round(2), "extra is the outcome"),
        (FRAME["y"].fillna(0) - FRAME["age"], "age, extra together are the outcome"),
        (FRAME["site"].map("v{}".format), "extra is the assignment"),
        (FRAME["z"], "the assignment over again"),
        (7, "same value for everyone"),
    ],
)
def test_a_covariate_that_repeats_a_role_is_named(extra, pattern):
    with pytest.raises(InputError, match=pattern):
        overrides = {"data.covariates": ["age", "extra"]}
        cedcli.check(CONFIG, FRAME.assign(extra=extra), overrides=overrides)


def test_a_slip_cannot_hide_behind_an_empty_last_cell():
    lines = CLEAN.splitlines()
    assert len(read("\n".join([*lines[:9], lines[9] + ",", *lines[10:]])).arm) == 60
    lines = FRAME.assign(note=np.resize(["", "seen"], 60)).to_csv(index=False).splitlines()
    with pytest.raises(InputError, match="row 2: the header has 9 values, and this row 10"):
        read("\n".join([lines[0], lines[1].replace(".", ",", 1), *lines[2:]]))


CELL = st.text('ab1 ,;"\n\t.#\\é', max_size=4)


@given(
    st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(delimited.SEPARATORS),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_every_cell_of_any_well_formed_table_is_read(rows, separator, ending, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([["A title"], ["x", "y", "z"], *rows, ["1", "2", "3"]])
    Path("table.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    wanted = dict.fromkeys("zxy", Use("data.covariates", ""))
    columns = read_table(open_table(Path("table.csv"), wanted), wanted, None)
    found = [*zip(*(columns[name].labels[columns[name].codes] for name in "xyz"), strict=True)]
    expected = {at: (*map(str.strip, row),) for at, row in enumerate([*rows, "123"], 3)}
    expected = {at: row for at, row in expected.items() if any(row)}
    assert dict(zip(columns["x"].source.rows.tolist(), found, strict=True)) == expected


@given(st.text('a1 ,"\n\r\t', max_size=24))
def test_any_text_below_a_header_is_read_as_the_standard_reader_does_or_refused(body):
    Path("table.csv").write_bytes(b"x,y\n" + body.encode())
    wanted = dict.fromkeys("xy", Use("data.covariates", ""))
    try:
        columns = read_table(open_table(Path("table.csv"), wanted), wanted, None).values()
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        rows = csv.reader(io.StringIO(body, newline=None), skipinitialspace=True)
        expected = [[cell.strip() for cell in row[:2]] for row in rows if "".join(row).strip()]
        assert np.transpose([each.labels[each.codes] for each in columns]).tolist() == expected
