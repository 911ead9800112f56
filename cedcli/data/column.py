"""One column as it was written, and what its values mean."""

import re
import string
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.cells import Cells, as_text
from cedcli.data.numbers import LARGEST_NUMBER, OTHER, Reading, lone_codes, read_numbers
from cedcli.errors import InputError, listing
from cedcli.text import fold, quoted

MISSING_MARKS = frozenset(
    {"", ".", "na", "n/a", "#n/a", "nan", "<na>", "null", "#null!"}
    | {f".{letter}" for letter in string.ascii_lowercase}  # Stata's and SAS's
)
NO_ANSWER = re.compile(
    r"\b(missing|refus\w*|declined|unknown|dk|n/?a|no (answer|response)"
    r"|(not|do(es)?n.?t) (know\w*|applicable|answered|asked|stated|recorded))\b"
)
PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class Source:
    """What all columns of one table share."""

    name: str
    rows: Array  # what to call each row: its number in a file, its index label in a DataFrame
    decimal: str | None  # as declared
    usual_decimal: str | None
    notes: list[str] = field(default_factory=list)  # on how it was read, for the tables

    def name_rows(self, chosen: Array) -> str:
        rows = pd.unique(self.rows[chosen]).tolist()
        return f"row{'s' if len(rows) > 1 else ''} {listing(rows)}"

    def point_out(self, text: str) -> None:
        """Something that may be a mistake. A log gets it too, before any sampling."""
        if text not in self.notes:
            self.notes.append(text)
            warnings.warn(text, stacklevel=1)


