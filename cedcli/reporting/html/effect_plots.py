"""Figures of the effects."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from cedcli.designs.effects import Effect, focal
from cedcli.reporting.document import percent, words_for
from cedcli.reporting.html.canvas import OTHER, Plot, Row, draw_rows, forest, panels, wrapped
from cedcli.reporting.names import effect_name
from cedcli.reporting.wording import PLURAL, SHARE, Block, Line
from cedcli.runs.folder import Run

MOST_ROWS, MOST_PANELS = 36, 12


class EffectPlots:
    """In the run's first population, and on its first scale."""

    def __init__(self, run: Run) -> None:
        self._run, self._record = run, run.record
        estimands, self._measure = run.record["config"]["estimands"], run.record["measures"][""]
        self._population, self._level = estimands["population"][0], percent(estimands["interval"])
        self._rows = {key: row for key, row in run.rows.items() if not math.isnan(row.mean)}

    @cached_property
    def _blocks(self) -> list[Block]:
        blocks = words_for(self._record).blocks(self._record, self._population, self._measure)
        shown = (b._replace(lines=[e for e in b.lines if e.effect in self._rows]) for b in blocks)
        return [block for block in shown if block.lines]

    def _row(self, line: Line) -> Row:
        """With the last design-based estimate of it, which is the adjusted one, and its bounds."""
        row = Row(line.label, self._rows[line.effect])
        for each in self._run.design.itertuples(index=False):
            if each[:2] == line.effect[:2] and each[2] in (line.effect.assumption, "exclusion"):
                if not math.isnan(each.estimate):  # type: ignore[arg-type]
                    row = row._replace(design=each)
                elif each.method == "bounds":
                    row = row._replace(bounds=each)
        return row

    def _under_headings(self, blocks: list[Block]) -> list[Row]:
        rows = [
            row
            for block in blocks
            for row in (Row(block.title.partition(" (")[0]), *map(self._row, block.lines))
        ]
        return rows[:MOST_ROWS]

    def _effects(self) -> Iterator[Plot]:
        blocks = []
        for block in self._blocks:
            lines = [
                line
                for line in block.lines
                if line.effect.estimand.startswith(("ITT", "PCE", "LATE"))
                or (
                    line.effect.estimand.startswith(("iTME", "NEE"))
                    and line.effect.stratum != "all"
                )
            ]
            if lines and "):" not in lines[0].effect.estimand:
                blocks.append(
                    block._replace(
                        lines=lines, title=block.title.removeprefix("Its two routes, ").capitalize()
                    )
                )
        if rows := self._under_headings(blocks):
            caption = f"Means and {self._level} intervals. Design-based figures use no model"
            if self._record["config"]["design"] != "sequential":
                caption += (
                    "; for compliers that is the Wald ratio, which assumes exclusion. Grey bars "
                    "are bounds that need no model and no exclusion; for a route, they need its "
                    "assumption to hold without the covariates"
                )
            yield Plot("effects", f"{caption}.", forest(rows, f"difference in {self._measure}"))

    def _routes(self) -> Iterator[Plot]:
        overall, rows = self._rows.get(Effect("ITT", "all", "", self._population)), []
        for block in self._blocks:
            own = [e for e in block.lines if e.effect.stratum == "all" and e.effect.assumption]
            rows += [Row(block.title.removeprefix("Its two routes, ").capitalize())] * bool(own)
            for line in own:
                row = Row(line.label.removeprefix("Everyone, "), self._rows[line.effect])
                rows.append(row._replace(colour=OTHER) if line.name.startswith("NEE") else row)
        if rows and overall:
            rows = [Row("Whole effect (ITT)", overall, colour="black"), *rows]
            figure = forest(rows, f"difference in {self._measure}, over everyone")
            axes = figure.axes[0]
            for place, row in enumerate(rows):
                if row.posterior:
                    axes.barh(place, row.posterior.mean, 0.6, color=row.colour, alpha=0.25)
            caption = "The ITT split into its two routes. Under each heading, the two add up to it."
            yield Plot("routes", caption, figure)

    def _sequences(self) -> Iterator[Plot]:
        blocks = [block for block in self._blocks if block.title.startswith("Compliers' outcome")]
        titles = (
            block._replace(title=block.title.rpartition(") ")[2].capitalize()) for block in blocks
        )
        if rows := self._under_headings(list(titles)):
            figure = forest(rows, f"compliers' {self._measure}", zero=False)
            yield Plot("sequences", blocks[0].basis.partition(". Also")[0] + ".", figure)

    def _shares(self) -> Iterator[Plot]:
        lines = [line for block in self._blocks for line in block.lines if line.unit == SHARE]
        if lines:
            figure = forest([self._row(line) for line in lines], "share of everyone", zero=False)
            figure.axes[0].set_xlim(0, 1)
            yield Plot("shares", "The strata's shares.", figure)

    def _small_multiples(self, groups: dict[str, list[Row]], across: int, *, zero: bool) -> Any:
        groups = dict(list(groups.items())[:MOST_PANELS])
        figure, every = panels(len(groups), across, 0.24 * max(map(len, groups.values())) + 0.7)
        for axes, (title, rows) in zip(every, groups.items(), strict=True):
            draw_rows(axes, rows, zero=zero, width=34 // across + 10)
            axes.set_title(wrapped(title, 90 // across), loc="right")
        return figure

    def _profiles(self) -> Iterator[Plot]:
        groups: dict[str, list[Row]] = {}
        for key, row in self._rows.items():
            if key.estimand.startswith("profile(") and key.population == self._population:
                label = PLURAL.get(key.stratum, key.stratum.replace("_", " "))
                groups.setdefault(key.estimand[len("profile(") : -1], []).append(Row(label, row))
        if groups:
            caption = "Who is in each stratum: the mean of each covariate there."
            yield Plot("profiles", caption, self._small_multiples(groups, 3, zero=False))

    def _subgroups(self) -> Iterator[Plot]:
        labels = [label for own in self._record["subgroups"].values() for label in own["rows"]]
        groups = {
            effect_name(effect): [
                Row(label.removeprefix("'") or "all", self._rows[key])
                for label in ("", *labels[:MOST_ROWS])
                if (key := effect._replace(subgroup=label)) in self._rows
            ]
            for effect in (Effect("ITT", "all", "", self._population), *focal(self._rows))
            if effect in self._rows
        }
        if labels and groups:
            caption = f"Effects on the {self._measure} in each subgroup, and their differences."
            yield Plot("subgroups", caption, self._small_multiples(groups, 2, zero=True))

    def __iter__(self) -> Iterator[Plot]:
        for plots in (self._effects, self._routes, self._sequences, self._shares):
            yield from plots()
        yield from self._profiles()
        yield from self._subgroups()
