"""One or several runs, laid out as rows of text that any format can print."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cedcli.designs.encouragement.estimands import Effect
from cedcli.reporting import wording
from cedcli.runs.folder import Run


class Figures(NamedTuple):
    mean: str = ""
    interval: str = ""
    positive: str = ""


class Row(NamedTuple):
    label: str
    name: str
    figures: list[Figures]  # for each run


@dataclass
class Section:
    bases: dict[str, list[str]] = field(default_factory=dict)  # each wording, and whose it is
    rows: dict[Effect, Row] = field(default_factory=dict)

    def notes(self) -> list[str]:
        if len(self.bases) == 1:
            return list(self.bases)
        return [f"{', '.join(runs)}: {basis}" for basis, runs in self.bases.items()]


class Account(NamedTuple):
    """What is said about one run."""

    name: str
    level: str  # of its intervals
    warnings: list[str]
    description: list[str]
    footnotes: list[str]


class Document(NamedTuple):
    accounts: list[Account]
    tables: dict[str, dict[str, Section]]  # by title, then by section title


def run_names(runs: Sequence[Run]) -> list[str]:
    names = [run.folder.resolve().name for run in runs]
    return names if len(set(names)) == len(names) else [str(run.folder) for run in runs]


def _decimals(spreads: list[float]) -> int:
    """Enough to give a typical posterior SD two significant digits."""
    known = [spread for spread in spreads if 0 < spread < math.inf]
    return 1 - math.floor(math.log10(np.median(known))) if known else 3


def _number(value: float, decimals: int) -> str:
    text = f"{value:z,.{max(decimals, 0)}f}"
    return text if len(text) <= 9 else f"{value:z.3g}"


def _figures(row: Any, decimals: int, signed: bool) -> Figures:
    if math.isnan(row.mean):
        return Figures("undefined")
    if row.sd == 0:
        return Figures(f"{row.mean:.3g}", "exactly")
    mean, lower, upper = (_number(value, decimals) for value in (row.mean, row.lower, row.upper))
    chance = f"{row.p_positive:.2f}"
    chance = {"0.00": "<0.01", "1.00": ">0.99"}.get(chance, chance)
    return Figures(mean, f"({lower}, {upper})", chance if signed else "")


def _account(name: str, run: Run) -> Account:
    record = run.record
    return Account(
        name,
        f"{100 * record['config']['estimands']['interval']:g}%",
        [f"NOT TO BE TRUSTED. {problem}" for problem in run.problems],
        list(wording.description(record)),
        list(wording.footnotes(record)),
    )


def lay_out(runs: Sequence[Run]) -> Document:
    names = run_names(runs)
    tables: dict[str, dict[str, Section]] = {}
    for column, (name, run) in enumerate(zip(names, runs, strict=True)):
        results: dict[Any, Any] = {
            row[: len(Effect._fields)]: row for row in run.effects.itertuples(index=False)
        }
        for population in run.record["config"]["estimands"]["population"]:
            table = tables.setdefault(wording.POPULATIONS[population], {})
            is_share = run.effects["estimand"] == "share"
            for block in wording.blocks(run.record, population):
                section = table.setdefault(block.title, Section())
                section.bases.setdefault(block.basis, []).append(name)
                for label, effect, paper in block.lines:
                    row = section.rows.setdefault(
                        effect, Row(label, paper, [Figures()] * len(runs))
                    )
                    alike = run.effects["sd"][is_share == (effect.estimand == "share")]
                    row.figures[column] = _figures(
                        results[effect], _decimals(alike.tolist()), block.signed
                    )
    return Document([_account(name, run) for name, run in zip(names, runs, strict=True)], tables)
