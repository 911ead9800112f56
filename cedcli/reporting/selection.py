"""Which of a run's tables to give, and at what interval."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cedcli.errors import InputError
from cedcli.reporting import extras
from cedcli.reporting.document import Document, account_of, add_design, add_posterior, run_names
from cedcli.runs.folder import Run
from cedcli.runs.statistics import interval_ends


class Choice(NamedTuple):
    frame: Callable[[Run], pd.DataFrame | None]
    add: Callable[[Document, int, Run], None]
    absence: str = ""  # why a run may not have it


TABLES = {
    "effects": Choice(lambda run: run.effects, add_posterior),
    "design": Choice(
        lambda run: run.design,
        lambda document, column, run: add_design(document, column, run.record, run.design),
        "It was fitted before ced gave one.",
    ),
    "parameters": Choice(lambda run: run.parameters, extras.add_parameters),
    "baseline": Choice(
        extras.baseline_table,
        extras.add_baseline,
        "It has no covariates, or was fitted before ced stored them.",
    ),
    "sensitivity": Choice(
        lambda run: run.sensitivity.table if run.sensitivity else None,
        extras.add_sensitivity,
        "Make one with: ced sensitivity CONFIG",
    ),
}


def frame_of(run: Run, table: str) -> pd.DataFrame:
    frame = TABLES[table].frame(run)
    if frame is None or not len(frame):
        raise InputError(f"{run.folder} has no {table} table. {TABLES[table].absence}")
    return frame


def at_interval(run: Run, interval: float) -> Run:
    """From the draws. The other tables keep the level at which they were computed."""
    if not 0.5 <= interval < 1:
        raise InputError(f"The interval must be from 0.5 to below 1, as in 0.9, not {interval:g}.")
    tables = {}
    for name in ("effects", "parameters"):
        ends = np.array(
            [interval_ends(each, interval) for each in np.moveaxis(run.draws(name), 2, 0)]
        )
        tables[name] = getattr(run, name).assign(lower=ends[:, 0], upper=ends[:, 2])
    return replace(run, interval=interval, **tables)


def lay_out(runs: Sequence[Run], table: str | None = None) -> Document:
    """Without a `table`, the effects and, where a run has it, the design-based one."""
    accounts = [
        account_of(name, run.record, [f"NOT TO BE TRUSTED. {each}" for each in run.problems])
        for name, run in zip(run_names(runs), runs, strict=True)
    ]
    document = Document(accounts, {})
    for name in [table] if table else ["effects", "design"]:
        for column, run in enumerate(runs):
            if table or len(getattr(run, name)):
                frame_of(run, name)
                TABLES[name].add(document, column, run)
    return document
