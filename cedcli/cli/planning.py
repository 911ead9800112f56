"""`ced simulate` and `ced calibrate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import cedcli
from cedcli.cli import options
from cedcli.cli.exits import UNTRUSTED, plain_failures


def simulate(
    config: options.ConfigPath,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: results/<config name>_trial.")
    ] = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files.")] = False,
    quiet: options.Quiet = False,
) -> None:
    """Write a synthetic trial, its true effects, and a config that fits it.

    The truth is the config's simulation section or, without one, a draw from a fit of its data.

    \b
    Example: ced simulate configs/bednets_simulated.yaml --set mcmc.seed=2
    """
    with plain_failures():
        from cedcli.calibration.text import truth_as_text
        from cedcli.simulation.files import CONFIG, DATA, TRUTH

        folder = output or Path("results", f"{config.stem}_trial")
        given = options.given(folder, assignments, workers, overwrite, quiet)
        trial = cedcli.simulate(config, **given)
        print(truth_as_text(trial.truth))
        print(
            f"\nWrote {len(trial.data):,} simulated people to {folder / DATA}, and {TRUTH}. Next:"
        )
        print(f"  ced fit {shlex.quote(str(folder / CONFIG))}")


def calibrate(
    config: options.ConfigPath,
    replicates: options.Replicates = 200,
    clusters: options.Clusters = None,
    people: options.People = None,
    ranks: options.Ranks = False,
    output: options.CalibrationOutput = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    shard: options.Shard = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Simulate and fit many trials, for each effect's bias, coverage and power.

    The truth is the config's simulation section or, without one, draws from a fit of its data.
    Repeat the command to resume it, or with more --replicates to extend it.

    \b
    Example: ced calibrate configs/bednets_simulated.yaml --clusters 20,40,80
    """
    with plain_failures():
        from cedcli.calibration.text import calibration_as_text

        given = options.given(output, assignments, workers, overwrite, quiet)
        given |= options.study(replicates, clusters, people, ranks)
        if found := cedcli.calibrate(config, shard=shard, **given):
            print(calibration_as_text(found))
            if found.problems:
                raise typer.Exit(UNTRUSTED)
