"""Nested records of arrays in one .npz file, exactly. Unlike a pickle, reading one runs no code."""

import dataclasses
import json
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from cedcli.arrays import Array
from cedcli.errors import InputError

TREE = "tree.json"


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _encode(value: Any, arrays: list[Array]) -> Any:
    """Each container becomes [its kind, its contents]."""
    # A NumPy scalar must stay one: it and a Python number give results of different precision.
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return ["array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1]
    if dataclasses.is_dataclass(value):
        items = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict | list | tuple):
        items = list(value.items() if isinstance(value, dict) else value)
    else:
        return value
    return [_name(type(value)), [_encode(item, arrays) for item in items]]


def write_archive(path: Path, content: object) -> None:
    arrays: list[Array] = []
    tree = json.dumps(_encode(content, arrays))
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(zipfile.ZipInfo(TREE), tree)
        for index, array in enumerate(arrays):
            with file.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _decode(node: Any, file: zipfile.ZipFile, kinds: dict[str, type]) -> Any:
    if not isinstance(node, list):
        return node
    name, held = node
    if name in ("array", "scalar"):
        with file.open(f"{held}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read():  # the checksum is only tested at a member's end
                raise ValueError
        return array if name == "array" else array[()]
    items, kind = [_decode(each, file, kinds) for each in held], kinds[name]
    return kind(items) if kind in (dict, list, tuple) else kind(*items)


def read_archive(path: Path, records: Iterable[type]) -> Any:
    """None, with a warning, if it is damaged. Only the given kinds of record can be made."""
    kinds = {_name(kind): kind for kind in (dict, list, tuple, *records)}
    try:
        opened = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the checkpoint {path}: {error.strerror}.") from None
    try:
        with opened, zipfile.ZipFile(opened) as file:
            return _decode(json.loads(file.read(TREE)), file, kinds)
    except MemoryError:
        raise
    except Exception:  # a damaged zip file can raise almost anything
        warnings.warn(
            f"The checkpoint {path} is truncated or damaged, so its work will be done again.",
            stacklevel=1,
        )
        return None
