"""Putting report.html together. Every piece of text goes through the template's escaping."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from cedcli.designs.randomization import ARMS
from cedcli.errors import InputError, suggestion
from cedcli.jobs.files import whole_file
from cedcli.reporting import judgement
from cedcli.reporting.document import Document
from cedcli.reporting.figures import decimals_for, number
from cedcli.reporting.html import check_plots, prose
from cedcli.reporting.html.canvas import Plot, drawn, styled
from cedcli.reporting.html.effect_plots import EffectPlots
from cedcli.reporting.markup import figures_of, header_of
from cedcli.reporting.selection import lay_out
from cedcli.runs.folder import FIGURES, REPORT, Run, report_files

KINDS = ("svg", "pdf")


def _plots(run: Run) -> Iterator[Plot]:
    yield from EffectPlots(run)
    yield from check_plots.tipping_curves(run)
    if run.record["aggregates"]:
        yield from check_plots.predictive(run)
        yield from check_plots.against_priors(run)
    yield from check_plots.chains(run)


def _tables(document: Document) -> list[dict[str, Any]]:
    return [
        {
            "title": title,
            "header": header_of(document, table),
            "sections": [
                (
                    heading,
                    [[r.label, r.name, *figures_of(r, table)] for r in own.rows.values()],
                    own.notes(),
                )
                for heading, own in table.sections.items()
            ],
        }
        for title, table in document.tables.items()
    ]


def _figure(value: float | None, decimals: int | None = None) -> str:
    if value is None or math.isnan(value):
        return "-"
    return number(value, 1 + decimals_for([abs(value)]) if decimals is None else decimals)


def _flow(run: Run) -> list[dict[str, Any]]:
    """For each first-stage arm, its size and what became of its people."""
    counts, stored = run.record["counts"], run.record["aggregates"]
    arms = []
    for index, arm in enumerate(ARMS):
        groups = []
        for group in stored["groups"] if stored else ():
            if group.get("arm") == arm or group.get("assigned", "").startswith(str(index)):
                took = {"no": "Did not take up", "yes": "Took up", "missing": "Uptake missing"}
                name = (
                    took[group["took_up"]]
                    if "arm" in group
                    else f"Assigned {group['assigned']}, took {group['took']}"
                )
                groups.append(group | {"name": name, "mean": _figure(group["mean_outcome"])})
        clusters = counts["clusters"] and counts["clusters"][index]
        arms.append(
            {"name": arm, "people": counts["people"][index], "clusters": clusters, "groups": groups}
        )
    return arms


def _page(run: Run, drawings: dict[str, tuple[str, Markup]]) -> str:
    record, document, stored = run.record, lay_out([run]), run.record["aggregates"]
    verdict = [*judgement.sentences(record)]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"count": "{:,.0f}".format, "figure": _figure}
    return environment.get_template("report.html.j2").render(
        run=run,
        record=record,
        account=document.accounts[0],
        verdict=verdict,
        footnotes=[each for each in document.accounts[0].footnotes if each not in verdict],
        answer=[*prose.answer(run)],
        assumptions=[*dict.fromkeys(prose.assumptions(record))],
        estimands=[*prose.estimands(run)],
        methods=prose.methods(run),
        flow=_flow(run),
        baseline=_tables(lay_out([run], "baseline")) if stored and stored["balance"] else [],
        tables=_tables(document),
        drawings=drawings,
    )


def write_report(run: Run, kind: str) -> Path:
    if kind not in KINDS:
        raise InputError(f"Figures cannot be saved as '{kind}'. {suggestion(kind, KINDS)}")
    files, drawings = {}, {}
    with styled(kind):
        for plot in _plots(run):
            svg = drawn(plot.figure, "svg")
            drawings[plot.name] = plot.caption, Markup(svg[svg.index(b"<svg") :].decode())
            files[run.folder / FIGURES / f"{plot.name}.{kind}"] = (
                svg if kind == "svg" else drawn(plot.figure, kind)
            )
    files[run.folder / REPORT] = _page(run, drawings).encode()
    ours = report_files(run.folder)
    for path in files:
        if path.exists() and path not in ours:
            raise InputError(f"ced has no record of writing {path}. Move it away first.")
    for path, content in reversed(files.items()):  # the report first, as the record of the rest
        with whole_file(path) as draft:
            draft.write_bytes(content)
    return run.folder / REPORT
