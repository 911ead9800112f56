"""The columns that a config names, for the people that it keeps."""

from collections.abc import Iterable

import pandas as pd

from cedcli.config.load import Settings
from cedcli.data.cells import frame_table
from cedcli.data.column import Column
from cedcli.data.formats import open_table
from cedcli.data.selection import keep_rows, one_row_each
from cedcli.data.table import ID_ROLES, Use, read_table
from cedcli.errors import InputError, suggestion

Role = tuple[tuple[str, ...], str | None]  # a key under data, and the column that it names


def _wanted_columns(settings: Settings, own: Iterable[Role]) -> dict[str, Use]:
    data, estimands, origins = settings.config.data, settings.config.estimands, settings.origins
    wanted: dict[str, Use] = {}
    problems = []

    def want(name: str, *key: str, shared_with: Iterable[str | None] = ()) -> None:
        role = ".".join(part for part in key if not part.isdigit())
        if name not in wanted:
            wanted[name] = Use(role, origins.describe(*key))
        elif name not in shared_with:
            reason = (
                " Choosing people by what happened after randomization would bias every effect."
            ) * (key[1] == "keep")
            problem = f"column '{name}' is already {wanted[name].role}.{reason}"
            problems.append(f"{origins.describe(*key)}: {problem}")

    roles = [*own, (("outcome",), data.outcome.column), (("event",), data.event_column)]
    roles += [((key,), getattr(data, key)) for key in ("cluster", "block", "frequency")]
    for key, name in roles:
        if name is not None:
            want(name, "data", *key)
    for name in data.plain_covariates:
        want(name, "data", "covariates", str(data.covariates.index(name)))
    for part, name in (("trials", data.trials), ("exposure", data.exposure)):
        if name is not None:  # what an outcome is out of may be a covariate too
            want(name, "data", part, shared_with=data.covariates)
    subgroups = [each.column for each in estimands.subgroups]
    baseline = [*data.covariates, data.block, data.trials, data.exposure, *subgroups]
    for index, name in enumerate(subgroups):
        want(name, "estimands", "subgroups", str(index), shared_with=baseline[: -len(subgroups)])
    if estimands.weights:
        want(estimands.weights, "estimands", "weights", shared_with=baseline)
    first_assignment = roles[0][1]
    baseline += [first_assignment, data.cluster, data.frequency, estimands.weights]
    for name in data.keep:
        want(name, "data", "keep", name, shared_with=baseline)
    problems += [
        f"{origins.describe('data', 'categorical')}: '{name}' must be in data.covariates too."
        for name in data.categorical
        if name not in data.covariates + subgroups
    ]
    usable = [name for name, use in wanted.items() if use.role not in ID_ROLES]
    problems += [
        f"{origins.describe('data', 'missing', name)}: '{name}' is not a column that can have "
        f"missing values here. {suggestion(name, usable)}"
        for name in (data.missing if isinstance(data.missing, dict) else ())
        if name not in usable
    ]
    if problems:
        raise InputError("\n".join(problems))
    return wanted


def read_columns(
    settings: Settings, frame: pd.DataFrame | None, own: Iterable[Role]
) -> dict[str, Column]:
    """The columns that every design has, and a design's `own`, the first assignment first."""
    data, wanted = settings.config.data, _wanted_columns(settings, own)
    if frame is None:
        table = open_table(settings.data_path, wanted, data.sheet)
    else:
        table = frame_table(frame)
    columns = read_table(table, wanted, data.decimal, data.missing)
    columns = keep_rows(columns, data.keep) if data.keep else columns
    return one_row_each(columns, data.frequency) if data.frequency else columns
