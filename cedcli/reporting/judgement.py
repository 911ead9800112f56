"""The verdict, one sentence for each check."""

from collections.abc import Iterator

from cedcli.reporting.wording import Record


def _shape(record: Record) -> str:
    shape, family = record["verdict"]["shape"], record["config"]["model"]["family"]
    if not shape["groups"]:
        return f"Shape: {family} is untested, since nobody of known stratum has an outcome."
    people = max(group["people"] for group in shape["groups"])  # the last is all of them
    result = "no misfit found" if shape["passed"] else "FAILED"
    if not shape["passed"] and not shape["withheld"]:
        result += ", but model.trust_shape prints the effects anyway"
    return f"Shape of {family}, tested in {people:,} people of known stratum: {result}."


def _overall(verdict: Record) -> str:
    if not verdict["trusted"]:
        return "NOT TO BE TRUSTED"
    if verdict["shape"] and not verdict["shape"]["passed"]:
        return "to be trusted only as far as the outcome's shape is"
    return "every check passed"


def sentences(record: Record) -> Iterator[str]:
    verdict, sampling = record["verdict"], record["sampling"]
    yield f"Verdict: {_overall(verdict)}."
    figures = ""
    if verdict["max_rhat"] is not None:
        figures = f"R-hat {verdict['max_rhat']:.4f}, "
        figures += f"bulk ESS {verdict['min_ess_bulk']:,.0f} at worst; "
    yield (
        f"{'Converged' if verdict['converged'] else 'NOT CONVERGED'}: {figures}"
        f"{verdict['divergences']:,} of {sampling['chains'] * sampling['draws']:,} draws diverged."
    )
    if verdict["shape"]:
        yield _shape(record)
    if itt := verdict["itt"]:
        yield (
            f"The ITT {'agrees' if itt['passed'] else 'DISAGREES'} with the design-based one: "
            f"{itt['errors_apart']:.1f} SEs apart, {itt['relative_width']:.2f} times as wide."
        )
    else:
        yield "The ITT was not checked: there is no design-based standard error."
    if exclusion := verdict["exclusion"]:
        result = "do not contradict" if exclusion["passed"] else "CONTRADICT"
        yield f"The instrumental inequalities {result} exclusion."
