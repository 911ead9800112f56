"""What fitting again into a folder that holds a run should do."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cedcli.errors import InputError
from cedcli.runs.folder import FILES, RECORD, read_record

IMMATERIAL = ("output", "data.path")
# Whatever effects are averaged by is a covariate too.
IN_THE_MODEL = ("estimands.subgroups", "estimands.average", "estimands.weights")
# The others of these leave the posterior and the chains as they were.
REPLAYABLE = (
    "estimands.",
    "assumptions.homogeneity",
    "model.trust_shape",
    "mcmc.target_ess",
    "mcmc.draws",
    "mcmc.max_draws",
)


class Earlier(NamedTuple):
    up_to_date: bool = False
    draws: int = 0  # for each chain; a replay keeps at least as many


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def compare_with_folder(folder: Path, config: Mapping[str, Any], data_hash: str) -> Earlier:
    """Raises if fitting would lose results that the new run cannot reproduce."""
    if not (folder / RECORD).exists():
        return Earlier()
    record = read_record(folder)
    before, now = dict(_flatten(record["config"])), dict(_flatten(config))
    changed = [key for key in now | before if before.get(key) != now.get(key)]
    changed = [key for key in changed if key not in IMMATERIAL]
    conflicts = [
        f"{key} was {_show(before.get(key))} and is now {_show(now.get(key))}"
        for key in changed
        if key in IN_THE_MODEL or not key.startswith(REPLAYABLE)
    ]
    if record["data_hash"] != data_hash:
        conflicts.append("the data have changed")
    draws = record["sampling"]["draws"]
    if (now["mcmc.draws"] or now["mcmc.max_draws"] or draws) < draws:
        conflicts.append(f"it has {draws:,} draws a chain, more than are now asked for")
    if conflicts:
        raise InputError(
            f"{folder} holds a different run:\n"
            + "".join(f"  {conflict}\n" for conflict in conflicts)
            + "Add --overwrite to replace it, or choose another --output."
        )
    return Earlier(not changed and all((folder / name).exists() for name in FILES), draws)


def _show(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{k}: {_show(v)}' for k, v in value.items() if v is not None)}}}"
    return "left out" if value is None else str(value)
