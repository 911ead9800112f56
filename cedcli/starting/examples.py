"""The sample trials, which a wheel carries with it."""

import re
from pathlib import Path

from cedcli.errors import InputError, suggestion

PACKAGE = Path(__file__).parents[1]
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent  # or a clone
SAMPLE = re.compile(r"(?:\.\./)?sample_data/(\w+\.csv)")


def example_names() -> list[str]:
    return sorted(path.stem for path in (HOME / "configs").glob("*.yaml"))


def example_files(name: str, config: Path | None) -> dict[Path, bytes]:
    """Its config first, then the data beside that."""
    if name not in (names := example_names()):
        raise InputError(f"There is no example '{name}'. {suggestion(name, names)}")
    text = (HOME / "configs" / f"{name}.yaml").read_text(encoding="utf-8")
    config = config or Path(f"{name}.yaml")
    samples = {each: (HOME / "sample_data" / each).read_bytes() for each in SAMPLE.findall(text)}
    files = {config.with_name(each): content for each, content in samples.items()}
    return {config: SAMPLE.sub(r"\1", text).encode(), **files}
