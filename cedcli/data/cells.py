"""A table as any format gives it: a header, and each column's distinct values."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.errors import InputError
from cedcli.text import fold

MOST_ROWS = 5_000_000
MOST_COLUMNS = 32_767
MOST_BYTES = 2**30
HEADER_SEARCH = 50  # rows
WORD = re.compile(r"[^\W\d]")


def as_text(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value + 0.0).removesuffix(".0")
    return str(value).strip()


class Cells(NamedTuple):
    """Row i holds the value `codes[i]`, so each distinct one is read only once."""

    codes: Array
    text: Array | None  # None if the file stores nothing but numbers
    stored: Array  # NaN unless the file stores it as a number
    labelled: Array  # whether the text is a value label for that number
    mark: str = ""  # the decimal one, if the numbers were text in the file

    @classmethod
    def of_text(cls, codes: Array, values: Iterable[str]) -> Cells:
        merged, text = pd.factorize(np.fromiter(map(str.strip, values), object))
        return cls(merged[codes], text, np.full(len(text), np.nan), np.zeros(len(text), bool))

    @classmethod
    def of_anything(cls, codes: Array, values: list[Any]) -> Cells:
        cells = cls.of_text(np.arange(len(values)), map(as_text, values))
        numbers = [at for at, value in enumerate(values) if isinstance(value, float)]
        cells.stored[cells.codes[numbers]] = [values[at] for at in numbers]
        return cells._replace(codes=cells.codes[codes])

    @classmethod
    def of_series(cls, series: pd.Series, labels: Mapping[Any, str] | None = None) -> Cells:
        codes, found = pd.factorize(series)
        gap = [np.nan] * bool((codes < 0).any())
        codes = codes % (len(found) + len(gap))
        if not (found.dtype.kind == "f" or (labels and found.dtype.kind in "iu")):
            return cls.of_anything(codes, [*found.tolist(), *gap])
        stored = np.asarray(found.to_numpy(getattr(found.dtype, "numpy_dtype", None)))
        # Single precision holds 0.7 as 0.69999999, which would fail `at_least: 0.7`.
        stored = stored.astype(str) if stored.dtype == np.float32 else stored
        stored = np.r_[stored.astype(float), gap]
        if not labels:
            return cls(codes, None, stored, np.zeros(len(stored), bool))
        names = pd.Series([str(labels.get(number, "")).strip() for number in stored], dtype=object)
        named = (names != "").to_numpy()
        text = np.where(named, names, np.array([as_text(each) for each in stored.tolist()], object))
        # A factor of numbers, saved from R or made by Stata's encode: its codes are only its order.
        numeric = pd.to_numeric(names, errors="coerce").notna().to_numpy()
        if np.all(named | np.isnan(stored)) and numeric.sum() > named.sum() / 2:
            return cls.of_text(codes, text)
        return cls(codes, text, stored, named)

    @property
    def blank(self) -> Array:
        """For each row."""
        return (np.isnan(self.stored) if self.text is None else self.text == "")[self.codes]

    def take(self, rows: Array) -> Cells:
        codes, kept = pd.factorize(self.codes[rows])
        text = None if self.text is None else self.text[kept]
        return Cells(codes, text, self.stored[kept], self.labelled[kept], self.mark)


class Request(NamedTuple):
    places: list[int]  # in the header
    ids: list[int]  # those that are text, whatever they look like
    decimal: str | None


class Table(NamedTuple):
    name: str
    header: list[str]
    read: Callable[[Request], tuple[Array, list[Cells]]]  # what each row is called, and the columns
    separator: str | None = None


def merit(row: Sequence[object], names: Collection[str]) -> tuple[int, int]:
    """As a header: how many of the config's `names`, folded, it holds; then how many words."""
    fields = {fold(field) for field in row[:MOST_COLUMNS] if isinstance(field, str)}
    return len(fields.intersection(names)), sum(bool(WORD.search(field)) for field in fields)


def check_size(name: str, rows: int, columns: int = 0) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more rows than the limit of {MOST_ROWS:,}.")
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has more columns than the limit of {MOST_COLUMNS:,}.")


def frame_table(frame: pd.DataFrame) -> Table:
    check_size("The DataFrame", *frame.shape)

    def read(request: Request) -> tuple[Array, list[Cells]]:
        return frame.index.to_numpy(), [Cells.of_series(frame.iloc[:, at]) for at in request.places]

    return Table("The DataFrame", [as_text(name) for name in frame], read)
