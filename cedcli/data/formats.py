"""Opening a data file, with the library for its format."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.cells import MOST_BYTES, Cells, Request, Table, check_size
from cedcli.data.delimited import delimited_table
from cedcli.data.workbook import workbook_table
from cedcli.errors import InputError
from cedcli.text import check_file, fold

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
READSTAT = {".sav": "spss", ".zsav": "spss", ".sas7bdat": "sas"}  # and the extra that reads it
UNREAD = (
    ".ods",
    ".xlsb",
    ".rds",
    ".rda",
    ".rdata",
    ".zip",
    ".parquet",
    ".feather",
    ".numbers",
    ".xpt",
    ".json",
)


@contextmanager
def _library(path: Path) -> Iterator[None]:
    """Each has errors of its own for a damaged file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        problem = f"{path} is damaged, locked by a password, or not a {path.suffix} file"
        raise InputError(f"{problem}: {error!s:.200}") from None


def _numbered(frame: pd.DataFrame, labels: dict[str, Any]) -> tuple[Array, list[Cells]]:
    columns = [Cells.of_series(frame[name], labels.get(name)) for name in frame.columns]
    return np.arange(1, len(frame) + 1), columns


def _stata(path: Path) -> Table:
    def reader(**options: Any) -> Any:
        return pd.read_stata(path, iterator=True, convert_categoricals=False, **options)

    with _library(path), reader() as file:
        header = list(file.variable_labels())
        check_size(str(path), file._nobs, len(header))

    def read(request: Request) -> tuple[Array, list[Cells]]:
        with _library(path), reader(columns=[header[at] for at in request.places]) as file:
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

    def read(request: Request) -> tuple[Array, list[Cells]]:
        names = [about.column_names[at] for at in request.places]
        with _library(path):
            frame = reader(str(path), usecols=names)[0][names]
        return _numbered(frame, about.variable_value_labels)

    return Table(str(path), about.column_names, read)


def open_table(path: Path, names: Collection[str] = (), sheet: str | None = None) -> Table:
    """The columns' `names` tell which sheet, and which row, holds the header."""
    names, suffix = {fold(name) for name in names}, path.suffix.lower()
    check_file(path, "data", MOST_BYTES)
    if suffix in WORKBOOKS:
        with _library(path):
            return workbook_table(path, names, sheet)
    if sheet:
        raise InputError(f"data.sheet has no effect, since {path} is not a workbook. Remove it.")
    if suffix in UNREAD:
        raise InputError(f"ced does not read {suffix} files. Save {path} as CSV, and name that.")
    if suffix in READSTAT:
        return _readstat(path, READSTAT[suffix])
    return _stata(path) if suffix == ".dta" else delimited_table(path, names)
