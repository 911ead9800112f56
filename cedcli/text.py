"""A user's file as text, and when two pieces of text name the same thing."""

import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from cedcli.errors import InputError


def fold(text: str) -> str:
    """Without differences of letter case, spacing, or how an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_text(path: Path, role: str, most_bytes: int) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"The {role} file {path} is over the limit of {most_bytes:,} bytes.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the {role} file {path}: {error.strerror}.") from None
    # The threshold turns off a test for "messy" text, which columns of numbers can fail.
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if match is None:
        raise InputError(f"The {role} file {path} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(match)


def never_a_formula(text: str) -> str:
    """A spreadsheet would take some first characters for the start of one."""
    return "'" * text.lstrip().startswith(tuple("=+-@")) + text


def printable(text: str) -> str:
    """Control characters, which a label in the data could hold, become spaces."""
    return "".join(each if each.isprintable() else " " for each in text)
