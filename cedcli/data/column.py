"""One column as it was written, and its reading as numbers."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.errors import InputError, listing
from cedcli.text import fold

MISSING_MARKS = frozenset({"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "#null!"})
LARGEST_NUMBER = 1e100  # its square must not overflow
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}\{mark}\d{{3}}") for mark in ".,"}


@dataclass(frozen=True)
class Source:
    """What all columns of one table share."""

    name: str
    rows: Array  # what to call each row: its line in a file, its index label in a DataFrame
    separator: str | None
    decimal: str | None

    def name_rows(self, chosen: Array) -> str:
        rows = pd.unique(self.rows[chosen]).tolist()
        return f"row{'s' if len(rows) > 1 else ''} {listing(rows)}"


@dataclass(frozen=True)
class Column:
    """Row i holds `labels[codes[i]]`, so each distinct value is read only once."""

    name: str
    role: str  # the config key that names it
    codes: Array
    labels: Array
    source: Source

    def take(self, rows: Array) -> "Column":
        codes, kept = pd.factorize(self.codes[rows])
        source = replace(self.source, rows=self.source.rows[rows])
        return replace(self, codes=codes, labels=self.labels[kept], source=source)

    def refuse(self, problem: str) -> InputError:
        return InputError(f"{self.source.name}, column '{self.name}' ({self.role}): {problem}")

    def refuse_rows(self, chosen: Array, problem: str) -> InputError:
        values = listing([repr(label[:30]) for label in self.labels[pd.unique(self.codes[chosen])]])
        return self.refuse(f"found {values} in {self.source.name_rows(chosen)}. {problem}")

    @cached_property
    def folded(self) -> Array:
        return np.array([fold(label) for label in self.labels], object)

    @cached_property
    def missing_labels(self) -> Array:
        return np.array([label in MISSING_MARKS for label in self.folded], bool)

    @property
    def missing(self) -> Array:
        return self.missing_labels[self.codes]

    @cached_property
    def label_numbers(self) -> Array:
        """NaN for a label that is missing or is not a number."""
        labels = [label.replace("\N{MINUS SIGN}", "-") for label in self.labels]
        if self._decimal_mark() == ",":
            # Swapped, a point becomes a comma, and so is not read as a number.
            labels = [label.translate({ord(","): ".", ord("."): ","}) for label in labels]
        numbers = np.array(pd.to_numeric(np.array(labels, object), errors="coerce"), float)
        return np.where(np.abs(numbers) < LARGEST_NUMBER, numbers, np.nan)

    def _decimal_mark(self) -> str:
        """A mark that could as well be grouping thousands, as in 1,234, decides nothing."""
        if self.source.decimal:
            return self.source.decimal
        commas = [label for label in self.labels if "," in label and DECIMAL_COMMA.fullmatch(label)]
        points = [label for label in self.labels[~self.missing_labels] if "." in label]
        if len(commas) > len(points):
            mark, written = ",", commas
        elif points and self.source.separator == ";":
            mark, written = ".", points
        else:
            return "."
        grouped = [GROUPED[mark].fullmatch(label) for label in written]
        if all(grouped):
            raise self.refuse_rows(
                np.isin(self.labels, written)[self.codes],
                f"The '{mark}' could mark decimals or thousands. If decimals, add "
                f"decimal: '{mark}' under data; if thousands, save the column without it.",
            )
        return mark

    def numbers(self, advice: str = "") -> Array:
        """NaN where missing. Anything else that is not a number is an error."""
        stray = np.isnan(self.label_numbers) & ~self.missing_labels
        if stray.any():
            raise self.refuse_rows(
                stray[self.codes],
                f"Each value must be a plain number, or empty or NA if it is missing.{advice}",
            )
        return self.label_numbers[self.codes]

    def require_present(self, missing: Array, reason: str) -> None:
        if missing.any():
            raise self.refuse(f"missing in {self.source.name_rows(missing)}. {reason}")
