"""How far an unfinished fit has got, from its manifest and the names of its checkpoints."""

import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from cedcli.errors import listing
from cedcli.jobs.store import Store

COMMAND = "fit"
LABEL = re.compile(r"attempt(\d+)-(adapted|drawn)(\d+)")


def label(attempt: int, iterations: int, *, sampling: bool) -> str:
    """They sort in the order in which they are reached."""
    return f"attempt{attempt}-{'drawn' if sampling else 'adapted'}{iterations:07}"


def _position(labels: list[str], plan: dict[str, Any]) -> str:
    matches = [match for each in labels if (match := LABEL.fullmatch(each))]
    if not matches:
        return "nothing saved yet"
    attempt, stage, count = int(matches[-1][1]), matches[-1][2], int(matches[-1][3])
    if stage == "adapted":
        done = f"{count:,} of {plan['warmup'][attempt]:,} warm-up iterations"
    elif count > plan["draws"]:
        done = f"{count:,} draws a chain, and running on until it converges"
    else:
        done = f"{count:,} of {plan['draws']:,} planned draws a chain"
    return done + ", after adapting again" * (attempt > 0)


def last_saved(store: Store) -> float:
    return store.path.stat().st_mtime


def how_far(folder: Path) -> str | None:
    """None if no fit is under way there."""
    stores = [(store, plan) for store in Store.every(folder, COMMAND) if (plan := store.manifest())]
    if not stores:
        return None
    store, manifest = max(stores, key=lambda pair: last_saved(pair[0]))
    plan, labels, groups = manifest["plan"], store.labels(), defaultdict(list)
    for index in range(plan["groups"]):
        groups[_position(labels.get(index, []), plan)].append(index + 1)
    saved = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(last_saved(store)))
    return (
        f"{folder} holds an unfinished fit, last saved at {saved}.\n"
        + "".join(
            f"  group{'s' * (len(own) > 1)} {listing(own)} of {plan['groups']}: {position}\n"
            for position, own in groups.items()
        )
        + "Unless it is still running, repeat its ced fit, without --shard, to finish it."
    )
