"""Rule files on disk. Saving and loading share one limit of size, so what is saved opens."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rulebook.errors import RulebookError
from rulebook.files import PathLike, atomic_writer, is_stream, read_text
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


@contextmanager
def keeping_handwork(path: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """If this replaces a rule file that holds more than a learner wrote, a copy stays beside it."""
    content = _handwork_in(path)
    if content is None:
        yield
        return
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in itertools.count())
    copy = next(name for name in names if not name.exists() or name.read_bytes() == content)
    if is_new := not copy.exists():
        with atomic_writer(copy, like=path) as file:
            file.write(content)
    try:
        yield
    finally:
        if path.read_bytes() != content:
            tell(f"{path} held more than a learner wrote; that version is now in {copy}.")
        elif is_new:
            copy.unlink()


def _handwork_in(path: Path) -> bytes | None:
    if is_stream(path) or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return None
    content = path.read_bytes()
    return content if holds_handwork(content.decode(errors="replace")) else None
