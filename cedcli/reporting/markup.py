"""A document as Markdown or LaTeX, with the user's text kept as text."""

import re
from collections.abc import Iterator

from cedcli.reporting.document import Document, Row

LATEX_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _header(document: Document) -> list[str]:
    accounts = document.accounts
    if len(accounts) == 1:
        return ["", "Name", "Mean", f"{accounts[0].level} interval", "P(>0)"]
    return ["", "Name", *(f"{each.name} ({each.level} interval)" for each in accounts)]


def _figures(row: Row) -> list[str]:
    if len(row.figures) == 1:
        return list(row.figures[0])
    return [f"{each.mean} {each.interval}".strip() for each in row.figures]


def _prose(document: Document) -> Iterator[tuple[str, list[str]]]:
    for account in document.accounts:
        yield account.name, [*account.warnings, *account.description, *account.footnotes]


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def as_markdown(document: Document) -> str:
    lines, header = [], _header(document)

    def cells(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    for name, sentences in _prose(document):
        lines += [f"**{_markdown(name)}**", "", *(f"- {_markdown(each)}" for each in sentences), ""]
    for title, table in document.tables.items():
        lines += [f"### {title}", "", cells([*map(_markdown, header)])]
        lines.append(cells([":--", ":--", *["--:"] * (len(header) - 2)]))
        notes = []
        for heading, section in table.items():
            lines.append(cells([f"**{heading}**", *[""] * (len(header) - 1)]))
            for row in section.rows.values():
                lines.append(cells([*map(_markdown, [row.label, row.name, *_figures(row)])]))
            notes.append(f"- *{heading}.* {_markdown(' '.join(section.notes()))}")
        lines += ["", *notes, ""]
    return "\n".join(lines).rstrip()


def _latex(text: str) -> str:
    escaped = "".join(LATEX_SYMBOLS.get(each, each) for each in " ".join(text.split()))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)


def as_latex(document: Document) -> str:
    """A fragment for `\\input`, which needs no package."""
    lines, header = [], _header(document)
    span = rf"\multicolumn{{{len(header)}}}{{l}}"
    for name, sentences in _prose(document):
        lines += [rf"\noindent\textbf{{{_latex(name)}.}}", *map(_latex, sentences), ""]
    for title, table in document.tables.items():
        size = r"\small" if len(document.accounts) == 1 else r"\scriptsize"
        lines += [r"\begin{center}" + size, rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}"]
        lines += [rf"{span}{{\textbf{{{title}}}}} \\", r"\hline"]
        lines += [" & ".join(map(_latex, header)) + r" \\", r"\hline"]
        notes = []
        for heading, section in table.items():
            lines.append(rf"{span}{{\emph{{{heading}}}}} \\")
            for row in section.rows.values():
                figures = [re.sub(r"(?<!e)-", "$-$", _latex(each)) for each in _figures(row)]
                lines.append(" & ".join([rf"\quad {row.label}", row.name, *figures]) + r" \\")
            notes.append(rf"\emph{{{heading}.}} {_latex(' '.join(section.notes()))}")
        lines += [r"\hline", r"\end{tabular}", r"\end{center}"]
        lines += [r"{\footnotesize\noindent", *notes, r"\par}", ""]
    return "\n".join(lines).rstrip()
