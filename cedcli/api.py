"""The functions behind the commands."""

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from cedcli.config.load import ConfigSource, load_settings
from cedcli.config.relevance import check_relevance
from cedcli.designs.encouragement.trial import read_trial
from cedcli.errors import InputError, UntrustedRunWarning, suggestion
from cedcli.reporting.formats import FORMATS
from cedcli.reporting.progress import show_progress
from cedcli.runs.fitting import fit_into, resolved_config
from cedcli.runs.folder import FILES, Run, check_writable, newest_run, read_run
from cedcli.runs.repeat import Earlier, compare_with_folder
from cedcli.runs.workers import allotted_cpus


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
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    settings = load_settings(config, overrides)
    for note in check_relevance(settings):
        warnings.warn(note, stacklevel=2)
    trial = read_trial(settings, data)
    folder = settings.output if output is None else Path(output)
    earlier = Earlier()
    if not overwrite:
        earlier = compare_with_folder(folder, resolved_config(settings, trial), trial.fingerprint())
    if not earlier.up_to_date:
        check_writable(folder)
        with show_progress(quiet=quiet) as progress:
            fit_into(
                folder,
                settings,
                trial,
                workers=workers or allotted_cpus(),
                progress=progress,
                least_draws=earlier.draws,
            )
    if not quiet:
        news = "Nothing has changed since the run in" if earlier.up_to_date else "Wrote"
        print(f"{news} {folder}", file=sys.stderr)
    return load_run(folder)


def load_run(run: str | Path | None = None) -> Run:
    """Open a run by its folder or its config; with neither, the newest under `results/`."""
    path = newest_run() if run is None else Path(run)
    if path.is_file():
        path = path.parent if path.name in FILES else load_settings(path).output
    loaded = read_run(path)
    for problem in loaded.problems:
        warnings.warn(f"{path} is not to be trusted. {problem}", UntrustedRunWarning, stacklevel=2)
    return loaded


def summarize(*runs: Run | str | Path, format: str = "table") -> str:
    """The tables of one run, or of several side by side: table, csv, json, markdown or latex."""
    if format not in FORMATS:
        raise InputError(f"'{format}' is not a format. {suggestion(format, FORMATS)}")
    loaded = [run if isinstance(run, Run) else load_run(run) for run in runs]
    return FORMATS[format](loaded or [load_run()])
