"""Reading text, and writing files so that a failure leaves the old one as it was."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rulebook.errors import RulebookError

PathLike = str | os.PathLike[str]


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise RulebookError(f"Expected the path of a file, not a {type(path).__name__}.")
    if "\n" in (text := os.fspath(path)) or "\0" in text:
        raise RulebookError("Expected the path of a file. For rules as text, use `rulebook.parse`.")


def read_text(path: PathLike, max_bytes: int) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    _check_path(path)
    try:
        with open(path, "rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise RulebookError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise RulebookError(f"{path} is larger than the limit of {max_bytes >> 20} MiB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RulebookError(
            f"{path}, line {line}: this is not UTF-8 text. If it is a rule file, save it as UTF-8."
        ) from None


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    _check_path(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # a pipe or device cannot be replaced
                yield device
        else:
            with _replacing(Path(path).resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulebookError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".rulebook-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_writer(path) as file:
        file.write(text.encode())
