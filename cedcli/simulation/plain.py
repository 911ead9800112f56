"""A config for simulated data: the user's own, less all that is about their file."""

from collections.abc import Mapping
from typing import Any

from cedcli.config.schema import Config

OF_THE_FILE = ("path", "frequency", "keep", "missing", "decimal", "sheet")


def plain_config(config: Config, families: Mapping[str, str] = {}) -> dict[str, Any]:
    """With `families` for some intermediates, and under "" for the outcome."""
    tree = config.model_dump(mode="json", exclude_unset=True, exclude={"simulation", "output"})
    data = {name: given for name, given in tree["data"].items() if name not in OF_THE_FILE}
    for section in (data, *data.get("stages", ())):
        for role in {"assignment", "uptake", "outcome", "event", "eligible"} & section.keys():
            section[role] = section[role]["column"]
        for name, given in section.get("intermediates", {}).items():
            family = families.get(name, given.get("family"))
            section["intermediates"][name] = {"column": given["column"]}
            section["intermediates"][name] |= {"family": family} if family else {}
    if "" in families:
        tree.setdefault("model", {})["family"] = families[""]
    return tree | {"data": data}
