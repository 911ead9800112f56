"""A document as plain text, 80 columns wide."""

import textwrap
from collections.abc import Iterator

from cedcli.reporting.document import Account, Document, Row, Section

WIDTH = 80


def wrap(text: str, indent: str = "", hanging: str = "") -> Iterator[str]:
    """Control characters, which a label in the data could hold, become spaces."""
    for paragraph in text.split("\n"):
        printable = "".join(each if each.isprintable() else " " for each in paragraph)
        yield from textwrap.wrap(
            printable,
            WIDTH,
            initial_indent=indent,
            subsequent_indent=indent + hanging,
            break_on_hyphens=False,
        )


def _cells(row: Row, runs: list[int], alone: bool) -> list[list[str]]:
    """A row's lines. Side by side, each interval goes under its mean."""
    start, figures = [f"  {row.label}", row.name], [row.figures[run] for run in runs]
    if alone:
        return [[*start, *figures[0]]]
    if not any(each.mean for each in figures):
        return []
    return [[*start, *(each.mean for each in figures)], ["", "", *(e.interval for e in figures)]]


def _header(accounts: list[Account], runs: list[int]) -> list[list[str]]:
    if len(accounts) == 1:
        return [["", "name", "mean", f"{accounts[0].level} interval", "P(>0)"]]
    names = [accounts[run].name for run in runs]
    names = [name if len(name) <= 18 else f"...{name[-15:]}" for name in names]
    return [["", "name", *names], ["", "", *(f"mean ({accounts[run].level})" for run in runs)]]


def _widths(accounts: list[Account], table: dict[str, Section], runs: list[int]) -> list[int]:
    lines = _header(accounts, runs) + [
        line
        for section in table.values()
        for row in section.rows.values()
        for line in _cells(row, runs, len(accounts) == 1)
    ]
    return [max(map(len, column)) for column in zip(*lines, strict=True)]


def _panels(accounts: list[Account], table: dict[str, Section]) -> list[list[int]]:
    """As many runs side by side as fit."""
    panels = [[0]]
    for run in range(1, len(accounts)):
        widths = _widths(accounts, table, [*panels[-1], run])
        if sum(widths) + len(widths) - 1 <= WIDTH:
            panels[-1].append(run)
        else:
            panels.append([run])
    return panels


def _panel(accounts: list[Account], table: dict[str, Section], runs: list[int]) -> Iterator[str]:
    widths = _widths(accounts, table, runs)
    gap = " " * min(max((WIDTH - sum(widths)) // (len(widths) - 1), 1), 3)

    def aligned(cells: list[str]) -> str:
        pairs = enumerate(zip(cells, widths, strict=True))
        return gap.join(c.ljust(w) if at < 2 else c.rjust(w) for at, (c, w) in pairs).rstrip()

    yield from map(aligned, _header(accounts, runs))
    for title, section in table.items():
        lines = [
            line for row in section.rows.values() for line in _cells(row, runs, len(accounts) == 1)
        ]
        if lines:
            yield title
            yield from map(aligned, lines)
            for note in section.notes():
                yield from wrap(note, "    ")
            yield ""


def _lines(document: Document) -> Iterator[str]:
    accounts = document.accounts
    for account in accounts:
        yield from wrap(account.name)
        for sentence in (*account.warnings, *account.description):
            yield from wrap(sentence, "  ", "  ")
        yield ""
    for title, table in document.tables.items():
        for runs in _panels(accounts, table):
            yield from (title, "-" * WIDTH, *_panel(accounts, table, runs))
    for account in accounts:
        for sentence in account.footnotes:
            yield from wrap(sentence if len(accounts) == 1 else f"{account.name}: {sentence}")


def as_text(document: Document) -> str:
    return "\n".join(_lines(document))
