"""One or several runs, laid out as rows of text that any format can print."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import pandas as pd

from cedcli.designs.effects import RATIO, Effect
from cedcli.reporting import derived, encouragement, judgement, sequential, wording
from cedcli.reporting.figures import (
    Figures,
    chance,
    decimals_for,
    design_figures,
    posterior_figures,
)
from cedcli.runs.folder import Run


class Row(NamedTuple):
    label: str
    name: str
    figures: list[Figures]  # for each run


@dataclass
class Section:
    bases: dict[str, list[str]] = field(default_factory=dict)  # each wording, and whose it is
    rows: dict[Effect, Row] = field(default_factory=dict)

    def notes(self) -> list[str]:
        if len(self.bases) == 1:
            return list(self.bases)
        return [f"{', '.join(runs)}: {basis}" for basis, runs in self.bases.items()]


class Table(NamedTuple):
    point: str  # what its first figure is
    sections: dict[str, Section]  # by title

    @property
    def posterior(self) -> bool:
        return self.point == "mean"


class Account(NamedTuple):
    """What is said about one run."""

    name: str
    level: str  # of its intervals
    warnings: list[str]
    description: list[str]
    footnotes: list[str]


class Document(NamedTuple):
    accounts: list[Account]
    tables: dict[str, Table]  # by title


def run_names(runs: Sequence[Run]) -> list[str]:
    names = [run.folder.resolve().name for run in runs]
    return names if len(set(names)) == len(names) else [str(run.folder) for run in runs]


def _words(record: wording.Record) -> ModuleType:
    return sequential if record["config"]["design"] == "sequential" else encouragement


def account_of(name: str, record: wording.Record, warnings: list[str]) -> Account:
    """Of a run, or of a check, which has no verdict."""
    words, footnotes = _words(record), list[str]()
    if "verdict" in record:
        footnotes = [
            *words.footnotes(record),
            *wording.footnotes(record),
            *judgement.sentences(record),
        ]
    level = f"{100 * record['config']['estimands']['interval']:g}%"
    return Account(name, level, warnings, [*words.description(record)], footnotes)


def _fill(
    table: Table,
    accounts: list[Account],
    column: int,
    blocks: list[wording.Block],
    spreads: dict[Any, float],
    figures: Callable[[wording.Line, int, bool], Figures],
) -> None:
    by_unit = defaultdict(list)
    for line in (line for block in blocks for line in block.lines):
        by_unit[line.unit].append(spreads.get(line.effect, 0))
    decimals = {unit: decimals_for(own) for unit, own in by_unit.items()}
    for block in (block for block in blocks if block.lines):
        section = table.sections.setdefault(block.title, Section())
        if block.basis:
            section.bases.setdefault(block.basis, []).append(accounts[column].name)
        for line in block.lines:
            blank = Row(line.label, line.name, [Figures()] * len(accounts))
            row = section.rows.setdefault(line.effect, blank)
            row.figures[column] = figures(line, decimals[line.unit], block.signed)


def _add_posterior(document: Document, column: int, run: Run) -> None:
    record, shape = run.record, run.record["verdict"]["shape"]
    rows: dict[Any, Any] = {
        Effect(*row[: len(Effect._fields)]): row for row in run.effects.itertuples(index=False)
    }
    blank = "withheld" if shape and shape["withheld"] else "undefined"

    def figures(line: wording.Line, decimals: int, signed: bool) -> Figures:
        row = rows[line.effect]
        if math.isnan(row.mean):
            return Figures(blank)
        if line.unit == wording.CHANCE:
            return Figures(chance(row.mean))
        if line.unit == RATIO:
            return posterior_figures(row._replace(mean=row.median), 2, signed)
        return posterior_figures(row, decimals, signed)

    spreads = {key: row.sd for key, row in rows.items()}
    for population in record["config"]["estimands"]["population"]:
        table = document.tables.setdefault(wording.POPULATIONS[population], Table("mean", {}))
        blocks = [
            block._replace(lines=[line for line in block.lines if line.effect in rows])
            for block in derived.all_blocks(_words(record).blocks, record, population, rows)
        ]
        _fill(table, document.accounts, column, blocks, spreads, figures)


def add_design(
    document: Document, column: int, record: wording.Record, design: pd.DataFrame
) -> None:
    rows: dict[Any, Any] = {Effect(*row[:4]): row for row in design.itertuples(index=False)}
    _fill(
        document.tables.setdefault(wording.DESIGN_BASED, Table("estimate", {})),
        document.accounts,
        column,
        [*_words(record).design_blocks(record, design)],
        {key: row.se for key, row in rows.items()},
        lambda line, decimals, _: design_figures(rows.get(line.effect), decimals),
    )


def lay_out(runs: Sequence[Run]) -> Document:
    accounts = [
        account_of(name, run.record, [f"NOT TO BE TRUSTED. {each}" for each in run.problems])
        for name, run in zip(run_names(runs), runs, strict=True)
    ]
    document = Document(accounts, {})
    for column, run in enumerate(runs):
        _add_posterior(document, column, run)
    for column, run in enumerate(runs):
        if len(run.design):
            add_design(document, column, run.record, run.design)
    return document
