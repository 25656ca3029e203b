"""Reading text, and writing files so that a failure leaves the old one as it was."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rulebook.errors import RulebookError

PathLike = str | os.PathLike[str]


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise RulebookError(f"Expected the path of a file, not a {type(path).__name__}.")
    if "\n" in (text := os.fspath(path)) or "\0" in text:
        raise RulebookError("Expected the path of a file. For rules as text, use `rulebook.parse`.")


def read_bytes(path: PathLike, max_bytes: int) -> bytes:
    _check_path(path)
    try:
        with open(path, "rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise RulebookError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise RulebookError(f"{path} is larger than the limit of {max_bytes >> 20} MiB.")
    return content


def read_text(path: PathLike, max_bytes: int) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    content = read_bytes(path, max_bytes)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RulebookError(
            f"{path}, line {line}: this is not UTF-8 text. If it is a rule file, save it as UTF-8."
            " A workbook or a model is read by `import`, or `from_model` in Python."
        ) from None


@contextmanager
def atomic_writer(path: PathLike, like: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete.

    It gets the mode and the owner of the file that it replaces, or of `like`.
    """
    _check_path(path)
    try:
        if is_stream(path):
            with open(path, "ab") as device:
                yield device
        else:
            with _replacing(Path(path).resolve(), like or Path(path)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RulebookError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _replacing(target: Path, like: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".rulebook-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if like.exists():
                _copy_access(like.stat(), draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, draft: Path) -> None:
    for owner in (old.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(PermissionError):  # only root may give a file away
            os.chown(draft, owner, old.st_gid)
    draft.chmod(stat.S_IMODE(old.st_mode))


def is_stream(path: PathLike) -> bool:
    """A pipe, a device or an open descriptor, which must not be replaced."""
    is_descriptor = re.match(r"/dev/(std|fd/)|/proc/\w+/fd/", os.path.abspath(path))
    return bool(is_descriptor) or (os.path.exists(path) and not os.path.isfile(path))


def write_text(path: PathLike, text: str) -> None:
    with atomic_writer(path) as file:
        file.write(text.encode(errors="backslashreplace"))
