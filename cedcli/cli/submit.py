"""`ced submit`: a command as a Slurm job array."""

import shlex
import warnings
from typing import Annotated, NamedTuple

import typer

from cedcli.cli import options
from cedcli.cli.exits import plain_failures
from cedcli.errors import InputError
from cedcli.jobs.allotment import gigabytes
from cedcli.jobs.slurm import Submission

USUAL_MEMORY = 2**30  # few sites give a job less


class Command(NamedTuple):
    summary: str
    tasks: str  # what it shares out


COMMANDS = {
    "fit": Command("Check the config and the data here, then fit on Slurm.", "groups of chains"),
    "sensitivity": Command("Run a finished fit's sensitivity analyses on Slurm.", "refits"),
}

app = typer.Typer(
    help="Run a command on Slurm, as a job array and a job that gathers it.\n\n"
    "\b\nExample: ced submit fit trial.yaml --dry-run",
    no_args_is_help=True,
    rich_markup_mode=None,
)

SbatchOptions = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SBATCH_OPTION", help="For both jobs, after --, as in -- --time=2:00:00"
    ),
]
Shards = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Jobs in the array. Default: one for each task."),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the scripts; write and send nothing.")
]


def _send(submission: Submission, *, dry_run: bool) -> None:
    scripts = submission.scripts
    if dry_run:
        for path, text in scripts.items():
            print(f"==> {path} <==\n{text}")
        array, gather = (shlex.quote(str(path)) for path in scripts)
        print(f"==> to submit <==\narray=$(sbatch --parsable {array})")
        print(f'sbatch --dependency="afterok:${{array%;*}}" {gather}')
    else:
        array, gather = submission.send()
        print(f"Submitted job {array}, an array of {submission.shards}; job {gather} gathers it.")
        print(f"The scripts and logs are in {next(iter(scripts)).parent}")


def _submit(
    context: typer.Context,
    config: options.ConfigPath,
    sbatch_options: SbatchOptions = None,
    output: options.Output = None,
    assignments: options.Assignments = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    shards: Shards = None,
    dry_run: DryRun = False,
) -> None:
    with plain_failures():
        from cedcli.api import plan_fit, plan_sensitivity
        from cedcli.config.load import parse_overrides
        from cedcli.reporting.progress import show_progress

        command, overrides = str(context.info_name), parse_overrides(assignments or [])
        fit = plan_fit(config, None, overrides, output, workers, overwrite)
        plan = fit if command == "fit" else plan_sensitivity(fit, None)
        with show_progress(quiet=False) as progress:
            if plan.up_to_date(progress):
                return
        if not plan.tasks:
            raise InputError("This takes no refit, so run it here, without submit.")
        if shards and shards > plan.tasks:
            raise InputError(
                f"--shards {shards}: there are only {plan.tasks} {COMMANDS[command].tasks} to "
                "share out. Ask for fewer shards."
            )
        arguments = [command, str(config.absolute()), f"--output={plan.folder.absolute()}"]
        arguments += [f"--set={each}" for each in assignments or []]
        arguments += [f"--workers={workers}"] * bool(workers)
        arguments += ["--overwrite"] * overwrite + ["--quiet"] * quiet
        submission = Submission(
            config.stem,
            plan.folder,
            arguments,
            plan.tasks,
            shards or plan.tasks,
            sbatch_options or [],
        )
        _send(submission, dry_run=dry_run)
        needed = 2 * plan.memory(range(plan.tasks), 1)
        if needed > USUAL_MEMORY and not any(e.startswith("--mem") for e in submission.options):
            advice = f"Each job may need {gigabytes(needed)} of memory. Ask for it with --mem."
            warnings.warn(advice, stacklevel=1)


for name, (summary, _) in COMMANDS.items():
    app.command(
        name,
        help=f"{summary}\n\n\b\nExample: ced submit {name} trial.yaml -- --time=2:00:00 --mem=4G",
        context_settings={"ignore_unknown_options": True},  # they are for sbatch
    )(_submit)
