"""A command as a Slurm job array and the job that gathers it, in two plain scripts."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cedcli.errors import InputError
from cedcli.jobs.files import whole_file

SCRIPTS = "slurm"
OURS = re.compile(r"--array(=.*)?|-a.*|--wrap(=.*)?|--test-only")
GIVES_CPUS = re.compile(r"--cpus.*|-c.*")

SCRIPT = """\
#!/bin/bash
# Written by ced submit: {purpose}
{directives}

cd {directory} || exit 2

trap 'near_limit=yes; kill -USR1 $!' USR1
trap 'kill -TERM $!' TERM
# In the background, because bash would otherwise hold signals back until it ended.
{command} &
ced=$!
while kill -0 $ced 2>/dev/null; do wait $ced; done
wait $ced
status=$?

# 75 means that it stopped with its work saved, and 138 that it had not yet begun.
if [[ $near_limit && $status =~ ^(75|138)$ && ${{SLURM_RESTART_COUNT:-0}} -lt 20 ]]; then
    scontrol requeue "{job}"
fi
exit $status
"""


def _word(text: str) -> str:
    """As sbatch reads a directive, which is not as a shell would."""
    if not text.isprintable():
        raise InputError(f"{text!r} has a line break or control code, which sbatch cannot take.")
    name, value = re.fullmatch(r"(--[\w-]+=|)(.*)", text).groups()  # type: ignore[union-attr]
    plain = re.fullmatch(r"[\w%+,./:=@-]+", value)
    return text if plain else name + '"' + re.sub(r'(["\\])', r"\\\1", value) + '"'


def _directives(options: Sequence[str]) -> list[str]:
    """One line for each option, with any value that followed it."""
    lines: list[str] = []
    for text in options:
        if text.startswith("-"):
            lines.append(f"#SBATCH {_word(text)}")
        else:
            lines[-1] += f" {_word(text)}"
    return lines


@dataclass(frozen=True)
class Submission:
    name: str
    folder: Path
    arguments: Sequence[str]  # to ced, the command first
    tasks: int
    shards: int
    options: Sequence[str]  # the user's, for sbatch

    def __post_init__(self) -> None:
        if self.options and not self.options[0].startswith("-"):
            raise InputError(
                f"'{self.options[0]}' is not an sbatch option: it starts with no dash."
            )
        for option in filter(OURS.fullmatch, self.options):
            raise InputError(
                f"ced submit cannot pass on {option}. Size the array with --shards, and see the "
                "scripts with --dry-run."
            )
        if "\\" in str(self.folder.absolute()):
            raise InputError(f"Slurm cannot write a log under {self.folder}: it has a backslash.")

    def _script(self, *, array: bool) -> tuple[Path, str]:
        verb, place = self.arguments[0], self.folder / SCRIPTS
        stem = f"{verb}-{'array' if array else 'gather'}"
        log = f"{str(place.absolute()).replace('%', '%%')}/{stem}{'-%a' * array}.log"
        # The gathering job may have to extend every task. A job's node is seldom smaller than this.
        cpus = min(-(-self.tasks // self.shards) if array else self.tasks, os.cpu_count() or 1, 8)
        own = [f"--job-name=ced-{self.name}{'-gather' * (not array)}"]
        own += [f"--array=1-{self.shards}" if array else "--kill-on-invalid-dep=yes"]
        own += [f"--cpus-per-task={cpus}"] * (not any(map(GIVES_CPUS.fullmatch, self.options)))
        own += [f"--output={log}", "--open-mode=append", "--requeue", "--signal=B:USR1@60"]
        # -P keeps the user's own Python files from standing in for libraries.
        command = shlex.join([sys.executable, "-P", "-m", "cedcli", *self.arguments])
        return place / f"{stem}.sbatch", SCRIPT.format(
            purpose="one shard each." if array else "gathers the shards, and does what is left.",
            directives="\n".join(_directives([*own, *self.options])),
            directory=shlex.quote(str(Path.cwd())),
            command=command + f' --shard "$SLURM_ARRAY_TASK_ID/{self.shards}"' * array,
            # The last task of an array has the number of the whole array.
            job="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" if array else "$SLURM_JOB_ID",
        )

    @property
    def scripts(self) -> dict[Path, str]:
        """The array's, then the gathering job's."""
        return dict(self._script(array=array) for array in (True, False))

    def send(self) -> tuple[str, str]:
        """The two jobs' numbers."""
        for path, text in self.scripts.items():
            with whole_file(path) as draft:
                draft.write_text(text, encoding="utf-8", errors="surrogateescape")
        first, second = self.scripts
        array = _sbatch(first)
        try:
            return array, _sbatch(second, f"--dependency=afterok:{array}")
        except InputError as error:
            raise InputError(f"{error}\nThe array, job {array}, is in the queue.") from None


def _sbatch(script: Path, *options: str) -> str:
    command = ["sbatch", "--parsable", *options, str(script.absolute())]
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise InputError(
            f"Cannot run sbatch: {error.strerror}. Submit from a node that has Slurm, or see the "
            "scripts with --dry-run."
        ) from None
    number = re.search(r"^(\d+)(;.*)?$", result.stdout, re.MULTILINE)
    if result.returncode or not number:
        raise InputError(f"Slurm refused {script}:\n{(result.stderr or result.stdout).strip()}")
    return number[1]
