"""A document as plain text, 80 columns wide."""

import textwrap
from collections.abc import Iterator
from typing import Any

from cedcli.reporting.document import Account, Document, Row, Table
from cedcli.text import printable

WIDTH = 80


def wrap(text: str, indent: str = "", hanging: str = "") -> Iterator[str]:
    for paragraph in text.split("\n"):
        yield from textwrap.wrap(
            printable(paragraph),
            WIDTH,
            initial_indent=indent,
            subsequent_indent=indent + hanging,
            break_on_hyphens=False,
        )


def columns(rows: list[list[str]]) -> Iterator[str]:
    """The first to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = " " * (1 + (sum(widths) + 2 * len(widths) - 2 <= WIDTH))
    for first, *others in rows:
        cells = map(str.rjust, others, widths[1:], strict=True)
        yield gap.join([printable(first).ljust(widths[0]), *cells])


def _cells(row: Row, runs: list[int], alone: bool) -> list[list[str]]:
    """A row's lines. Side by side, each interval goes under its mean."""
    start, figures = [f"  {printable(row.label)}", row.name], [row.figures[run] for run in runs]
    if alone:
        return [[*start, *figures[0]]]
    if not any(each.mean for each in figures):
        return []
    return [[*start, *(each.mean for each in figures)], ["", "", *(e.interval for e in figures)]]


def _header(accounts: list[Account], table: Table, runs: list[int]) -> list[list[str]]:
    if len(accounts) == 1:
        return [["", "name", *table.heads(), ""][:5]]
    names = [accounts[run].name for run in runs]
    names = [name if len(name) <= 18 else f"...{name[-15:]}" for name in names]
    return [
        ["", "name", *names],
        ["", "", *map(table.head, runs)],
    ]


def _widths(accounts: list[Account], table: Table, runs: list[int]) -> list[int]:
    lines = _header(accounts, table, runs) + [
        line
        for section in table.sections.values()
        for row in section.rows.values()
        for line in _cells(row, runs, len(accounts) == 1)
    ]
    return [max(map(len, column)) for column in zip(*lines, strict=True)]


def _panels(accounts: list[Account], table: Table) -> list[list[int]]:
    """As many runs side by side as fit."""
    panels = [[0]]
    for run in range(1, len(accounts)):
        widths = _widths(accounts, table, [*panels[-1], run])
        if sum(widths) + len(widths) - 1 <= WIDTH:
            panels[-1].append(run)
        else:
            panels.append([run])
    return panels


def _panel(accounts: list[Account], table: Table, runs: list[int]) -> Iterator[str]:
    widths = _widths(accounts, table, runs)
    gap = " " * min(max((WIDTH - sum(widths)) // (len(widths) - 1), 1), 3)

    def aligned(cells: list[str]) -> str:
        pairs = enumerate(zip(cells, widths, strict=True))
        return gap.join(c.ljust(w) if at < 2 else c.rjust(w) for at, (c, w) in pairs).rstrip()

    yield from map(aligned, _header(accounts, table, runs))
    for title, section in table.sections.items():
        lines = [
            line for row in section.rows.values() for line in _cells(row, runs, len(accounts) == 1)
        ]
        if lines:
            yield from wrap(title)
            yield from map(aligned, lines)
            for note in section.notes():
                yield from wrap(note, "    ")
            yield ""


def heading(account: Account) -> Iterator[str]:
    yield from wrap(account.name)
    for sentence in (*account.warnings, *account.description):
        yield from wrap(sentence, "  ", "  ")
    yield ""


def tables(document: Document) -> Iterator[str]:
    for title, table in document.tables.items():
        for runs in _panels(document.accounts, table):
            yield from (title, "-" * WIDTH, *_panel(document.accounts, table, runs))


def _lines(document: Document) -> Iterator[str]:
    accounts = document.accounts
    for account in accounts:
        yield from heading(account)
    yield from tables(document)
    for account in accounts:
        for sentence in account.footnotes:
            yield from wrap(sentence if len(accounts) == 1 else f"{account.name}: {sentence}")


def as_text(document: Document) -> str:
    return "\n".join(_lines(document))


def sensitivity_as_text(analyses: dict[str, Any]) -> str:
    lines = []
    for analysis in (each for each in analyses.values() if "skipped" not in each):
        lines += [analysis["title"], "-" * WIDTH]
        lines += [line for each in analysis["sentences"] for line in wrap(each, "", "  ")] + [""]
    if skipped := [each for each in analyses.values() if "skipped" in each]:
        lines += ["Skipped", "-" * WIDTH]
        lines += [
            line for e in skipped for line in wrap(f"{e['title']}: {e['skipped']}.", "", "  ")
        ]
    return "\n".join(lines).rstrip()
