"""The verdict, one sentence for each check."""

from collections.abc import Iterator

from cedcli.reporting.wording import Record, is_latent


def _shapes(shape: Record) -> Iterator[str]:
    if not shape["groups"]:
        yield "The shape is untested, since nobody of known stratum has an outcome."
    # A response's last group is all of them.
    for response, group in {each["response"]: each for each in shape["groups"]}.items():
        result = "FAILED" if response in shape["failed"] else "no misfit found"
        if response in shape["failed"] and not shape["withheld"]:
            result += ", but model.trust_shape prints the effects anyway"
        of = f" for {response.partition('.')[2]}" * (response != "outcome")
        yield (
            f"Shape of {group['family']}{of}, tested in {group['people']:,} people of known "
            f"stratum: {result}."
        )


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
    draws = f"{sampling['chains'] * sampling['draws']:,}"
    if record["config"]["mcmc"]["sampler"] == "gibbs":
        figures += f"{draws} Gibbs draws"
    else:
        figures += f"{verdict['divergences']:,} of {draws} draws diverged"
    yield f"{'Converged' if verdict['converged'] else 'NOT CONVERGED'}: {figures}."
    if verdict["shape"]:
        yield from _shapes(verdict["shape"])
    if itt := verdict["itt"]:
        name = "The ITT" if itt["estimand"] == "ITT" else f"The furthest effect, {itt['estimand']},"
        yield (
            f"{name} {'agrees' if itt['passed'] else 'DISAGREES'} with the design-based one: "
            f"{itt['errors_apart']:.1f} SEs apart, {itt['relative_width']:.2f} times as wide."
        )
    elif is_latent(record):
        yield "No effect was checked against the design, whose figures use recorded outcomes alone."
    else:
        yield "No effect was checked against the design: it gives no standard error."
    if exclusion := verdict["exclusion"]:
        result = "do not contradict" if exclusion["passed"] else "CONTRADICT"
        yield f"The instrumental inequalities {result} exclusion."
