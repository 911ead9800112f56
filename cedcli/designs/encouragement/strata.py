"""Which principal strata a trial has, and which of them each person could be in."""

from typing import NamedTuple

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.data.column import Column
from cedcli.designs.uptake import find_types
from cedcli.errors import InputError


class Strata(NamedTuple):
    names: tuple[str, ...]
    possible: Array  # (person, stratum)
    excluded: tuple[str, ...]  # those under the exclusion restriction
    ignorable: tuple[str, ...]  # those that principal ignorability ties to the compliers
    notes: list[str]


def find_strata(settings: Settings, column: Column, arm: Array, uptake: Array) -> Strata:
    assumptions = settings.config.assumptions
    names, possible, notes = find_types(assumptions, column, arm, uptake)
    tied = []
    for key in ("exclusion", "principal_ignorability"):
        given = getattr(assumptions, key)
        for stratum in () if isinstance(given, bool) else given:
            if stratum not in names and assumptions.strata is not None:
                place = settings.origins.describe("assumptions", key)
                raise InputError(f"{place}: {stratum} is not in assumptions.strata. Remove it.")
            if stratum not in names:
                notes.append(f"With no {stratum} in the model, {key} for it changes nothing.")
        own = [name for name in names if name != "complier"]
        tied.append(tuple(name for name in own if given is True or name in (given or ())))
    if len(names) == 1 and settings.config.priors.strata.model_fields_set:
        notes.append("With only compliers in the model, priors.strata changes nothing.")
    return Strata(tuple(names), possible, tied[0], tied[1], notes)
