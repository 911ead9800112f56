"""What `ced check` prints."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from cedcli.analysis.findings import Check
from cedcli.designs.randomization import ARMS
from cedcli.reporting import sequential, wording
from cedcli.reporting.document import Document, account_of, add_design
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
    groups = check.groups
    columns = {"arm": groups.get("arm"), "took up": groups.get("took_up")}
    title, note = "People by arm and uptake", ""
    if "assigned" in groups:
        strata = groups["strata"].str.replace(r"_taker|(?<=_)then_", "", regex=True)
        strata = strata.str.replace("_", "/").str.replace(" or ", ", ")
        columns = {"assigned": groups["assigned"], "took": groups["took"]}
        columns["could be"] = strata.mask(groups["contradicts"], "CONTRADICTS")
        title = "Histories"
        note = "One mark for each stage: 1 treatment, 0 none, - not randomized, ? missing."
    labels = len(columns)
    columns["people"] = groups["people"].map("{:,}".format)
    if check.record["counts"]["clusters"]:
        columns["clusters"] = groups["clusters"].map("{:,}".format)
    columns["no outcome"] = groups["outcomes_missing"].map("{:,}".format)
    columns[check.record["measures"][""]] = groups["mean_outcome"].map(_figure)
    rows = pd.DataFrame(columns).to_numpy().tolist()
    yield from _section(title, [list(columns), *rows], note, labels)


def _support(record: wording.Record) -> Iterator[str]:
    own = [each for each in record["comparisons"] if each["kind"] != "intermediate"]
    supported = ", ".join(name for each in own for name in each["members"]) or "none"
    yield "Support"
    for sentence in (f"The trial could have assigned: {supported}.", *sequential.footnotes(record)):
        yield from wrap(sentence, "  ", "  ")
    yield ""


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
        where = {"always_taker": "with uptake", "never_taker": "without uptake"}.get(
            stratum, stratum
        )
        rows.append([f"{outcome}, {where}", state, _figure(share, 4), _figure(error, 4)])
    note = (
        "Under exclusion, each figure is the share of everyone who are compliers with that "
        "outcome, so it cannot be negative. The data can refute exclusion, but never prove it."
    )
    header = ["outcome", "", "share", "SE"]
    yield from _section("Instrumental inequalities", [header, *rows], note, labels=2)


def _lines(check: Check) -> Iterator[str]:
    record = check.record
    account = account_of(record["name"], record, check.problems)
    yield from heading(account)
    yield from _groups(check)
    yield from _support(record) if "comparisons" in record else ()
    yield from _balance(check) if len(check.balance) else ()
    yield from _correlations(check) if len(check.correlations) else ()
    yield from _strength(check)
    yield from _inequalities(check) if len(check.inequalities) else ()
    document = Document([account], {})
    add_design(document, 0, record, check.design)
    yield from tables(document)


def check_as_text(check: Check) -> str:
    return "\n".join(_lines(check)).rstrip()
