"""What fitting again into a folder that holds a run, or part of one, should do."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cedcli.errors import InputError
from cedcli.jobs.files import current
from cedcli.jobs.store import Store
from cedcli.runs.folder import RECORD, RESULT_FILES, read_record
from cedcli.runs.identity import chains_key, moves_chains, settings_of, software
from cedcli.runs.unfinished import COMMAND

Record = Mapping[str, Any]


class Earlier(NamedTuple):
    up_to_date: bool = False
    draws: int = 0  # for each chain of a finished run; the new one keeps at least as many


def _show(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{k}: {_show(v)}' for k, v in value.items() if v is not None)}}}"
    return "left out" if value is None else str(value)


def changed_keys(record: Record, description: Record) -> list[str]:
    before, now = settings_of(record), settings_of(description)
    return [key for key in now | before if before.get(key) != now.get(key)]


def _conflicts(record: Record, description: Record) -> Iterator[str]:
    before, now = settings_of(record), settings_of(description)
    for key in filter(moves_chains, changed_keys(record, description)):
        yield f"{key} was {_show(before.get(key))} and is now {_show(now.get(key))}"
    if record["data_hash"] != description["data_hash"]:
        yield "the data have changed"


def _refusal(heading: str, conflicts: list[str], advice: str) -> InputError:
    return InputError("\n".join([f"{heading}:", *(f"  {each}" for each in conflicts), advice]))


def compare_with_finished(folder: Path, description: Record) -> Earlier:
    """Raises if fitting would lose results that the new run cannot reproduce."""
    if not current(folder, RECORD).exists():
        return Earlier()
    record, mcmc = read_record(folder), description["config"]["mcmc"]
    conflicts, draws = list(_conflicts(record, description)), record["sampling"]["draws"]
    if (mcmc["draws"] or mcmc["max_draws"] or draws) < draws:
        conflicts.append(f"it has {draws:,} draws a chain, more than are now asked for")
    if conflicts:
        advice = "Add --overwrite to replace it, or choose another --output."
        raise _refusal(f"{folder} holds a different run", conflicts, advice)
    whole = all(current(folder, name).exists() for name in RESULT_FILES)
    return Earlier(whole and not changed_keys(record, description), draws)


def refuse_other_checkpoints(folder: Path, description: Record) -> None:
    """A shard that saw other data or settings must not pass unnoticed, nor its work be lost."""
    for store in Store.every(folder, COMMAND):
        if store.key == chains_key(description) or not store.labels():
            continue
        conflicts = ["its manifest is damaged"]
        if manifest := store.manifest():
            conflicts = list(_conflicts(manifest, description))
            if manifest["software"] != software():
                conflicts.append(f"it ran on {manifest['software']}, and this is {software()}")
        raise _refusal(
            f"{folder} holds unfinished work from a different run",
            conflicts,
            f"Put that back to resume it, or choose another --output. To give it up, add "
            f"--overwrite or delete {store.path}",
        )
