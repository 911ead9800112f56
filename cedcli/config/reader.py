"""YAML as plain lists, dicts and text, with the line of every key.

Values stay text until the schema gives them a type. PyYAML's own guesses would turn the label `no`
into false and `01` into 1, and it would keep the last of two equal keys without a word.
"""

import re
from dataclasses import dataclass, field

import yaml

from cedcli.errors import InputError

Key = tuple[str, ...]

MOST_CHARACTERS = 100_000
MOST_VALUES = 10_000  # after aliases are expanded
DEEPEST = 20
QUOTED_PATH = re.compile(r'\b(path|output): *"[^"\n]*"')
# Not one of the escapes that a program would write.
SEPARATOR = re.compile(r"(\\\\|\\x[0-9A-F]{2}|\\u[0-9A-F]{4})|\\")


def _forward_slashes(match: re.Match[str]) -> str:
    """In double quotes, YAML would find a tab in "data\\trial.csv"."""
    return SEPARATOR.sub(lambda each: each[1] or "/", match[0])


class _Loader(yaml.BaseLoader):
    def fetch_flow_collection_start(self, kind: type) -> None:
        """The scanner slows with the square of the depth, long before the stack runs out."""
        if self.flow_level > DEEPEST:
            raise RecursionError
        super().fetch_flow_collection_start(kind)


@dataclass
class Reader:
    source: str
    lines: dict[Key, int] = field(default_factory=dict)
    repeats: list[tuple[int, str]] = field(default_factory=list)  # each one's line and message
    _values: int = 0

    def read(self, text: str) -> object:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"{self.source} has over {MOST_CHARACTERS:,} characters, too many for a config."
            )
        text = QUOTED_PATH.sub(_forward_slashes, text.replace("\N{NO-BREAK SPACE}", " "))
        try:
            node = yaml.compose(text, _Loader)
        except RecursionError:
            raise InputError(f"{self.source} is nested too deeply to be a config.") from None
        except yaml.MarkedYAMLError as error:
            raise InputError(self._explain(error, text)) from None
        except yaml.YAMLError as error:
            raise InputError(f"{self.source} is not YAML: {error}") from None
        return None if node is None else self._convert(node, ())

    def _explain(self, error: yaml.MarkedYAMLError, text: str) -> str:
        line = error.problem_mark.line if error.problem_mark else 0
        shown = "".join(text.splitlines()[line : line + 1])
        hint = ""
        if "\t" in shown:
            hint = " Use spaces, not tabs."
        elif "escape" in str(error.problem):
            hint = " Write a Windows path without double quotes."
        return (
            f"{self.source}, line {line + 1}: not valid YAML: {error.problem}.{hint}\n"
            f"    {shown.strip()[:200]}"
        )

    def _convert(self, node: yaml.Node, key: Key) -> object:
        self._values += 1
        if self._values > MOST_VALUES or len(key) > DEEPEST:
            raise InputError(f"{self.source} is too large or too deeply nested to be a config.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.lines[(*key, str(index))] = item.start_mark.line + 1
            return [self._convert(item, (*key, str(at))) for at, item in enumerate(node.value)]
        plain = isinstance(node, yaml.ScalarNode) and not node.style
        return None if plain and node.value in ("~", "null") else node.value

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, object]:
        result: dict[str, object] = {}
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise InputError(f"{self.source}, line {line}: a key must be a plain name.")
            last = next(reversed(result), "")
            before = result.get(last)
            unclosed = isinstance(before, str) and before.count("(") > before.count(")")
            if node.flow_style and unclosed and value_node.value == "":
                # YAML splits {slopes: normal(0, 1)} at the comma.
                result[last] = f"{before}, {name}"
                continue
            if name in result:
                problem = f"is given twice; it is also on line {self.lines[(*key, name)]}."
                dotted = ".".join((*key, name))
                self.repeats.append((line, f"{self.source}, line {line}: {dotted} {problem}"))
                continue
            self.lines[(*key, name)] = line
            result[name] = self._convert(value_node, (*key, name))
        return result
