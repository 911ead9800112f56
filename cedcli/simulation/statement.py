"""Whether a stated truth and the rest of its config speak of the same trial."""

from collections.abc import Iterator

from cedcli.config.load import Settings
from cedcli.config.reader import Key
from cedcli.config.schema import Config
from cedcli.config.simulation import EVERY, MOST_PEOPLE, Response, Simulation
from cedcli.designs.sequential.strata import THEN
from cedcli.designs.uptake import UPTAKE
from cedcli.errors import InputError, suggestion
from cedcli.model.families import FAMILIES

Fault = tuple[Key, str]
# A key of a response, and the families that it is for.
OWN_KEYS = {
    "sd": ("gaussian", "lognormal", "lognormal_survival"),
    "shape": ("negative_binomial", "gamma", "weibull"),
    "precision": ("beta_binomial",),
    "levels": ("ordinal",),
}


def baseline_names(config: Config) -> list[str]:
    """Of the columns that `simulation.covariates` describes."""
    data, estimands = config.data, config.estimands
    names = [*data.plain_covariates, *(each.column for each in estimands.subgroups)]
    others = None, data.block, data.trials, data.exposure
    return [name for name in dict.fromkeys([*names, estimands.weights]) if name not in others]


def families_of(config: Config) -> dict[str, str]:
    """Those that the truth has: each intermediate's, and under "" the outcome's."""
    data, stated = config.data, config.simulation
    assert stated
    beside = {"binomial": data.trials, "poisson": data.exposure, "weibull": data.event}

    def chosen(given: Response, analysed: str | None, usual: list[str]) -> str:
        if not (given.family or usual) and analysed is None:
            means = [each for own in given.means.values() for each in own.values()]
            binary = all(0 < each < 1 for each in means) and "sd" not in given.model_fields_set
            usual = ["bernoulli"] * binary
        known = given.family, None if analysed == "flexible" else analysed, *usual, "gaussian"
        return next(filter(None, known))

    found = {"": chosen(stated.outcome, config.model.family, [k for k in beside if beside[k]])}
    for name, each in (pair for stage in data.stages for pair in stage.intermediates.items()):
        found[name] = chosen(stated.intermediates[name], each.family, [])
    return found


def _responses(stated: Simulation) -> Iterator[tuple[Key, str, Response]]:
    for name, given in stated.intermediates.items():
        yield ("intermediates", name), name, given
    yield ("outcome",), "", stated.outcome


def _unknown(key: Key, given: list[str], known: list[str], what: str) -> Iterator[Fault]:
    for name in given:
        if name not in known:
            advice = suggestion(name, known) if known else "There are none."
            yield (*key, name), f"this is not {what}. {advice}"


def _size(config: Config, stated: Simulation) -> Iterator[Fault]:
    data = config.data
    needed = {"people": not data.cluster, "blocks": bool(data.block)}
    needed |= dict.fromkeys(("clusters", "cluster_size"), bool(data.cluster))
    for name, is_needed in needed.items():
        if is_needed != (getattr(stated, name) is not None):
            role = "block" if name == "blocks" else "cluster"
            why = f"data.{role} {'names a column' if getattr(data, role) else 'is left out'}"
            yield (name,), f"{'this key is required' if is_needed else 'remove it'}, since {why}."
    if (stated.clusters or stated.people or 0) * sum(stated.cluster_size or [2]) > 2 * MOST_PEOPLE:
        yield (), f"that is over the limit of {MOST_PEOPLE:,} simulated people."


def _names(config: Config, stated: Simulation) -> Iterator[Fault]:
    data, sequential = config.data, config.design == "sequential"
    types = [name for name in UPTAKE if name != "defier" or not sequential]
    pairs = [a + THEN + b for a in types for b in types if a != b and len(data.stages) == 2]
    yield from _unknown(("shares",), [*stated.shares], types + pairs, "a stratum")
    yield from _unknown(
        ("covariates",), [*stated.covariates], baseline_names(config), "a covariate"
    )
    declared = [name for stage in data.stages for name in stage.intermediates]
    yield from _unknown(("intermediates",), [*stated.intermediates], declared, "in data.stages")
    for name in (each for each in declared if each not in stated.intermediates):
        yield ("intermediates",), f"give the means of {name}."
    numbers = [name for name in data.covariates if name not in (*data.categorical, data.block)]
    yield from _unknown(("uptake", "slopes"), [*stated.uptake.slopes], numbers, "a covariate")
    for key, name, given in _responses(stated):
        earlier = numbers + (declared[: declared.index(name)] if name in declared else declared)
        yield from _unknown((*key, "slopes"), [*given.slopes], earlier, "an earlier column")
        by_cell = {("slopes", k): v for k, v in given.slopes.items()}
        for path, cells in (*by_cell.items(), (("means",), given.means)):
            yield from _unknown((*key, *path), [*cells], [*stated.shares, EVERY], "in the shares")


def _idle(config: Config, stated: Simulation) -> Iterator[Fault]:
    data, families = config.data, families_of(config)
    for key, response, given in _responses(stated):
        family = families[response]
        for name in given.model_fields_set & OWN_KEYS.keys():
            if family not in OWN_KEYS[name]:
                yield (*key, name), f"the {family} family has none. Remove it, or name the family."
        if given.icc and not data.cluster:
            yield (*key, "icc"), "it has no effect unless data.cluster names a column."
    if stated.uptake.icc and not data.cluster:
        yield ("uptake", "icc"), "it has no effect unless data.cluster names a column."
    for name, role in (("trials", "trials"), ("exposure", "exposure"), ("follow_up", "event")):
        if name in stated.outcome.model_fields_set and not getattr(data, role):
            yield ("outcome", name), f"it has no effect unless data.{role} names a column."
    for stage, following in zip(data.stages, [*data.stages[1:], None], strict=False):
        own = {name: stated.intermediates[name] for name in stage.intermediates}
        limits = [name for name, each in own.items() if each.eligible_below is not None]
        if len(limits) != bool(following and following.eligible):
            problem = "give eligible_below to one intermediate before each stage that has eligible."
            yield ("intermediates",), problem
        if not following and any(each.assignment_slope for each in own.values()):
            yield ("intermediates",), "after the last stage, assignment_slope has no effect."
        if stage.probability:
            yield (), "a stated truth has no column of chances. Remove the stage's probability."
    if stated.departure and (config.design == "sequential" or data.event):
        yield ("departure",), "it is for an encouragement whose outcome is not a censored time."
    if FAMILIES[families[""]].censored and not config.estimands.horizon:
        yield ("outcome", "means"), "they are survival at estimands.horizon, so give that."


def check_statement(settings: Settings, stated: Simulation) -> None:
    config = settings.config
    faults = [*_size(config, stated), *_names(config, stated)] or [*_idle(config, stated)]
    if faults:
        lines = (f"{settings.origins.describe('simulation', *key)}: {text}" for key, text in faults)
        raise InputError("\n".join(lines))
