"""One or several runs, laid out as rows of text that any format can print."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from cedcli.designs.encouragement.contrasts import Effect
from cedcli.reporting import design_rows, judgement, wording
from cedcli.reporting.figures import Figures, decimals_for, design_figures, posterior_figures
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


def level_of(record: wording.Record) -> str:
    return f"{100 * record['config']['estimands']['interval']:g}%"


def _account(name: str, run: Run) -> Account:
    record = run.record
    return Account(
        name,
        level_of(record),
        [f"NOT TO BE TRUSTED. {problem}" for problem in run.problems],
        list(wording.description(record)),
        [*wording.footnotes(record), *judgement.sentences(record)],
    )


def _fill(
    table: Table,
    accounts: list[Account],
    column: int,
    blocks: Iterable[wording.Block],
    figures: Callable[[Effect, wording.Block], Figures],
) -> None:
    for block in blocks:
        section = table.sections.setdefault(block.title, Section())
        section.bases.setdefault(block.basis, []).append(accounts[column].name)
        for label, effect, paper in block.lines:
            row = section.rows.setdefault(effect, Row(label, paper, [Figures()] * len(accounts)))
            row.figures[column] = figures(effect, block)


def _add_posterior(document: Document, column: int, run: Run) -> None:
    record, effects = run.record, run.effects
    rows: dict[Any, Any] = {
        row[: len(Effect._fields)]: row for row in effects.itertuples(index=False)
    }
    is_share = effects["estimand"] == "share"
    decimals = {
        share: decimals_for(effects["sd"][is_share == share].tolist()) for share in (False, True)
    }
    shape = record["verdict"]["shape"]
    blank = "withheld" if shape and shape["withheld"] else "undefined"

    def figures(effect: Effect, block: wording.Block) -> Figures:
        return posterior_figures(
            rows[effect], decimals[effect.estimand == "share"], block.signed, blank
        )

    for population in record["config"]["estimands"]["population"]:
        table = document.tables.setdefault(wording.POPULATIONS[population], Table("mean", {}))
        _fill(table, document.accounts, column, wording.blocks(record, population), figures)


def add_design(
    document: Document, column: int, record: wording.Record, design: pd.DataFrame
) -> None:
    rows: dict[Any, Any] = {Effect(*row[:4]): row for row in design.itertuples(index=False)}
    errors = {
        name: design["se"][design["estimand"] == name].tolist() for name in ("ITT", "ITT_uptake")
    }

    def figures(effect: Effect, block: wording.Block) -> Figures:
        return design_figures(
            rows.get(effect), decimals_for(errors.get(effect.estimand, errors["ITT"]))
        )

    table = document.tables.setdefault(design_rows.TITLE, Table("estimate", {}))
    _fill(table, document.accounts, column, design_rows.blocks(record, design), figures)


def lay_out(runs: Sequence[Run]) -> Document:
    document = Document([*map(_account, run_names(runs), runs)], {})
    for column, run in enumerate(runs):
        _add_posterior(document, column, run)
    for column, run in enumerate(runs):
        if len(run.design):
            add_design(document, column, run.record, run.design)
    return document
