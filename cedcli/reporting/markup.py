"""A document as Markdown or LaTeX, with the user's text kept as text."""

import re
from collections.abc import Iterator

from cedcli.reporting.document import Document, Row, Table

ROWS_ON_A_PAGE = 36
LATEX_SYMBOLS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def header_of(document: Document, table: Table) -> list[str]:
    accounts = document.accounts
    name = "Name" * any(row.name for own in table.sections.values() for row in own.rows.values())
    if len(accounts) == 1:
        return ["", name, *(each[0].upper() + each[1:] for each in table.heads())]
    return ["", name, *(f"{each.name}: {table.head(at)}" for at, each in enumerate(accounts))]


def figures_of(row: Row, table: Table) -> list[str]:
    if len(row.figures) == 1:
        return list(row.figures[0][: len(table.heads())])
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
        header = header_of(document, table)
        lines += [f"### {_markdown(title)}", "", cells([*map(_markdown, header)])]
        lines.append(cells([":--", ":--", *["--:"] * (len(header) - 2)]))
        notes = []
        for heading, section in table.sections.items():
            lines.append(cells([f"**{_markdown(heading)}**", *[""] * (len(header) - 1)]))
            for row in section.rows.values():
                lines.append(
                    cells([*map(_markdown, [row.label, row.name, *figures_of(row, table)])])
                )
            if section.bases:
                notes.append(f"- *{_markdown(heading)}.* {_markdown(' '.join(section.notes()))}")
        lines += ["", *notes, ""]
    return "\n".join(lines).rstrip()


def _latex(text: str) -> str:
    escaped = "".join(LATEX_SYMBOLS.get(each, each) for each in " ".join(text.split()))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)


def _tabular(header: list[str], body: list[str], size: str) -> list[str]:
    """Its columns stretch to the line's width, so that a long heading can wrap across them."""
    columns = rf"@{{\extracolsep{{\fill}}}}ll{'r' * (len(header) - 2)}@{{}}"
    start = [rf"\noindent{{{size}\begin{{tabular*}}{{\linewidth}}{{{columns}}}", r"\toprule"]
    start += [" & ".join(map(_latex, header)) + r" \\", r"\midrule"]
    return [*start, *body[:-1], r"\bottomrule", r"\end{tabular*}}\par\medskip"]


def as_latex(document: Document) -> str:
    """A fragment for `\\input`. A long table is split between its sections, to fit on pages."""
    lines = [r"% Needs \usepackage{booktabs}"]
    size = r"\scriptsize\tabcolsep=3pt" if document.accounts[1:] else r"\footnotesize"
    for name, sentences in _prose(document):
        lines += [rf"\noindent\textbf{{{_latex(name)}.}}", *map(_latex, sentences), ""]
    for title, table in document.tables.items():
        header, body, notes = header_of(document, table), list[str](), []
        lines += [rf"\bigskip\noindent\textbf{{{_latex(title)}}}\par\nopagebreak\smallskip"]
        for heading, section in table.sections.items():
            if body and len(body) + len(section.rows) > ROWS_ON_A_PAGE:
                lines, body = lines + _tabular(header, body, size), []
            span = rf"\multicolumn{{{len(header)}}}{{@{{}}p{{\linewidth}}@{{}}}}"
            body.append(rf"{span}{{\raggedright\emph{{{_latex(heading)}}}}} \\")
            for row in section.rows.values():
                cells = [re.sub(r"(?<!e)-", "$-$", _latex(each)) for each in figures_of(row, table)]
                cells = [rf"\quad {_latex(row.label)}", _latex(row.name), *cells]
                body.append(" & ".join(cells) + r" \\")
            body.append(r"\addlinespace")
            if section.bases:
                notes.append(rf"\emph{{{_latex(heading)}.}} {_latex(' '.join(section.notes()))}")
        lines += [*_tabular(header, body, size), r"{\footnotesize\noindent", *notes, r"\par}", ""]
    return "\n".join(lines).rstrip()
