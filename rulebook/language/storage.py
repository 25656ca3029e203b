"""Rule files on disk. Saving and loading share one limit of size, so what is saved opens."""

from rulebook.errors import RulebookError
from rulebook.files import PathLike, atomic_writer, read_text
from rulebook.ir.model import Model
from rulebook.language.printer import print_model

MAX_FILE_BYTES = 256 << 20


def read_rule_text(path: PathLike) -> str:
    return read_text(path, MAX_FILE_BYTES)


def save_model(model: Model, path: PathLike) -> None:
    content = print_model(model).encode()
    if len(content) > MAX_FILE_BYTES:
        raise RulebookError(
            f"These rules take {len(content) >> 20} MiB, over the limit of {MAX_FILE_BYTES >> 20} "
            "MiB for a rule file. Use fewer or shallower trees."
        )
    with atomic_writer(path) as file:
        file.write(content)