@dataclass(frozen=True)
class Column:
    """Row i holds `labels[codes[i]]`."""

    name: str
    role: str  # the config key that names it
    cells: Cells
    source: Source
    missing_codes: tuple[str, ...] = ()  # as declared
    vetted: bool = False  # whether data.missing names this column itself

    @property
    def codes(self) -> Array:
        return self.cells.codes

    @cached_property
    def labels(self) -> Array:
        if self.cells.text is None:
            return np.array([as_text(each) for each in self.cells.stored.tolist()], object)
        return self.cells.text

    def take(self, rows: Array) -> Column:
        source = replace(self.source, rows=self.source.rows[rows])
        return replace(self, cells=self.cells.take(rows), source=source)

    def refuse(self, problem: str) -> InputError:
        return InputError(f"{self.source.name}, column '{self.name}' ({self.role}): {problem}")

    def refuse_rows(self, chosen: Array, problem: str) -> InputError:
        values = listing([repr(label[:30]) for label in self.labels[pd.unique(self.codes[chosen])]])
        return self.refuse(f"found {values} in {self.source.name_rows(chosen)}. {problem}")

    @cached_property
    def _reading(self) -> Reading:
        numbers, doubtful = self.cells.stored.copy(), np.zeros(len(self.cells.stored), bool)
        if self.cells.text is not None:
            own, source = np.isnan(numbers), self.source
            found = read_numbers(self.cells.text[own], source.decimal, source.usual_decimal)
            numbers[own], doubtful[own] = found
        return Reading(np.where(np.abs(numbers) < LARGEST_NUMBER, numbers, np.nan), doubtful)

    @cached_property
    def _words(self) -> dict[int, str]:
        """The values that are not bare numbers, folded. Those that are can run to millions."""
        places = np.flatnonzero(np.isnan(self._reading.numbers) | self.cells.labelled).tolist()
        text, stored = self.cells.text, self.cells.stored
        return {at: fold(as_text(float(stored[at])) if text is None else text[at]) for at in places}

    @cached_property
    def folded(self) -> Array:
        folded = self.labels.copy()
        folded[list(self._words)] = list(self._words.values())
        return folded

    def _equal_to(self, label: str) -> Array:
        same, word = np.zeros(len(self.cells.stored), bool), fold(label)
        same[[at for at, each in self._words.items() if each == word]] = True
        if PLAIN_NUMBER.fullmatch(label):
            return same | (self._reading.numbers == float(label))
        return same if self.cells.text is None else same | (self.cells.text == label)

    @cached_property
    def _declared(self) -> Array:
        none = np.zeros(len(self.cells.stored), bool)
        return np.any([none, *map(self._equal_to, self.missing_codes)], axis=0)

    def matches(self, label: str) -> Array:
        """Which values are this one, in any letter case, or as a number or its value label."""
        return self._equal_to(label) & ~self._declared

    @cached_property
    def missing_labels(self) -> Array:
        missing, labelled = self._declared.copy(), self.cells.labelled
        marked = [at for at, word in self._words.items() if word in MISSING_MARKS]
        missing[marked] |= ~labelled[marked]
        return missing

    @property
    def missing(self) -> Array:
        return self.missing_labels[self.codes]

    @cached_property
    def label_numbers(self) -> Array:
        """NaN for a label that is missing or is not a number."""
        return np.where(self.missing_labels, np.nan, self._reading.numbers)

    @property
    def all_labelled(self) -> bool:
        return bool(np.all(self.cells.labelled | self.missing_labels))

    def _declaring(self, codes: list[str]) -> str:
        every = ", ".join(map(quoted, [*self.missing_codes, *codes]))
        return f"missing: {{{quoted(self.name)}: [{every}]}}"

    def _vet_codes(self) -> None:
        labelled = np.flatnonzero(self.cells.labelled & ~self.missing_labels).tolist()
        if unanswered := [at for at in labelled if NO_ANSWER.search(self._words[at])]:
            codes = [as_text(each) for each in self.label_numbers[unanswered].tolist()]
            raise self.refuse_rows(
                np.isin(self.codes, unanswered),
                f"That value label looks like no answer, but the file stores it as the number "
                f"{listing(codes)}. Under data, write {self._declaring(codes)}; or, to use it as "
                f"a number, {self._declaring([])}",
            )
        if lone := lone_codes(self.label_numbers):
            chosen, codes = np.isin(self.label_numbers, lone), [as_text(each) for each in lone]
            rest = self.label_numbers[~chosen]
            self.source.point_out(
                f"{self.name} has {listing(codes)} in {self.source.name_rows(chosen[self.codes])}, "
                f"far from its other values ({np.nanmin(rest):g} to {np.nanmax(rest):g}), and it "
                f"is used as a number. If it means missing, write under data: "
                f"{self._declaring(codes)}"
            )

    def numbers(self, advice: str = "") -> Array:
        """NaN where missing. Anything else that is not a number is an error."""
        doubtful = self._reading.doubtful & ~self.missing_labels
        if doubtful.any():
            mark = "," if "," in self.labels[doubtful][0] else "."
            other = OTHER[mark]
            raise self.refuse_rows(
                doubtful[self.codes],
                f"The '{mark}' could mark decimals or thousands. Under data, write decimal: "
                f"'{mark}' for decimals, or decimal: '{other}' for thousands.",
            )
        stray = np.isnan(self.label_numbers) & ~self.missing_labels
        if stray.any():
            raise self.refuse_rows(
                stray[self.codes],
                "Each value must be a plain number. If it is missing, leave it empty or list its "
                f"code under data.missing.{advice}",
            )
        if not self.vetted:
            self._vet_codes()
        return self.label_numbers[self.codes]

    def whole_numbers(self) -> Array:
        """Here 11,514 can only be thousands. Whether each is whole is for the caller to check."""
        doubtful = (self.labels[at] for at in np.flatnonzero(self._reading.doubtful))
        marks = {label[-4] for label in doubtful if not label.endswith("000")}
        if len(marks) != 1:
            return self.numbers()
        return replace(self, source=replace(self.source, decimal=OTHER[marks.pop()])).numbers()

    def require_present(self, missing: Array, reason: str) -> None:
        if missing.any():
            raise self.refuse(f"missing in {self.source.name_rows(missing)}. {reason}")
