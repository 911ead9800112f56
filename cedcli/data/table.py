"""The columns that a config names, from delimited text or from a DataFrame."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.column import Column, Source
from cedcli.errors import InputError, suggestion
from cedcli.jobs.allotment import require_memory
from cedcli.text import fold, read_text

MOST_BYTES = 2**30
MOST_ROWS = 5_000_000
HEADER_SEARCH = 50  # lines
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".dta", ".sav", ".sas7bdat", ".rds", ".gz", ".zip")

Wanted = Mapping[str, str]  # column name -> the config key that names it


def _locate(header: Sequence[object], wanted: Wanted, source: str) -> list[int]:
    """Each wanted column's place. Letter case matters only where it tells two apart."""
    names = [str(name).strip() for name in header]
    places: dict[int, str] = {}
    problems = []
    for name, role in wanted.items():
        found = [at for at, given in enumerate(names) if given == name]
        found = found or [at for at, given in enumerate(names) if fold(given) == fold(name)]
        if not found:
            advice = suggestion(name, [given[:40] for given in names if given])
            if role == "data.covariates" and {":", "*"} & {*name}:
                advice = "For an interaction, list a, b and a:b."
            problems.append(f"{source} has no column '{name}' ({role}). {advice}")
        elif len(found) > 1:
            problems.append(f"{source} has {len(found)} columns named '{name}' ({role}).")
        elif places.setdefault(found[0], role) != role:
            problems.append(f"Column '{name}' is both {places[found[0]]} and {role}.")
    if not problems and len(places) < len(wanted):
        problems.append(f"Two of the names in data.covariates are one column of {source}.")
    if problems:
        raise InputError("\n".join(problems))
    return list(places)


def _column(name: str, role: str, codes: Array, labels: Iterable[str], source: Source) -> Column:
    merged, stripped = pd.factorize(np.array([label.strip() for label in labels], object))
    return Column(name, role, merged[codes], stripped, source)


def _check_size(rows: int, source: str) -> None:
    if rows == 0:
        raise InputError(f"{source} has no rows of data.")
    if rows > MOST_ROWS:
        raise InputError(f"{source} has more rows than the limit of {MOST_ROWS:,}.")


def from_frame(frame: pd.DataFrame, wanted: Wanted, decimal: str | None) -> dict[str, Column]:
    source = Source("The DataFrame", frame.index.to_numpy(), None, decimal)
    _check_size(len(frame), source.name)
    columns = {}
    for name, place in zip(wanted, _locate(list(frame), wanted, source.name), strict=True):
        codes, values = pd.factorize(frame.iloc[:, place])
        labels = [_label(value, decimal) for value in values.tolist()]
        if (codes < 0).any():
            labels.append("")  # where a code of -1 points
        columns[name] = _column(name, wanted[name], codes, labels, source)
    return columns


def _label(value: object, decimal: str | None) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0").replace(".", decimal or ".")
    return str(value)


def _find_header(text: io.StringIO, wanted: Wanted) -> tuple[int, str]:
    """The header, and its separator, is the line that holds most of the names in the config."""
    names = {fold(name) for name in wanted}
    lines = list(itertools.islice(text, HEADER_SEARCH))

    def merit(choice: tuple[int, str]) -> tuple[int, int]:
        fields = next(
            csv.reader([lines[choice[0]]], delimiter=choice[1], skipinitialspace=True), []
        )
        return len(names.intersection(map(fold, fields))), len(fields) > 1

    return max(itertools.product(range(len(lines)), ",;\t|"), key=merit, default=(0, ","))


def _records(
    text: io.StringIO, skipped: int, separator: str, source: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number."""
    rest = itertools.islice(text, skipped, None)
    # Unless strict, the reader lets an unclosed quote swallow the rows after it.
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for fields in reader:
            if "".join(fields).strip():
                yield line, fields
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}, row {line}: {error}. Is a quote left open?") from None


def from_file(path: Path, wanted: Wanted, decimal: str | None) -> dict[str, Column]:
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path} is not a CSV file. Save the data as CSV, and name that file.")
    content = read_text(path, "data", MOST_BYTES)
    length = content.count("\n")
    _check_size(max(length - HEADER_SEARCH, 1), str(path))
    needed = 5 * len(content) + length * (100 + 16 * len(wanted))
    require_memory(needed, f"Reading {path}", "save it with fewer columns")
    text = io.StringIO(content, newline=None)
    del content
    try:
        skipped, separator = _find_header(text, wanted)
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from None
    text.seek(0)
    records = _records(text, skipped, separator, str(path))
    _, header = next(records, (0, []))
    if not header:
        raise InputError(f"{path} is empty.")
    pick = itemgetter(*_locate(header, wanted, str(path)))
    width = max(at for at, name in enumerate(header, 1) if name.strip())

    lines, rows = [], []
    for line, fields in itertools.islice(records, MOST_ROWS + 1):
        # A row of another length may have slipped sideways, putting values in the wrong columns.
        if len(fields) < width or "".join(fields[len(header) :]).strip():
            raise InputError(
                f"{path}, row {line}: {len(fields)} values, but the header has {width}. Look for "
                f"a stray or missing {separator!r} or quote, or a note below the table."
            )
        lines.append(line)
        rows.append(pick(fields))
    _check_size(len(rows), str(path))
    source = Source(str(path), np.array(lines), separator, decimal)
    cells = np.array(rows, object)
    return {
        name: _column(name, role, *pd.factorize(cells[:, index]), source)
        for index, (name, role) in enumerate(wanted.items())
    }
