"""Opening a data file, with the library for its format."""

import csv
import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.cells import Cells, Table, check_size
from cedcli.data.rows import HEADER_SEARCH, Row, merit, row_table
from cedcli.errors import InputError, listing, suggestion
from cedcli.jobs.allotment import require_memory
from cedcli.text import check_file, fold, read_text

MOST_BYTES = 2**30
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
READSTAT = {".sav": "spss", ".zsav": "spss", ".sas7bdat": "sas"}  # and the extra that reads it
UNREAD = (".rds", ".rda", ".rdata", ".zip", ".parquet", ".feather", ".numbers", ".xpt", ".json")


@contextmanager
def _library(path: Path) -> Iterator[None]:
    """Each has errors of its own for a damaged file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        problem = f"{path} is damaged, locked by a password, or not a {path.suffix} file"
        raise InputError(f"{problem}: {error!s:.200}") from None


def _delimited(path: Path, names: Collection[str]) -> Table:
    content = read_text(path, "data", MOST_BYTES).encode()
    if b"\0" in content:
        raise InputError(f"{path} is not a text file, and its name does not say what else it is.")
    check_size(str(path), content.count(b"\n") - HEADER_SEARCH)
    require_memory(3 * len(content), f"Reading {path}", "save it with fewer columns")

    def rows(separator: str, *, strict: bool) -> Iterator[Row]:
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def candidates(separator: str) -> Iterator[tuple[int, Row, str]]:
        try:
            for number, row in enumerate(islice(rows(separator, strict=False), HEADER_SEARCH), 1):
                yield number, row, separator
        except csv.Error:  # a field over the size limit; reading the rows will say where
            return

    number, header, separator = max(
        (each for separator in SEPARATORS for each in candidates(separator)),
        key=lambda each: (*merit(each[1], names), -each[0]),
        default=(0, [], ","),
    )
    # Unless strict, the reader lets an unclosed quote swallow the rows after it.
    body = islice(rows(separator, strict=True), number, None)
    return row_table(str(path), header, body, number + 1, separator)


def _sheet_rows(sheet: Any) -> list[Row]:
    rows = sheet.to_python(skip_empty_area=False)
    # Cells that are merged down a column show one value for all of their rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _workbook(path: Path, names: Collection[str], sheet: str | None) -> Table:
    from python_calamine import CalamineWorkbook

    found = {}
    with _library(path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MOST_BYTES:
                raise InputError(f"{path} unpacks to over the limit of {MOST_BYTES:,} bytes.")
            require_memory(2 * size, f"Reading {path}", "save it as CSV")
        with CalamineWorkbook.from_path(path) as book:
            titles = [each for each in book.sheet_names if fold(sheet or each) == fold(each)]
            if sheet and not titles:
                advice = suggestion(sheet, book.sheet_names)
                raise InputError(f"{path} has no sheet '{sheet}' (data.sheet). {advice}")
            for title in titles:
                rows = _sheet_rows(book.get_sheet_by_name(title))
                merits = [merit(row, names) for row in rows[:HEADER_SEARCH]]
                # The last of a header's rows, if it is merged over several.
                best = max(merits, default=(0, 0))
                top = merits.index(best) if merits else 0
                while rows[top + 1 : top + 2] == rows[top : top + 1] != []:
                    top += 1
                found[title] = best, top, rows
    title = max(found, key=lambda each: found[each][0])
    (matched, _), top, rows = found[title]
    rivals = [each for each in found if found[each][0][0] == matched == len(names) > 0]
    if len(rivals) > 1:
        raise InputError(
            f"{path}: the sheets {listing(rivals)} each have all the columns. Under data, say "
            f"which to read, as in sheet: {rivals[0]}"
        )
    name = f"{path}{f', sheet {title}' * (len(found) > 1)}"
    return row_table(name, rows[top] if rows else [], iter(rows[top + 1 :]), top + 2)


def _numbered(frame: pd.DataFrame, labels: dict[str, Any]) -> tuple[Array, list[Cells]]:
    columns = [Cells.of_series(frame[name], labels.get(name)) for name in frame.columns]
    return np.arange(1, len(frame) + 1), columns


def _stata(path: Path) -> Table:
    def reader(**options: Any) -> Any:
        return pd.read_stata(path, iterator=True, convert_categoricals=False, **options)

    with _library(path), reader() as file:
        header = list(file.variable_labels())
        check_size(str(path), file._nobs, len(header))

    def read(places: list[int]) -> tuple[Array, list[Cells]]:
        with _library(path), reader(columns=[header[at] for at in places]) as file:
            frame, sets = file.read(), file.value_labels()
            # pandas has no public way to say which set of labels a variable uses.
            labels = dict(zip(frame, map(sets.get, file._lbllist), strict=True))
        return _numbered(frame, labels)

    return Table(str(path), header, read)


def _readstat(path: Path, extra: str) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"Reading {path} needs the optional extra '{extra}'. Install it with: pip install "
            f"pyreadstat (or, in a clone of ced, pip install '.[{extra}]')"
        ) from None
    reader: Any = pyreadstat.read_sas7bdat if extra == "sas" else pyreadstat.read_sav
    with _library(path):
        about = reader(str(path), metadataonly=True)[1]
        check_size(str(path), about.number_rows or 0, len(about.column_names))

    def read(places: list[int]) -> tuple[Array, list[Cells]]:
        names = [about.column_names[at] for at in places]
        with _library(path):
            frame = reader(str(path), usecols=names)[0][names]
        return _numbered(frame, about.variable_value_labels)

    return Table(str(path), about.column_names, read)


def open_table(path: Path, names: Collection[str] = (), sheet: str | None = None) -> Table:
    """The columns' `names` tell which sheet, and which row, holds the header."""
    names, suffix = {fold(name) for name in names}, path.suffix.lower()
    check_file(path, "data", MOST_BYTES)
    if suffix in WORKBOOKS:
        return _workbook(path, names, sheet)
    if sheet:
        raise InputError(f"data.sheet has no effect, since {path} is not a workbook. Remove it.")
    if suffix in UNREAD:
        raise InputError(f"ced does not read {suffix} files. Save {path} as CSV, and name that.")
    if suffix in READSTAT:
        return _readstat(path, READSTAT[suffix])
    return _stata(path) if suffix == ".dta" else _delimited(path, names)
