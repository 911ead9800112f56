"""Which column is what, from a command's options and, on a terminal, from asking."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cedcli.config.rows import missing_codes
from cedcli.data.cells import Table
from cedcli.data.coding import plain_binary
from cedcli.data.column import Column
from cedcli.data.formats import open_table
from cedcli.data.table import Use, locate, read_table
from cedcli.errors import InputError, listing, suggestion
from cedcli.text import fold

# A question, whether it may go unanswered, and a check that raises InputError for a bad answer.
Ask = Callable[[str, bool, Callable[[str], object]], str]

QUESTIONS = {
    "assignment": "Which column holds the arm that each person was assigned to?",
    "uptake": "Which says whether they took the treatment?",
    "outcome": "Which is the outcome?",
}
OPTIONAL_QUESTIONS = {
    "cluster": "Which names the clusters that were randomized? None if people were, one by one",
    "covariates": "Which are baseline covariates, with commas between? None will do",
}
# For each role: the keys for 1 and 0, the option that gives the first, and what it means.
CODINGS = {
    "assignment": ("treated", "control", "--treated", "encouraged"),
    "uptake": ("treated", "control", "--took-up", "took the treatment"),
    "outcome": ("event", "no_event", "--counted", "the event to count"),
}


def names_in(texts: Sequence[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


@dataclass
class Roles:
    path: Path
    columns: dict[str, list[str]]  # by the key under data; assignment and uptake have one a stage
    ones: dict[str, str | None]  # for each of CODINGS, the value that means 1
    control: str | None = None
    intermediates: Sequence[str] = ()  # those after each stage
    settings: dict[str, Any] = field(default_factory=dict)  # by dotted key; they outrank all else
    ask: Ask | None = None

    def _open(self) -> Table:
        names = [name for own in self.columns.values() for name in own]
        return open_table(self.path, names, str(self.settings.get("data.sheet") or ""))

    def _complete(self) -> None:
        lacking = [role for role in QUESTIONS if not self.columns.get(role)]
        if not lacking:
            return
        table = self._open()
        shown = f"{self.path} has the columns {listing([n for n in table.header if n], 80)}."
        if self.ask is None:
            options = " ".join(f"--{role} COLUMN" for role in lacking)
            raise InputError(f"Say which column is which: add {options}.\n{shown}")

        def check(text: str, role: str) -> None:
            names = names_in([text]) if role == "covariates" else [text]
            locate(table, {name: Use(role, role) for name in names})

        for role, question in (QUESTIONS | OPTIONAL_QUESTIONS).items():
            if not self.columns.get(role):
                text, shown = f"{shown}\n{question}".lstrip(), ""
                answer = self.ask(text, role not in QUESTIONS, partial(check, role=role))
                self.columns[role] = (
                    names_in([answer]) if role == "covariates" else [answer] * bool(answer)
                )

    def _value(self, column: Column, values: list[str], option: str, meaning: str) -> str:
        if self.ask is None:
            raise column.refuse(
                f"its values are {listing(values)}. ced does not guess, since a swap would flip "
                f"every sign: add {option} VALUE, with the one that means {meaning}."
            )
        question = f"{column.name} has the values {listing(values, 20)}. Which means {meaning}?"
        return self.ask(question, False, lambda answer: _require(column, answer, values))

    def _needs_coding(self, role: str, column: Column, values: int) -> bool:
        if values < 2 or any(key.startswith(f"data.{role}.") for key in self.settings):
            return False
        if self.ones[role]:
            return True
        modelled = self.columns.get("trials") or {"data.trials", "model.family"} & {*self.settings}
        if (role == "outcome" and modelled) or plain_binary(column, arms=role != "outcome"):
            return False
        return values == 2 or role == "assignment"

    def _coding(self, role: str, column: Column, data: dict[str, Any]) -> Any:
        """The bare name, if that will do. A third arm adds a filter to `data`."""
        (one_key, zero_key, option, meaning), one = CODINGS[role], self.ones[role]
        present = column.labels[~column.missing_labels][:1000]
        values = sorted({fold(each): each for each in present}.values())
        if not self._needs_coding(role, column, len(values)):
            return column.name
        one = one or self._value(column, values, option, meaning)
        _require(column, one, values)
        rest = [each for each in values if not (column.matches(each) & column.matches(one)).any()]
        zero = self.control if role == "assignment" and self.control else rest[0]
        if role == "assignment" and len(rest) > 1:
            zero = self.control or self._value(column, rest, "--control", "control")
            data["keep"] = {column.name: [one, zero]}
        return {"column": column.name, one_key: one, zero_key: zero}

    def data_section(self) -> dict[str, Any]:
        self._complete()
        given = self.columns
        if len(given["assignment"]) != len(given["uptake"]):
            raise InputError("Give --assignment and --uptake once for each stage.")
        if len(self.intermediates) > len(given["uptake"]) or (
            self.intermediates and not given["uptake"][1:]
        ):
            raise InputError("Give --intermediates at most once for each stage, of two or more.")
        wanted = {
            name: Use(f"data.{role}", f"--{role}") for role in CODINGS for name in given[role]
        }
        decimal, missing = self.settings.get("data.decimal"), None
        with contextlib.suppress(ValueError):  # reading the config will say what is wrong with it
            missing = missing_codes(self.settings.get("data.missing"))
        columns = read_table(
            self._open(), wanted, decimal if decimal in (".", ",") else None, missing
        )
        data: dict[str, Any] = {"cluster": None}
        coded = {
            role: [self._coding(role, columns[name], data) for name in given[role]]
            for role in CODINGS
        }
        pairs = zip(coded["assignment"], coded["uptake"], strict=True)
        stages = [{"assignment": assignment, "uptake": uptake} for assignment, uptake in pairs]
        for stage, text in zip(stages, self.intermediates, strict=False):
            stage |= {"intermediates": names} if (names := names_in([text])) else {}
        data |= {"stages": stages} if stages[1:] else stages[0]
        data["outcome"] = coded["outcome"][0]
        for role, names in given.items():
            if names and role not in CODINGS:
                data[role] = names if role == "covariates" else names[0]
        return data


def _require(column: Column, value: str, values: list[str]) -> None:
    if not column.matches(value).any():
        raise column.refuse(f"no row has '{value}'. {suggestion(value, values)}")
