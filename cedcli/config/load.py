"""A config from a file or a dict, with overrides, and errors that say where each key came from."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cedcli.config.placement import misplaced_keys
from cedcli.config.priors import DEFAULT
from cedcli.config.reader import MOST_CHARACTERS, Key, Reader
from cedcli.config.schema import Config
from cedcli.errors import InputError, suggestion
from cedcli.text import read_text

ConfigSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Origins:
    """Where each key was written."""

    path: Path | None
    lines: Mapping[Key, int] = field(default_factory=dict)
    overridden: frozenset[Key] = frozenset()

    def is_override(self, key: Key) -> bool:
        return any(key[: len(given)] == given for given in self.overridden)

    def line(self, key: Key) -> int:
        """Its own, or that of the nearest section that holds it; 0 if there is none."""
        return next(
            (self.lines[k] for n in range(len(key), 0, -1) if (k := key[:n]) in self.lines), 0
        )

    def describe(self, *key: str) -> str:
        """The key with its place, to start a message."""
        dotted = ".".join(part for part in key if not part.isdigit()) or "the config"
        leads_to_override = key not in self.lines and any(
            key and given[: len(key)] == key for given in self.overridden
        )
        if self.is_override(key) or leads_to_override:
            return f"--set {dotted}"
        if self.path is None:
            return dotted
        line = self.line(key)
        return f"{self.path}{f', line {line}' if line else ''}: {dotted}"


@dataclass(frozen=True)
class Settings:
    config: Config
    origins: Origins

    @property
    def name(self) -> str:
        return "run" if self.origins.path is None else self.origins.path.stem

    def _resolve(self, text: str, *key: str) -> Path:
        """Paths in a file are relative to it; all others to the working directory."""
        if self.origins.path is None or self.origins.is_override(key):
            return Path(text).expanduser()
        return self.origins.path.parent / Path(text.replace("\\", "/")).expanduser()

    @property
    def data_path(self) -> Path:
        if self.config.data.path is None:
            raise InputError(f"{self.origins.describe('data', 'path')}: name the data file.")
        return self._resolve(self.config.data.path, "data", "path")

    @property
    def output(self) -> Path:
        given = self.config.output
        return Path("results", self.name) if given is None else self._resolve(given, "output")


def parse_overrides(assignments: Sequence[str]) -> dict[str, object]:
    """`KEY=VALUE` strings, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        key = key.strip()
        if not equals or not key:
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in --set mcmc.seed=2.")
        reader = Reader(f"--set {key}")
        overrides[key] = reader.read(text)
        for _, problem in reader.repeats:
            raise InputError(problem)
    return overrides


def load_settings(source: ConfigSource, overrides: Mapping[str, object] | None = None) -> Settings:
    path = None if isinstance(source, Mapping) else Path(source)
    reader = Reader(str(path or "The config"))
    if path is None:
        tree: Any = copy.deepcopy(source)
    else:
        tree = reader.read(read_text(path, "config", most_bytes=4 * MOST_CHARACTERS))
    if not isinstance(tree, Mapping):
        raise InputError(f"{path} is not a config: it should be YAML with a 'data:' section.")
    keys = frozenset(tuple(dotted.split(".")) for dotted in overrides or {})
    origins = Origins(path, reader.lines, keys)
    config, faults = _validate(overridden(dict(tree), overrides or {}))
    problems = [(origins.line(key), f"{origins.describe(*key)}: {text}") for key, text in faults]
    if config is None or problems or reader.repeats:
        in_order = sorted(problems + reader.repeats, key=lambda problem: problem[0])
        raise InputError("\n".join(text for _, text in in_order))
    return Settings(config, origins)


def _validate(tree: dict[str, Any]) -> tuple[Config | None, list[tuple[Key, str]]]:
    try:
        config = Config.model_validate(tree)
    except ValidationError as error:
        return None, [_explain(each) for each in error.errors()]
    return config, list(misplaced_keys(config))


def overridden(tree: dict[str, Any], overrides: Mapping[str, object]) -> dict[str, Any]:
    for dotted, value in overrides.items():
        _assign(tree, tuple(dotted.split(".")), value)
    return tree


def _assign(tree: dict[str, Any], key: Key, value: object) -> None:
    for depth, part in enumerate(key[:-1], 1):
        branch = tree.get(part) or {}
        section = _section(key[:depth])
        if isinstance(branch, str) and section and "column" in section.model_fields:
            branch = {"column": branch}
        if isinstance(branch, str) and key[0] == "priors" and depth == 3:
            branch = {DEFAULT: branch}
        if not isinstance(branch, dict):
            raise InputError(f"--set {'.'.join(key)}: {'.'.join(key[:depth])} has no keys.")
        tree[part] = branch
        tree = branch
    tree[key[-1]] = value


def _bare(annotation: Any) -> Any:
    """Without its validators, and without None as an alternative."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def _section(key: Key) -> type[BaseModel] | None:
    def is_section(kind: Any) -> bool:
        return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel)

    kind: Any = Config
    for part in key:
        if is_section(kind):
            kind = _bare(getattr(kind.model_fields.get(part), "annotation", None))
        else:  # an item of a list or of a mapping
            kind = _bare(get_args(kind)[-1]) if get_origin(kind) in (list, dict) else None
    return kind if is_section(kind) else None


def _homes(name: str, key: Key = ()) -> list[str]:
    """The dotted keys that end in `name`."""
    section = _section(key)
    return [
        home
        for part in (section.model_fields if section else ())
        for home in ([".".join((*key, part))] if part == name else _homes(name, (*key, part)))
    ]


def _explain(error: ErrorDetails) -> tuple[Key, str]:
    key = tuple(str(part) for part in error["loc"])
    section = _section(key[:-1])
    if error["type"] == "extra_forbidden" and section:
        homes = _homes(key[-1])
        advice = suggestion(key[-1], section.model_fields)
        problem = f"unknown key. {f'It belongs at {homes[0]}.' if len(homes) == 1 else advice}"
    elif error["type"] == "missing":
        problem = "this key is required."
    elif isinstance(error["input"], str) and not error["input"].strip():
        problem = "it has no value. Give one, or remove the key."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "model_type":
        problem = f"found {error['input']!r:.60}, but this should hold keys and their values."
    else:
        problem = f"found {error['input']!r:.60}, but it {error['msg'].removeprefix('Input ')}."
    return key, problem
