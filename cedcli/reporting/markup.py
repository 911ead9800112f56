"""A document as Markdown or LaTeX, with the user's text kept as text."""

import re
from collections.abc import Iterator

from cedcli.reporting.document import Document, Row, Table

LATEX_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _header(document: Document, table: Table) -> list[str]:
    accounts = document.accounts
    if len(accounts) == 1:
        return [
            "",
            "Name",
            table.point.title(),
            f"{accounts[0].level} interval",
            *["P(>0)"] * table.posterior,
        ]
    return ["", "Name", *(f"{each.name} ({each.level} interval)" for each in accounts)]


def _figures(row: Row, table: Table) -> list[str]:
    if len(row.figures) == 1:
        return list(row.figures[0][: 2 + table.posterior])
    return [f"{each.mean} {each.interval}".strip() for each in row.figures]


def _prose(document: Document) -> Iterator[tuple[str, list[str]]]:
    for account in document.accounts:
        yield account.name, [*account.warnings, *account.description, *account.footnotes]


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))


def as_markdown(document: Document) -> str:
    lines = []

    def cells(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    for name, sentences in _prose(document):
        lines += [f"**{_markdown(name)}**", "", *(f"- {_markdown(each)}" for each in sentences), ""]
    for title, table in document.tables.items():
        header = _header(document, table)
        lines += [f"### {title}", "", cells([*map(_markdown, header)])]
        lines.append(cells([":--", ":--", *["--:"] * (len(header) - 2)]))
        notes = []
        for heading, section in table.sections.items():
            lines.append(cells([f"**{_markdown(heading)}**", *[""] * (len(header) - 1)]))
            for row in section.rows.values():
                lines.append(cells([*map(_markdown, [row.label, row.name, *_figures(row, table)])]))
            if section.bases:
                notes.append(f"- *{_markdown(heading)}.* {_markdown(' '.join(section.notes()))}")
        lines += ["", *notes, ""]
    return "\n".join(lines).rstrip()


def _latex(text: str) -> str:
    escaped = "".join(LATEX_SYMBOLS.get(each, each) for each in " ".join(text.split()))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)


def as_latex(document: Document) -> str:
    """A fragment for `\\input`, which needs no package."""
    lines = []
    for name, sentences in _prose(document):
        lines += [rf"\noindent\textbf{{{_latex(name)}.}}", *map(_latex, sentences), ""]
    for title, table in document.tables.items():
        header = _header(document, table)
        span = rf"\multicolumn{{{len(header)}}}{{l}}"
        size = r"\small" if len(document.accounts) == 1 else r"\scriptsize"
        lines += [r"\begin{center}" + size, rf"\begin{{tabular}}{{ll{'r' * (len(header) - 2)}}}"]
        lines += [rf"{span}{{\textbf{{{title}}}}} \\", r"\hline"]
        lines += [" & ".join(map(_latex, header)) + r" \\", r"\hline"]
        notes = []
        for heading, section in table.sections.items():
            lines.append(rf"{span}{{\emph{{{_latex(heading)}}}}} \\")
            for row in section.rows.values():
                figures = [re.sub(r"(?<!e)-", "$-$", _latex(each)) for each in _figures(row, table)]
                lines.append(
                    " & ".join([rf"\quad {_latex(row.label)}", _latex(row.name), *figures]) + r" \\"
                )
            if section.bases:
                notes.append(rf"\emph{{{_latex(heading)}.}} {_latex(' '.join(section.notes()))}")
        lines += [r"\hline", r"\end{tabular}", r"\end{center}"]
        lines += [r"{\footnotesize\noindent", *notes, r"\par}", ""]
    return "\n".join(lines).rstrip()
