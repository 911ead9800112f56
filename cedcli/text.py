"""A user's file as text, and when two pieces of text name the same thing."""

import gzip
import json
import os
import re
import unicodedata
import zlib
from itertools import islice
from pathlib import Path

from cedcli.errors import InputError

BLOCK = 2**20  # bytes


def fold(text: str) -> str:
    """Without differences of letter case, spacing, or how an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def check_file(path: Path, role: str, most_bytes: int) -> None:
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size <= most_bytes:
                return
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read the {role} file {path}: {reason}.") from None
    raise InputError(f"The {role} file {path} is over the limit of {most_bytes:,} bytes.")


def read_text(path: Path, role: str, most_bytes: int) -> str:
    from charset_normalizer import from_bytes

    check_file(path, role, most_bytes)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = b"".join(islice(iter(lambda: file.read(BLOCK), b""), most_bytes // BLOCK + 2))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read the {role} file {path}: {error}.") from None
    if len(content) > most_bytes:
        raise InputError(f"The {role} file {path} unpacks to over {most_bytes:,} bytes, the limit.")
    # The threshold turns off a test for "messy" text, which columns of numbers can fail.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    # Almost any bytes are Windows-1252, and the library may rank that above valid UTF-8.
    match = min(matches, key=lambda each: each.could_be_from_charset == ["cp1252"], default=None)
    if match is None:
        raise InputError(f"The {role} file {path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)


def never_a_formula(text: str) -> str:
    """A spreadsheet would take some first characters for the start of one."""
    return "'" * text.lstrip().startswith(tuple("=+-@")) + text


def printable(text: str) -> str:
    """Control characters, which a label in the data could hold, become spaces."""
    return "".join(each if each.isprintable() else " " for each in text)


def quoted(text: str) -> str:
    """As YAML that reads back as this text."""
    plain = re.fullmatch(r"-?\w([\w ./-]*\w)?", text) and text != "null"
    return text if plain else json.dumps(text, ensure_ascii=not text.isprintable())
