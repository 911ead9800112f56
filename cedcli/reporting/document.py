"""One or several runs, laid out as rows of text that any format can print."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

import pandas as pd

from cedcli.designs.effects import Effect, is_ratio
from cedcli.reporting import derived, encouragement, judgement, sequential, wording
from cedcli.reporting.figures import (
    Figures,
    chance,
    decimals_for,
    design_figures,
    enough_decimals,
    posterior_figures,
    reliable_decimals,
    spread_of,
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


@dataclass
class Table:
    point: str  # what its first figure is
    columns: tuple[str, ...] = ()  # unless they are that, an interval and a chance
    sections: dict[str, Section] = field(default_factory=dict)  # by title
    levels: dict[int, str] = field(default_factory=dict)  # of each run's intervals

    def heads(self) -> list[str]:
        """For one run alone."""
        chance = ["P(>0)"] * (self.point == "mean")
        return [*self.columns] or [self.point, f"{self.levels[0]} interval", *chance]

    def head(self, run: int) -> str:
        """For one run among several."""
        return ", ".join(self.columns[:2]) or f"{self.point} ({self.levels.get(run, '-')})"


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


def words_for(record: wording.Record) -> ModuleType:
    return sequential if record["config"]["design"] == "sequential" else encouragement


def account_of(name: str, record: wording.Record, warnings: list[str]) -> Account:
    """Of a run, or of a check, which has no verdict."""
    words, footnotes = words_for(record), list[str]()
    if "verdict" in record:
        footnotes = [
            *words.footnotes(record),
            *wording.footnotes(record),
            *judgement.sentences(record),
        ]
    level = percent(record["config"]["estimands"]["interval"])
    return Account(name, level, warnings, [*words.description(record)], footnotes)


def percent(interval: float) -> str:
    return f"{100 * interval:g}%"


def fill(
    table: Table,
    document: Document,
    column: int,
    blocks: list[wording.Block],
    rows: Mapping[Any, Any],
    figures: Callable[[Any, int, bool], Figures],
    *,
    by_row: bool = False,
) -> None:
    """Lines with one unit share their decimals, or fewer in a block that has noisier ones."""
    accounts, by_unit = document.accounts, defaultdict(list)
    table.levels.setdefault(column, accounts[column].level)
    for line in (line for block in blocks for line in block.lines):
        by_unit[line.unit].append(spread_of(rows.get(line.effect)))
    usual = {unit: decimals_for(spreads) for unit, spreads in by_unit.items()}
    for block in (block for block in blocks if block.lines):
        section = table.sections.setdefault(block.title, Section())
        if block.basis:
            section.bases.setdefault(block.basis, []).append(accounts[column].name)
        for line in block.lines:
            alike = (
                rows.get(e.effect)
                for e in ([line] if by_row else block.lines)
                if e.unit == line.unit
            )
            decimals = reliable_decimals(usual[line.unit], alike)
            decimals = enough_decimals(decimals, rows.get(line.effect))
            blank = Row(line.label, line.name, [Figures()] * len(accounts))
            own = section.rows.setdefault(line.effect, blank)
            own.figures[column] = figures(rows.get(line.effect), decimals, block.signed)


def add_posterior(document: Document, column: int, run: Run) -> None:
    record, shape = run.record, run.record["verdict"]["shape"]
    rows = run.rows
    blank = "withheld" if shape and shape["withheld"] else "undefined"

    def figures(row: Any, decimals: int, signed: bool) -> Figures:
        if math.isnan(row.mean):
            return Figures(blank)
        if row.estimand.startswith("best_"):
            return Figures(chance(row.mean))
        if is_ratio(row.estimand):
            return posterior_figures(row._replace(mean=row.median), 2, signed)
        return posterior_figures(row, decimals, signed)

    for population in record["config"]["estimands"]["population"]:
        table = document.tables.setdefault(wording.POPULATIONS[population], Table("mean"))
        blocks = [
            block._replace(lines=[line for line in block.lines if line.effect in rows])
            for block in derived.all_blocks(words_for(record).blocks, record, population, rows)
        ]
        fill(table, document, column, blocks, rows, figures)
        table.levels.update({column: percent(run.interval)} if run.interval else {})


def add_design(
    document: Document, column: int, record: wording.Record, design: pd.DataFrame
) -> None:
    fill(
        document.tables.setdefault(wording.DESIGN_BASED, Table("estimate")),
        document,
        column,
        [*words_for(record).design_blocks(record, design)],
        {Effect(*row[:4]): row for row in design.itertuples(index=False)},
        lambda row, decimals, _: design_figures(row, decimals),
    )
