"""A config as text that a person would write, with a line on each assumption."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from cedcli.text import printable, quoted

Tree = dict[str, Any]

ROLES = {
    "cluster": "what was randomized",
    "assignment": "who was encouraged",
    "uptake": "who took the treatment",
    "covariates": "measured before assignment",
    "keep": "other rows are left out",
}
# Each is written at its default, so that the config assumes nothing that the user did not choose.
ASSUMPTIONS: dict[str, dict[str, tuple[object, str]]] = {
    "encouragement": {
        "monotonicity": (True, "Nobody takes up only when not encouraged."),
        "exclusion": (
            [],
            "[{others}] would assume no effect where uptake is unchanged.",
        ),
        "homogeneity": (
            [],
            "To split the effect into its routes, list 4b or 5b. No data can test either.\n"
            "4b: with their uptake held fixed, compliers would fare as similar {donors} do.\n"
            "5b: encouragement's other routes act on compliers as they do on similar {donors}.",
        ),
        "missing_outcome": (
            "at_random",
            "Given arm, uptake and covariates, a missing outcome is like a recorded one.",
        ),
    },
    "sequential": {
        "monotonicity": (True, "Nobody does the opposite of what they are assigned."),
        "compliance": (
            "constant",
            "Always assumed: assignment acts only through uptake, and dropout is at random.\n"
            "Whoever complies at one stage would at all; by_stage lets that differ.",
        ),
    },
}


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{quoted(k)}: {_inline(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return str(value).lower() if isinstance(value, bool) else quoted(str(value))


def _entries(section: str, own: Tree, notes: Mapping[str, str]) -> Iterator[str]:
    for name, value in own.items():
        note = notes.get(name, "")
        if section == "assumptions":
            yield from (f"  # {line}" for line in note.splitlines())
            note = ""
        if name == "stages":
            yield from ("  stages:", *(f"    - {_inline(stage)}" for stage in value))
        elif value is not None:
            yield f"  {name}: {_inline(value)}{f'  # {note}' * bool(note)}"


def draft(given: Tree, record: Mapping[str, Any], name: str) -> str:
    """`record` describes the trial that was read with the `given` settings."""
    tree, found = copy.deepcopy(given), record["config"]
    others = [each for each in found["assumptions"]["strata"] if each.endswith("taker")]
    donors = "non-compliers" if others[1:] else f"{(*others, 'never_taker')[0]}s".replace("_", "-")
    own = ASSUMPTIONS[found["design"]]
    notes = {
        key: note.format(others=", ".join(others) or "never_taker", donors=donors)
        for key, (_, note) in own.items()
    }
    tree["model"] = {"family": found["model"]["family"]} | tree.get("model", {})
    notes |= ROLES | {
        "family": "chosen from the outcome" * ("family" not in given.get("model", {}))
    }
    if not found["data"]["cluster"]:
        notes["path"] = "with no cluster, people are taken to be randomized one by one"
    defaults = {key: value for key, (value, _) in own.items()}
    tree["assumptions"] = defaults | tree.get("assumptions", {})
    lines = [
        f"# See what is read with: ced check {printable(name)}",
        "# Every key: ced schema --format markdown",
    ]
    for section in (each for each in found if tree.get(each)):
        if isinstance(tree[section], dict):
            lines += [f"{section}:", *_entries(section, tree[section], notes)]
        else:
            lines.append(f"{section}: {_inline(tree[section])}")
    return "\n".join(lines) + "\n"
