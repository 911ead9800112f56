"""Excel workbooks."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from cedcli.arrays import Array
from cedcli.data.cells import HEADER_SEARCH, MOST_BYTES, Cells, Request, Table, as_text, merit
from cedcli.errors import InputError, listing, suggestion
from cedcli.jobs.allotment import require_memory
from cedcli.text import fold

MOST_CELLS = 100_000_000
EXTENT = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


class _Sheet(NamedTuple):
    merit: tuple[int, int]
    top: int  # the header's place among the rows
    rows: list[list[Any]]

    def read(self, request: Request) -> tuple[Array, list[Cells]]:
        below = range(self.top + 1, len(self.rows))
        filled = [at for at in below if any(map(as_text, self.rows[at]))]
        values = ([self.rows[at][place] for at in filled] for place in request.places)
        return np.array(filled, int) + 1, [
            Cells.of_series(pd.Series(v, dtype=object)) for v in values
        ]


def _read_sheet(sheet: Any, names: Collection[str]) -> _Sheet:
    rows = sheet.to_python(skip_empty_area=False) or [[]]
    # Cells that are merged down a column show one value for all of their rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    merits = [merit(row, names) for row in rows[:HEADER_SEARCH]]
    top = merits.index(max(merits))
    while rows[top + 1 : top + 2] == [rows[top]]:  # a header may be merged over several
        top += 1
    return _Sheet(max(merits), top, rows)


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MOST_BYTES:
        raise InputError(f"{path} unpacks to over {MOST_BYTES:,} bytes, the limit.")
    require_memory(2 * size, f"Reading {path}", "save it as CSV")
    # The reader makes room for every cell up to the last, however few of them are filled.
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = EXTENT.search(member.read(4096))
        if corner and int(corner[2]) * _column_number(corner[1]) > MOST_CELLS:
            raise InputError(
                f"{path} has a sheet that reaches {(corner[1] + corner[2]).decode()}, which is "
                f"over the limit of {MOST_CELLS:,} cells. Delete the empty rows and columns before "
                "that cell, or save the table as CSV."
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))


def workbook_table(path: Path, names: Collection[str], title: str | None) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
    with CalamineWorkbook.from_path(path) as book:
        titles = [each for each in book.sheet_names if fold(title or each) == fold(each)]
        if title and not titles:
            advice = suggestion(title, book.sheet_names)
            raise InputError(f"{path} has no sheet '{title}' (data.sheet). {advice}")
        sheets = {each: _read_sheet(book.get_sheet_by_name(each), names) for each in titles}
    complete = [each for each in sheets if sheets[each].merit[0] == len(names) > 0]
    if len(complete) > 1:
        raise InputError(
            f"{path}: the sheets {listing(complete)} each have all the columns. Under data, say "
            f"which to read, as in sheet: {complete[0]}"
        )
    title = max(sheets, key=lambda each: sheets[each].merit)
    sheet, name = sheets[title], f"{path}{f', sheet {title}' * (len(sheets) > 1)}"
    header = [as_text(each) for each in sheet.rows[sheet.top]]
    if not any(header):
        raise InputError(f"{name} is empty.")
    return Table(name, header, sheet.read)
