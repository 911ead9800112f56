"""What `ced check` prints."""

import math
from collections.abc import Iterator, Sequence

from cedcli.analysis.inspection import Check
from cedcli.designs.encouragement.strata import ARMS
from cedcli.reporting import wording
from cedcli.reporting.document import Account, Document, add_design, level_of
from cedcli.reporting.figures import number
from cedcli.reporting.terminal import WIDTH, heading, tables, wrap
from cedcli.text import printable

WEAK = 10  # the usual floor for a first-stage F statistic


def _figure(value: float, decimals: int | None = None) -> str:
    """Without `decimals`, to three significant digits."""
    if decimals is None:
        decimals = 2 - math.floor(math.log10(abs(value))) if abs(value) > 1e-12 else 0
    return "-" if math.isnan(value) else number(value, decimals)


def _section(
    title: str, rows: Sequence[Sequence[str]], note: str, labels: int = 1
) -> Iterator[str]:
    """The first row is the header, and the first `labels` columns are text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[0] = min(widths[0], WIDTH - sum(widths[1:]) - 2 * len(widths))
    yield title
    for first, *rest in rows:
        if len(first) > widths[0]:
            yield from wrap(first, "  ")
            first = ""
        pairs = enumerate(zip((printable(first), *rest), widths, strict=True))
        yield "".join(
            f"  {c.ljust(w) if at < labels else c.rjust(w)}" for at, (c, w) in pairs
        ).rstrip()
    yield from wrap(note, "    ")
    yield ""


def _groups(check: Check) -> Iterator[str]:
    header = ["arm", "took up", "people", "clusters", "no outcome", check.record["measure"]]
    rows = [
        [arm, took_up, f"{people:,}", _figure(clusters, 0), f"{missing:,}", _figure(mean)]
        for arm, took_up, people, clusters, missing, mean in check.groups.itertuples(index=False)
    ]
    if not check.record["counts"]["clusters"]:
        header, *rows = (row[:3] + row[4:] for row in (header, *rows))
    yield from _section("People by arm and uptake", [header, *rows], "", labels=2)


def _balance(check: Check) -> Iterator[str]:
    rows = [
        [name, _figure(control), _figure(encouraged), _figure(in_sds, 2), _figure(p_value, 3)]
        for name, control, encouraged, in_sds, p_value in check.balance.itertuples(index=False)
    ]
    note = "Means of the recorded values. By chance alone, one p-value in 20 is below 0.05."
    yield from _section("Balance at baseline", [["", *ARMS, "gap in SDs", "p"], *rows], note)


def _correlations(check: Check) -> Iterator[str]:
    rows = [
        [name, *(_figure(value, 3) for value in values)]
        for name, *values in check.correlations.itertuples(index=False)
    ]
    note = "By analysis of variance; a dash where there is nothing to compare."
    yield from _section("Intracluster correlation (ICC)", [["", *ARMS], *rows], note)


def _strength(check: Check) -> Iterator[str]:
    row = check.design[check.design["estimand"] == "ITT_uptake"].iloc[0]
    text = f"It raised uptake by {100 * row['estimate']:.1f} percentage points"
    if row["se"] > 0:
        statistic = (row["estimate"] / row["se"]) ** 2
        text += f" (SE {100 * row['se']:.1f}, F = {statistic:,.1f})"
        if statistic < WEAK:
            text += ". That is weak: expect little to be learnt about compliers"
    if not math.isnan(row["estimate"]):
        yield from ("Strength of the encouragement", *wrap(f"{text}.", "  "), "")


def _inequalities(check: Check) -> Iterator[str]:
    rows = []
    for stratum, outcome, share, error, _, refuted in check.inequalities.itertuples(index=False):
        state = "BROKEN" if refuted else "broken, within noise" if share < -1e-12 else "holds"
        uptake = "with" if stratum == "always_taker" else "without"
        rows.append([f"{outcome}, {uptake} uptake", state, _figure(share, 4), _figure(error, 4)])
    note = (
        "Under exclusion, each figure is the share of everyone who are compliers with that "
        "outcome, so it cannot be negative. The data can refute exclusion, but never prove it."
    )
    header = ["outcome", "", "share", "SE"]
    yield from _section("Instrumental inequalities", [header, *rows], note, labels=2)


def _lines(check: Check) -> Iterator[str]:
    record = check.record
    account = Account(
        record["name"], level_of(record), check.problems, [*wording.description(record)], []
    )
    yield from heading(account)
    yield from _groups(check)
    yield from _balance(check) if len(check.balance) else ()
    yield from _correlations(check) if len(check.correlations) else ()
    yield from _strength(check)
    yield from _inequalities(check) if len(check.inequalities) else ()
    document = Document([account], {})
    add_design(document, 0, record, check.design)
    yield from tables(document)


def check_as_text(check: Check) -> str:
    return "\n".join(_lines(check)).rstrip()
