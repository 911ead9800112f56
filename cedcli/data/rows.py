"""From rows of cells, as text files and spreadsheets have them, to a header and columns."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.cells import Cells, Table, as_text, check_size
from cedcli.errors import InputError
from cedcli.text import fold

HEADER_SEARCH = 50  # rows
CHUNK_CELLS = 60_000  # few enough to stay in cache
WORD = re.compile(r"[^\W\d]")

Row = list[Any]


def merit(row: Sequence[object], names: Collection[str]) -> tuple[int, int]:
    """As a header: how many of the config's `names`, folded, it holds; then how many words."""
    fields = {fold(field) for field in row if isinstance(field, str)}
    return len(fields.intersection(names)), sum(bool(WORD.search(field)) for field in fields)


def _blank(cells: Sequence[object]) -> bool:
    return not any(map(as_text, cells))


class _Body:
    """The rows below a header. They are numbered as a spreadsheet numbers them."""

    def __init__(
        self, name: str, header: list[str], rows: Iterator[Row], first: int, separator: str | None
    ) -> None:
        self._name, self._rows, self._next, self._separator = name, rows, first, separator
        self._columns = len(header)
        self._named = max(at for at, each in enumerate(header, 1) if each)
        self._usual = 0

    def _chunks(self) -> Iterator[list[Row]]:
        while True:
            chunk: list[Row] = []
            try:
                chunk.extend(islice(self._rows, max(CHUNK_CELLS // self._columns, 100)))
            except csv.Error as error:
                row = self._next + len(chunk)
                problem = f"{self._name}, row {row}: {error}. Is a quote left open?"
                raise InputError(problem) from None
            if not chunk:
                return
            yield chunk
            self._next += len(chunk)

    def _slipped(self, place: int, row: Row) -> InputError:
        return InputError(
            f"{self._name}, row {self._next + place}: {len(row)} values, but the header has "
            f"{self._named}. Look for a stray or missing {self._separator!r} or quote, or a note "
            "below the table."
        )

    def _grid(self, chunk: list[Row]) -> Array:
        """A row of another length may have slipped sideways, putting values in wrong columns."""
        lengths, named = np.fromiter(map(len, chunk), int, len(chunk)), self._named
        if not self._usual and lengths.max() >= named:
            self._usual = int(np.bincount(lengths[lengths >= named]).argmax())
        usual = self._usual or named
        odd = np.flatnonzero(lengths != usual).tolist()
        # Spare separators at a row's end are harmless, unless an empty last cell could hide a slip.
        filled = [place for place in odd if not _blank(chunk[place])]
        last = (row[named - 1 : named] for row in chunk if len(row) >= named and not _blank(row))
        may_hide = filled and any(map(_blank, last))
        for place in filled:
            if may_hide or lengths[place] < named or not _blank(chunk[place][named:]):
                raise self._slipped(place, chunk[place])
        for place in odd:
            chunk[place] = (chunk[place] + [""] * usual)[:usual]
        grid = np.fromiter(chain.from_iterable(chunk), object, usual * len(chunk))
        grid = grid.reshape(-1, usual)
        for place in np.flatnonzero((grid[:, self._columns :] != "").any(axis=1)).tolist():
            if not _blank(chunk[place][self._columns :]):
                raise self._slipped(place, chunk[place])
        return grid

    def read(self, places: list[int]) -> tuple[Array, list[Cells]]:
        numbers, count = [np.empty(0, int)], 0
        codes, values = [[numbers[0]] for _ in places], [list[Any]() for _ in places]
        for chunk in self._chunks():
            grid, kept = self._grid(chunk), np.ones(len(chunk), bool)
            own, found = pd.factorize(grid[:, places[0]])
            for place in np.flatnonzero(np.array([_blank([each]) for each in found])[own]).tolist():
                kept[place] = not _blank(chunk[place])
            numbers.append(self._next + np.flatnonzero(kept))
            check_size(self._name, count := count + len(numbers[-1]))
            grid = grid if kept.all() else grid[kept]
            for place, parts, seen in zip(places, codes, values, strict=True):
                own, found = pd.factorize(grid[:, place], use_na_sentinel=False)
                parts.append(own + len(seen))
                seen += found.tolist()
        build = Cells.of_text if self._separator else Cells.of_anything
        columns = [build(np.concatenate(codes.pop(0)), values.pop(0)) for _ in places]
        return np.concatenate(numbers), columns


def row_table(
    name: str, header: Row, rows: Iterator[Row], first: int, separator: str | None = None
) -> Table:
    """`first` is the number of the first of the `rows`."""
    if _blank(header):
        raise InputError(f"{name} is empty.")
    check_size(name, 0, len(header))
    names = [as_text(each) for each in header]
    return Table(name, names, _Body(name, names, rows, first, separator).read, separator)
