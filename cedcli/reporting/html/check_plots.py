"""Figures of how far the fit can be trusted."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cedcli.designs.effects import Effect, focal
from cedcli.reporting.html.canvas import DESIGN, GREY, MODEL, PALE, WIDTH, Plot, panels, wrapped
from cedcli.reporting.names import effect_name
from cedcli.runs.folder import Run, results_for

MOST_CURVES = 9
TRACED_CHAINS, TRACED_DRAWS, RANK_POINTS = 4, 250, 20


def tipping_curves(run: Run) -> Iterator[Plot]:
    if not run.sensitivity:
        return
    table, analyses = run.sensitivity.table, run.sensitivity.record["analyses"]
    firsts: dict[tuple[str, str], Any] = {}  # the first effect's, for each way of failing
    for name, analysis in analyses.items():
        for curve in analysis.get("curves", ()):
            firsts.setdefault((name, curve["setting"]), curve)
    if not (curves := [(name, curve) for (name, _), curve in firsts.items()][:MOST_CURVES]):
        return
    figure, every = panels(len(curves), 2 if len(curves) in (2, 4) else 3, 1.9)
    for axes, (name, curve) in zip(every, curves, strict=True):
        chosen = (table["analysis"] == name) & (table["setting"] == curve["setting"])
        rows = results_for(table[chosen], curve["effect"])
        axes.fill_between(rows["value"], rows["lower"], rows["upper"], color=MODEL, alpha=0.2, lw=0)
        axes.plot(rows["value"], rows["mean"], color=MODEL)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.plot(points := curve["tipping_points"], [0] * len(points), "o", color=DESIGN, ms=4)
        if curve["seen"] is not None:
            axes.axvline(curve["seen"], color=GREY, linewidth=0.8, linestyle=":")
        axes.set_title(wrapped(effect_name(Effect(*curve["effect"])), 32))
        axes.set_xlabel(wrapped(curve["axis"], 32))
    caption = (
        "Each effect and its interval, as one assumption fails. A dot marks a tipping point, and a "
        "dotted line the difference between the strata that the fit does show."
    )
    yield Plot("tipping", caption, figure)


def predictive(run: Run) -> Iterator[Plot]:
    cuts, groups = (run.record["aggregates"]["predictive"][key] for key in ("cuts", "groups"))
    if not groups or not cuts:
        return
    labels = [f"\N{LESS-THAN OR EQUAL TO}{cuts[0]:g}", *(f"to {b:g}" for _, b in pairwise(cuts))]
    labels.append(f">{cuts[-1]:g}")
    if run.record["config"]["model"]["family"] == "bernoulli":
        labels = ["0", "1"]
    figure, every = panels(len(groups), 2 if len(groups) <= 4 else 3, 1.8, sharey=True)
    for axes, group in zip(every, groups, strict=True):
        lower, upper, places = (
            np.array(group["lower"]),
            np.array(group["upper"]),
            range(len(labels)),
        )
        axes.bar(places, upper - lower + 0.002, 0.7, lower, color=MODEL, alpha=0.3)
        axes.plot(places, group["observed"], "o", color=DESIGN, markersize=4)
        axes.set_xticks(
            places,
            labels,
            rotation=45 * (len(labels) > 3),
            ha="right" if len(labels) > 3 else "center",
        )
        axes.set_title(f"{group['name'].capitalize()}\n{group['people']:,} people")
    every[0].set_ylim(0)
    every[0].set_ylabel("share of the group")
    caption = (
        "Predictive checks. Dots are the shares with each outcome"
        f"{', by Kaplan-Meier' * bool(run.record['config']['data']['event'])}; bars hold 90% of "
        "those that the fit predicts, so about one dot in ten may lie outside. A group of over "
        "1,000 is shown by a random 1,000."
    )
    yield Plot("predictive", caption, figure)


def against_priors(run: Run) -> Iterator[Plot]:
    if not (scores := run.record["aggregates"]["against_priors"]):
        return
    figure = Figure(figsize=(WIDTH, 0.16 * len(scores) + 0.7), layout="constrained")
    axes, places, ends = figure.subplots(), np.arange(len(scores)), np.array([*scores.values()]).T
    axes.axvspan(-1.96, 1.96, color=PALE, alpha=0.5, linewidth=0)
    axes.axvspan(-0.674, 0.674, color=PALE, linewidth=0)
    axes.hlines(places, ends[0], ends[4], MODEL, linewidth=1)
    axes.hlines(places, ends[1], ends[3], MODEL, linewidth=3)
    axes.set_yticks(places, [wrapped(name, 200)[:70] for name in scores], fontsize=7)
    axes.set_ylim(len(scores) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel("place in its prior, as a normal score")
    caption = (
        "Prior (grey) against posterior (blue): the central 50% and 95% of each. A posterior as "
        "wide as its prior has learnt nothing, and one outside it conflicts with it. At most 36 "
        "parameters are shown, intercepts and SDs first."
    )
    yield Plot("priors", caption, figure)


def chains(run: Run) -> Iterator[Plot]:
    keys, draws = run.keys, run.draws()
    own = {effect_name(each): draws[..., keys.index(each)] for each in focal(keys)[:2]}
    if run.parameters["rhat"].notna().any():
        worst = int(run.parameters["rhat"].argmax())
        own[f"Worst R-hat: {run.parameters['parameter'][worst]}"] = run.draws("parameters")[
            ..., worst
        ]
    own = {name: each for name, each in own.items() if np.isfinite(each).all()}
    if not own:
        return
    figure, every = panels(2 * len(own), 2, 1.3, width_ratios=[3, 2])
    for (name, each), trace, ranks in zip(own.items(), every[::2], every[1::2], strict=True):
        step = -(-each.shape[1] // TRACED_DRAWS)
        shown = each[:: -(-len(each) // TRACED_CHAINS), ::step]
        trace.plot(np.arange(0, each.shape[1], step), shown.T, linewidth=0.5, alpha=0.8)
        trace.set_title(wrapped(name, 200)[:64])
        levels = np.linspace(0, 1, RANK_POINTS + 1)
        below = (each[:64, :, None] <= np.quantile(each, levels)).mean(axis=1)
        ranks.plot(levels, (below - levels).T, color=MODEL, linewidth=0.5, alpha=0.5)
        ranks.set_ylim(-(most := max(abs(below - levels).max(), 0.25)), most)
    every[-2].set_xlabel("draw")
    every[-1].set_xlabel("rank among all draws")
    caption = (
        "Left, the traces of up to four chains. Right, how far each chain's ranks depart from "
        "uniform; a chain that is stuck elsewhere bows away from the rest."
    )
    yield Plot("chains", caption, figure)
