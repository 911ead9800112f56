"""The schema as others read it: a JSON Schema for editors, and the manual's table of keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from cedcli.config.fields import DEFAULT_IN_WORDS, SCALAR, Section
from cedcli.config.schema import Config
from cedcli.errors import InputError, suggestion

LINK = re.compile(r"\[([^][]+)\]\([\w.#-]+\)")


class _AsWritten(GenerateJsonSchema):
    """Pydantic describes the validated config. This adds the shorter forms that people write."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """A limit on a validated number keeps pydantic's own name, which no editor knows."""
        found = super().generate_inner(schema).items()
        return {{"ge": "minimum", "le": "maximum"}.get(name, name): each for name, each in found}

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return dict(SCALAR)

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        # Under YAML 1.1, 1e3 is text.
        return super().int_schema(schema) | {
            "type": ["integer", "string"],
            "pattern": r"^[\d._eE+]+$",
        }

    def list_schema(self, schema: Any) -> JsonSchemaValue:
        several = super().list_schema(schema)
        return {"anyOf": [several, several["items"], {"type": "null"}]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        keys = super().model_schema(schema)
        keys.pop("description", None)  # a docstring, which is for those who read the code
        for each in keys["properties"].values():
            if "description" in each:
                each["description"] = LINK.sub(r"\1", each["description"])
        return keys if schema["cls"] is Config else {"anyOf": [keys, schema["cls"].shorthand]}


def _default(field: FieldInfo) -> str:
    if isinstance(field.json_schema_extra, dict):
        return str(field.json_schema_extra[DEFAULT_IN_WORDS])
    if field.is_required():
        return "required"
    return "none" if field.default in (None, {}) else f"`{field.default}`".lower()


def _rows(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if field.description:
            yield f"| `{prefix}{name}` | {_default(field)} | {field.description} |"
        else:
            assert isinstance(field.annotation, type), f"{name} needs a description"
            yield from _rows(field.annotation, f"{name}.")


def describe_config(format: str) -> str:
    if format == "markdown":
        return "\n".join(["| key | default | meaning |", "|---|---|---|", *_rows(Config)])
    if format != "json":
        raise InputError(f"'{format}' is not a format. {suggestion(format, ['json', 'markdown'])}")
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    return json.dumps({"$schema": _AsWritten.schema_dialect} | schema | {"title": "ced"}, indent=2)
