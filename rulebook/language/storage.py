"""Rule files on disk. Saving and loading share one limit of size, so what is saved opens."""

import itertools
from pathlib import Path

from rulebook.errors import RulebookError
from rulebook.files import PathLike, atomic_writer, read_text
from rulebook.language.identity import holds_handwork

MAX_FILE_BYTES = 256 << 20


def read_rule_text(path: PathLike) -> str:
    return read_text(path, MAX_FILE_BYTES)


def save_rule_text(text: str, path: PathLike) -> None:
    content = text.encode()
    if len(content) > MAX_FILE_BYTES:
        raise RulebookError(
            f"These rules take {len(content) >> 20} MiB, over the limit of {MAX_FILE_BYTES >> 20} "
            "MiB for a rule file. Use fewer or shallower trees."
        )
    with atomic_writer(path) as file:
        file.write(content)


def set_aside_handwork(path: Path) -> Path | None:
    """Copy a rule file that was edited by hand to a new name beside it, and return that."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return None
    content = path.read_bytes()
    if not holds_handwork(content.decode(errors="replace")):
        return None
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in itertools.count())
    copy = next(name for name in names if not name.exists() or name.read_bytes() == content)
    with atomic_writer(copy) as file:
        file.write(content)
    return copy
