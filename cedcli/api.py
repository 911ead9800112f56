"""The functions behind the commands."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cedcli.analysis.findings import Check
from cedcli.config.load import ConfigSource, load_settings
from cedcli.designs.choice import read_study
from cedcli.errors import InputError, UntrustedRunWarning, suggestion
from cedcli.jobs.shard import Shard
from cedcli.jobs.sharing import carry_out, worker_count
from cedcli.reporting.formats import CHECK_FORMATS, FORMATS
from cedcli.reporting.progress import show_progress
from cedcli.reporting.selection import TABLES, at_interval
from cedcli.runs.folder import FILES, Run, newest_run, read_run

if TYPE_CHECKING:
    from cedcli.calibration.folder import Calibration
    from cedcli.calibration.running import Calibrating
    from cedcli.departures.running import Sensitivity
    from cedcli.runs.fitting import Fit
    from cedcli.simulation.files import SimulatedTrial


def check(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
) -> Check:
    """Read a trial as `fit` would and say what randomization alone shows. Nothing is written."""
    return read_study(load_settings(config, overrides), data).inspect()


def plan_fit(
    config: ConfigSource,
    data: pd.DataFrame | None,
    overrides: Mapping[str, object] | None,
    output: str | Path | None,
    overwrite: bool,
) -> Fit:
    from cedcli.runs.fitting import Fit  # only a fit needs the sampler's libraries

    folder = None if output is None else Path(output)
    return Fit(read_study(load_settings(config, overrides), data), folder, overwrite=overwrite)


def fit(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Fit a trial, write its run folder, and return the run.

    `config` is a YAML file's path, or a dict of the same shape. `data` stands in for its
    `data.path`. `overrides` maps dotted keys to values. Bad input raises `InputError` before any
    sampling; a run that is not to be trusted is returned with an `UntrustedRunWarning`.
    """
    plan = plan_fit(config, data, overrides, output, overwrite)
    with show_progress(quiet=quiet) as progress:
        plan.run(worker_count(workers), progress)
    return load_run(plan.folder)


def fit_shard(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    shard: str,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> None:
    """Run part K of N of a fit, given as "K/N". `fit`, with the same arguments, gathers them."""
    part = Shard.parse(shard)
    plan = plan_fit(config, data, overrides, output, overwrite)
    with show_progress(quiet=quiet) as progress:
        carry_out(plan, part, worker_count(workers), progress)


def plan_sensitivity(fit: Fit, data: pd.DataFrame | None) -> Sensitivity:
    from cedcli.departures.running import Sensitivity

    return Sensitivity(fit, data)


def sensitivity(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    shard: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Run:
    """Write sensitivity.csv into the run folder, and return the run, with its `sensitivity`.

    The trial is fitted first if need be. A `shard`, "K/N", needs a finished fit, and does only its
    part of the refits.
    """
    part = None if shard is None else Shard.parse(shard)
    plan = plan_fit(config, data, overrides, output, overwrite)
    if overwrite:  # only a different fit is replaced, so that the same command resumes
        with contextlib.suppress(InputError):
            plan = plan.again()
    with show_progress(quiet=quiet) as progress:
        if not (plan.finished or part):
            plan.run(worker_count(workers), progress)
            plan = plan.again()
        carry_out(plan_sensitivity(plan, data), part, worker_count(workers), progress)
    return load_run(plan.folder)


def simulate(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> SimulatedTrial:
    """A synthetic trial: its `data`, its `truth`, and a `config` that fits it.

    The truth is the config's `simulation` section or, without one, a draw from a fit of its data.
    Files are written only if there is an `output` folder.
    """
    from cedcli.simulation.source import Source

    source = Source(load_settings(config, overrides), data, [None])
    with show_progress(quiet=quiet) as progress:
        trial = source.one_trial(worker_count(workers), progress)
    if output is not None:
        trial.write(Path(output), overwrite=overwrite)
    return trial


def plan_calibration(
    config: ConfigSource,
    data: pd.DataFrame | None,
    overrides: Mapping[str, object] | None,
    output: str | Path | None,
    overwrite: bool,
    replicates: int,
    ranks: bool,
    **grid: Sequence[int],
) -> Calibrating:
    from cedcli.calibration.running import Calibrating

    settings, folder = load_settings(config, overrides), None if output is None else Path(output)
    return Calibrating(settings, data, folder, replicates, grid, ranks=ranks, overwrite=overwrite)


def calibrate(
    config: ConfigSource,
    data: pd.DataFrame | None = None,
    *,
    replicates: int = 200,
    clusters: Sequence[int] = (),
    people: Sequence[int] = (),
    ranks: bool = False,
    output: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    workers: int | None = None,
    shard: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Calibration | None:
    """Simulate and fit many trials. The result's `table` has bias, coverage and power.

    `clusters` or `people` are the sizes for a power curve. With `ranks`, the truths come from the
    priors and the table tests their ranks. A `shard`, "K/N", does its part and returns None.
    """
    from cedcli.calibration.folder import read_calibration

    part, grid = (
        None if shard is None else Shard.parse(shard),
        {"clusters": clusters, "people": people},
    )
    plan = plan_calibration(config, data, overrides, output, overwrite, replicates, ranks, **grid)
    with show_progress(quiet=quiet) as progress:
        carry_out(plan, part, worker_count(workers), progress)
    found = None if part else read_calibration(plan.folder)
    for problem in found.problems if found else ():
        warnings.warn(problem, UntrustedRunWarning, stacklevel=2)
    return found


def report(run: Run | str | Path | None = None, *, figures: str = "svg") -> Path:
    """Write report.html into a run's folder, and its `figures` as svg or pdf. Returns its path."""
    from cedcli.reporting.html.page import write_report

    return write_report(run if isinstance(run, Run) else load_run(run), figures)


def load_run(run: str | Path | None = None) -> Run:
    """Open a run by its folder or its config; with neither, the newest under `results/`."""
    path = newest_run() if run is None else Path(run)
    if path.is_file():
        path = path.parent if path.name in FILES else load_settings(path).output
    loaded = read_run(path)
    for problem in loaded.problems:
        warnings.warn(f"{path} is not to be trusted. {problem}", UntrustedRunWarning, stacklevel=2)
    return loaded


def summarize(
    *runs: Run | Check | str | Path,
    format: str = "table",
    table: str | None = None,
    interval: float | None = None,
) -> str:
    """The tables of one run, or of several side by side: table, csv, json, markdown or latex.

    `table` picks one of effects, design, parameters, baseline and sensitivity. `interval` is the
    probability in the effects' and parameters' intervals. A check has the first three formats.
    """
    checks = [run for run in runs if isinstance(run, Check)]
    if format not in (formats := CHECK_FORMATS if checks else FORMATS):
        raise InputError(f"'{format}' is not a format. {suggestion(format, formats)}")
    if table and table not in TABLES:
        raise InputError(f"'{table}' is not a table. {suggestion(table, TABLES)}")
    if checks and (len(runs) > 1 or table or interval):
        raise InputError("A check can only be summarized alone, and whole.")
    if checks:
        return CHECK_FORMATS[format](checks[0])
    fitted = [run for run in runs if not isinstance(run, Check)]
    loaded = [run if isinstance(run, Run) else load_run(run) for run in fitted] or [load_run()]
    if interval is not None:
        if table not in (None, "effects", "parameters"):
            raise InputError(
                f"The {table} table's intervals cannot be changed afterwards. Set "
                "estimands.interval, and run ced fit again; it will not sample."
            )
        loaded = [at_interval(run, interval) for run in loaded]
    return FORMATS[format](loaded, table)
