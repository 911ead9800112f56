"""One effect, in words."""

from cedcli.designs.effects import Effect
from cedcli.reporting.wording import PLURAL

MEANINGS = {
    "ITT": "effect of encouragement",
    "PCE": "effect of encouragement",
    "iTME": "effect through uptake",
    "NEE": "effect by other routes",
    "LATE": "effect",
}


def effect_name(effect: Effect) -> str:
    """As in: Compliers' effect through uptake (iTME1, 4b)."""
    name, _, pair = effect.estimand.removesuffix(")").partition("(")
    meaning = next(text for start, text in MEANINGS.items() if name.startswith(start))
    whose = "Overall" if effect.stratum == "all" else f"{PLURAL[effect.stratum].capitalize()}'"
    of = f" of {pair.replace(',', ' against ')}" * bool(pair)
    details = [name, effect.assumption, "finite" * (effect.population == "finite")]
    return f"{whose} {meaning}{of} ({', '.join(filter(None, details))})"
