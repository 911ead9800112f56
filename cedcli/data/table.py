"""The columns that a config names, out of a table."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from cedcli.config.rows import Codes
from cedcli.data.cells import Cells, Request, Table, check_size
from cedcli.data.column import Column, Source
from cedcli.data.numbers import SAMPLE, evidence
from cedcli.errors import InputError, suggestion
from cedcli.text import fold

ID_ROLES = ("data.cluster", "data.block")


class Use(NamedTuple):
    role: str  # the config key that names the column
    place: str  # that key with its line


def locate(table: Table, wanted: Mapping[str, Use]) -> list[int]:
    """Each wanted column's place. Letter case matters only where it tells two apart."""
    names, source = table.header, table.name
    folded, places, problems = [fold(name) for name in names], dict[int, str](), []
    for name, (role, place) in wanted.items():
        found = [at for at, given in enumerate(names) if given == name]
        found = found or [at for at, given in enumerate(folded) if given == fold(name)]
        if not found:
            advice = suggestion(name, [given[:40] for given in names if given])
            if role == "data.covariates" and {":", "*"} & {*name}:
                advice = "For an interaction, list a, b and a:b."
            elif "," in name:
                advice = f"For several, write [{name}]."
            problems.append(f"{place}: {source} has no column '{name}'. {advice}")
        elif len(found) > 1:
            problems.append(f"{place}: {source} has {len(found)} columns named '{name}'.")
        elif found[0] in places:
            problems.append(f"{place}: column '{name}' is already {places[found[0]]}.")
        else:
            places[found[0]] = role
    if problems:
        raise InputError("\n".join(problems))
    return list(places)


def _usual_decimal(columns: list[Cells], separator: str | None) -> str | None:
    """Semicolons come from countries that may group thousands with a point."""
    texts = (cells.text[:SAMPLE] for cells in columns if cells.text is not None)
    shown = sum(map(evidence, texts), Counter(cells.mark for cells in columns if cells.mark))
    if len(shown) == 1:
        return next(iter(shown))
    return None if separator == ";" or shown else "."


def _with_codes(column: Column, missing: Codes) -> Column:
    if isinstance(missing, list):
        return column if column.role in ID_ROLES else replace(column, missing_codes=tuple(missing))
    codes = tuple(missing.get(column.name, ()))
    return replace(column, missing_codes=codes, vetted=column.name in missing)


def read_table(
    table: Table, wanted: Mapping[str, Use], decimal: str | None, missing: Codes | None = None
) -> dict[str, Column]:
    check_size(table.name, 0, len(table.header))
    places = locate(table, wanted)
    ids = [at for at, use in zip(places, wanted.values(), strict=True) if use.role in ID_ROLES]
    rows, columns = table.read(Request(places, ids, decimal))
    if not len(rows):
        raise InputError(f"{table.name} has no rows of data.")
    source = Source(table.name, rows, decimal, _usual_decimal(columns, table.separator))
    return {
        name: _with_codes(Column(name, use.role, cells, source), missing or [])
        for (name, use), cells in zip(wanted.items(), columns, strict=True)
    }
