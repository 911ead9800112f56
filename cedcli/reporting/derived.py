"""Blocks that any design's own give rise to: other scales, ratios, subgroups, and profiles.

They may name rows that a run does not have. Those are left out when the table is filled.
"""

from collections.abc import Callable, Iterable, Iterator

from cedcli.designs.effects import RATIO, Effect, on_scale
from cedcli.reporting.wording import PLURAL, SHARE, Block, Line, Record

Blocks = Callable[[Record, str, str], Iterator[Block]]  # for a population, and a measure


def _on_scale(block: Block, scale: str, unit: str) -> Block:
    def moved(line: Line) -> Line:
        effect = line.effect._replace(estimand=on_scale(line.effect.estimand, scale))
        name = on_scale(line.name.partition(",")[0], scale)
        return line._replace(effect=effect, name=name, unit=unit)

    return block._replace(lines=[*map(moved, block.lines)])


def _ratios(block: Block, measure: str) -> Block:
    title = block.title.partition(" (")[0]
    basis = "The first figure is the median, since a ratio's mean can be far out."
    return Block(
        f"{title} (ratio of {measure})", basis, _on_scale(block, RATIO, RATIO).lines, False
    )


def _by_subgroup(record: Record, block: Block, column: str) -> Iterator[Block]:
    """Of the compliers, and of everyone's ITT. effects.csv has the rest."""
    for line in block.lines:
        shown = line.effect.stratum == "complier" and (block.signed or line.unit in (SHARE, RATIO))
        if shown or line.effect.estimand.startswith("ITT"):
            lines = [
                line._replace(label=label, effect=line.effect._replace(subgroup=label), name="")
                for label in record["subgroups"][column]["rows"]
            ]
            title = f"{block.title}: {line.label[0].lower()}{line.label[1:]} ({line.name})"
            yield Block(f"By {column}. {title}", "", lines, block.signed)


def _profiles(effects: Iterable[Effect], population: str) -> Iterator[Block]:
    by_covariate: dict[str, list[Line]] = {}
    for each in effects:
        if each.estimand.startswith("profile(") and each.population == population:
            name = each.estimand.removeprefix("profile(")[:-1]
            label = PLURAL.get(each.stratum, each.stratum.replace("_", " ")).capitalize()
            by_covariate.setdefault(name, []).append(Line(label, each, "profile", each.estimand))
    for name, lines in by_covariate.items():
        yield Block(f"Who they are: mean of {name}", "", lines, signed=False)


def all_blocks(
    own: Blocks, record: Record, population: str, effects: Iterable[Effect]
) -> Iterator[Block]:
    found = []
    for scale, measure in record["measures"].items():
        for block in own(record, population, measure):
            if scale:
                title = block.title if measure in block.title else f"{block.title} ({measure})"
                block = _on_scale(block._replace(title=title, basis=""), scale, scale)
            found += [block, _ratios(block, measure)]
    yield from found
    for column in record["subgroups"]:
        yield from (each for block in found for each in _by_subgroup(record, block, column))
    yield from _profiles(effects, population)
