"""The tables that are printed only when asked for: parameters, baseline and sensitivity."""

import math
from collections.abc import Iterator

import pandas as pd

from cedcli.designs.effects import Effect, focal
from cedcli.designs.randomization import ARMS
from cedcli.reporting.document import Document, Table, fill, percent
from cedcli.reporting.figures import Figures, decimals_for, number, posterior_figures
from cedcli.reporting.names import effect_name
from cedcli.reporting.wording import Block, Line
from cedcli.runs.folder import Run, results_for

BASELINE = "At baseline"


def _key(*parts: object) -> Effect:
    return Effect(repr(parts), "", "", "")


def add_parameters(document: Document, column: int, run: Run) -> None:
    rows, blocks = {}, dict[str, Block]()
    for row in run.parameters.itertuples(index=False):
        role, _, labels = str(row.parameter).removesuffix("]").partition("[")
        rows[key := _key(row.parameter)] = row
        block = blocks.setdefault(role, Block(role, "", []))
        block.lines.append(Line(labels or "all", key, "", str(row.parameter)))
    table = document.tables.setdefault("Parameters, in your units", Table("mean"))
    fill(table, document, column, [*blocks.values()], rows, posterior_figures, by_row=True)
    table.levels.update({column: percent(run.interval)} if run.interval else {})


def add_baseline(document: Document, column: int, run: Run) -> None:
    table = document.tables.setdefault(BASELINE, Table("mean", columns=(*ARMS, "gap in SDs")))
    rows = {_key(row.covariate): row for row in baseline_table(run).itertuples(index=False)}

    def figures(row: pd.Series, *_: object) -> Figures:
        decimals = 1 + decimals_for([max(abs(row.control), abs(row.encouraged))])
        values = zip(
            (row.control, row.encouraged, row.standardized_difference),
            (decimals, decimals, 2),
            strict=True,
        )
        return Figures(*("-" if math.isnan(value) else number(value, own) for value, own in values))

    lines = [Line(str(row.covariate), key, "") for key, row in rows.items()]
    block = Block("Covariates", "Means of the recorded values.", lines)
    fill(table, document, column, [block], rows, figures)


def baseline_table(run: Run) -> pd.DataFrame:
    columns = ["covariate", *ARMS, "standardized_difference", "p_value"]
    stored = run.record["aggregates"]["balance"] if run.record["aggregates"] else []
    return pd.DataFrame(stored, columns=columns).astype(dict.fromkeys(columns[1:], float))


def _departures(run: Run) -> Iterator[tuple[str, str, pd.DataFrame]]:
    assert run.sensitivity
    table = run.sensitivity.table
    effects = [
        each._replace(population=own) for each in focal(run.keys) for own in ("super", "finite")
    ]
    for name, analysis in run.sensitivity.record["analyses"].items():
        for effect in effects:
            own = results_for(table[table["analysis"] == name], effect)
            yield analysis["title"], effect_name(effect), own


def add_sensitivity(document: Document, column: int, run: Run) -> None:
    for title, name, own in _departures(run):
        rows, lines = {}, []
        for row in own.itertuples(index=False):
            rows[key := _key(row.setting, row.value)] = row
            label = f"{row.value:g}" if row.analysis != "influence" else "without"
            lines.append(Line(label, key, str(row.setting)))
        if lines:
            table = document.tables.setdefault(title, Table("mean"))
            fill(table, document, column, [Block(name, "", lines)], rows, posterior_figures)
