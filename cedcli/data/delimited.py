"""Delimited text.

pandas reads the values, quickly. It would also pad a short row and cut a long one without a word,
so the standard library's reader first checks the shape of every row.
"""

import contextlib
import csv
import io
import statistics
from collections.abc import Collection, Iterator
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.cells import HEADER_SEARCH, MOST_BYTES, Cells, Request, Table, check_size, merit
from cedcli.data.numbers import SAMPLE, evidence
from cedcli.errors import InputError
from cedcli.jobs.allotment import require_memory
from cedcli.text import read_text

SEPARATORS = ",;\t|"
COMMON_MARKS = ["", ".", "NA", "NaN", "nan", "#N/A"]  # of those for a missing value


def _rows(content: bytes, separator: str, *, strict: bool = True) -> Any:
    """Unless strict, the reader lets an unclosed quote swallow the rows after it."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="\n")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


class _Body:
    """The rows below a header. They are numbered as a spreadsheet numbers them, from `first`."""

    def __init__(
        self, name: str, header: list[str], body: bytes, first: int, separator: str
    ) -> None:
        self._name, self._body, self._first, self._separator = name, body, first, separator
        self._columns = len(header)
        self._named = max(at for at, each in enumerate(header, 1) if each)

    def _lengths(self) -> Array:
        lengths: list[int] = []
        try:
            lengths.extend(map(len, _rows(self._body, self._separator)))
        except csv.Error as error:
            place = f"{self._name}, row {self._first + len(lengths)}"
            raise InputError(f"{place}: {error}. Is a quote left open?") from None
        return np.array(lengths, int)

    def _kinds(self, places: list[int], request: Request) -> tuple[dict[int, Any], str]:
        """How to hold each column, and the decimal mark.

        As text, unless it has very many values and they show beyond doubt how they are written.
        """
        sample = list(islice(_rows(self._body, self._separator), SAMPLE))
        values = {at: {row[at] for row in sample if at < len(row)} for at in places}
        shown = {at: [*evidence(own)] for at, own in values.items() if len(own) > SAMPLE // 4}
        mark = request.decimal or ("," if [","] in shown.values() else ".")
        measured = {at for at in shown if shown[at] == [mark] and at not in request.ids}
        return {at: float if at in measured else object for at in places}, mark

    def _values(self, kinds: dict[int, Any], mark: str, width: int) -> dict[int, Cells]:
        header = self._separator.join(map(str, range(width))).encode()
        frame = pd.read_csv(
            io.BytesIO(b"%s\n%s" % (header, self._body)),
            sep=self._separator,
            decimal=mark,
            usecols=[str(at) for at in kinds],
            dtype={str(at): kind for at, kind in kinds.items()},
            na_values={str(at): COMMON_MARKS for at in kinds if kinds[at] is float},
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            index_col=False,
        )
        found = {}
        for at, kind in kinds.items():
            if kind is float:
                found[at] = Cells.of_series(frame.pop(str(at)))._replace(mark=mark)
            else:
                codes, values = pd.factorize(frame.pop(str(at)).to_numpy(), use_na_sentinel=False)
                found[at] = Cells.of_text(codes, values.tolist())
        return found

    def _filled(self, lengths: Array, usual: int, columns: dict[int, Cells], first: int) -> Array:
        """Which rows are not blank. One of another length may have slipped sideways."""
        odd, named = lengths != usual, self._named
        for at in range(self._columns, usual):
            odd |= ~columns[at].blank
        filled = ~odd & ~columns[first].blank
        suspects = np.flatnonzero(~filled & (lengths > 0))
        # Spare separators at a row's end are harmless, unless an empty last cell could hide a slip.
        may_hide = np.any(filled & columns[named - 1].blank)
        rows = compress(_rows(self._body, self._separator), (~filled & (lengths > 0)).tolist())
        for at, row in zip(suspects.tolist(), rows, strict=False):
            filled[at] = not _blank(row)
            fits = len(row) >= named and _blank(row[named:]) and not may_hide
            if filled[at] and odd[at] and not fits:
                raise InputError(
                    f"{self._name}, row {self._first + at}: the header has {named} values, and "
                    f"this row {len(row)}. Look for a stray or missing {self._separator!r} or "
                    "quote, or a note below the table."
                )
        return filled

    def read(self, request: Request) -> tuple[Array, list[Cells]]:
        lengths, places = self._lengths(), request.places
        usual = statistics.mode(lengths[lengths >= self._named][:SAMPLE].tolist() or [self._named])
        check_size(self._name, int(np.count_nonzero(lengths)), usual)
        needed = [*dict.fromkeys([*places, self._named - 1, *range(self._columns, usual)])]
        kinds, mark = self._kinds(needed, request)
        try:
            columns = self._values(kinds, mark, usual)
        except ValueError:  # not all were plain numbers; as text, the others can be named
            columns = self._values(dict.fromkeys(needed, object), ".", usual)
        if len(columns[places[0]].codes) != len(lengths):
            raise InputError(f"{self._name}: its quotes can be read in more than one way.")
        rows = np.flatnonzero(self._filled(lengths, usual, columns, places[0]))
        whole = len(rows) == len(lengths)
        return self._first + rows, [
            columns[at] if whole else columns[at].take(rows) for at in places
        ]


def delimited_table(path: Path, names: Collection[str]) -> Table:
    content = read_text(path, "data", MOST_BYTES).encode()
    if b"\0" in content:
        raise InputError(f"{path} is not a text file, and its name does not say what else it is.")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    check_size(str(path), content.count(b"\n") - HEADER_SEARCH)
    require_memory(3 * len(content), f"Reading {path}", "save it with fewer columns")

    def candidates(separator: str) -> Iterator[tuple[int, int, list[str], str]]:
        reader = _rows(content, separator, strict=False)
        with contextlib.suppress(csv.Error):  # a huge field; reading the rows will say where
            for number, row in enumerate(islice(reader, HEADER_SEARCH), 1):
                yield number, reader.line_num, row, separator

    number, lines, header, separator = max(
        (each for separator in SEPARATORS for each in candidates(separator)),
        key=lambda each: (*merit(each[2], names), -each[0]),
        default=(0, 0, [], ","),
    )
    if _blank(header):
        raise InputError(f"{path} is empty.")
    header, body = [each.strip() for each in header], b"".join(content.split(b"\n", lines)[lines:])
    return Table(
        str(path), header, _Body(str(path), header, body, number + 1, separator).read, separator
    )
