"""Matplotlib figures in one style, written as the same bytes every time."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rulebook.errors import RulebookError
from rulebook.exporters.colours import GREY, INK
from rulebook.files import PathLike, atomic_writer

# Whichever of these are installed supply the scripts that the first lacks.
_FONTS = (
    "DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans", "Malgun Gothic", "Arial Unicode MS", "Nirmala UI", "Noto Sans",
)  # fmt: skip
WIDTH = 9.0
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",  # text stays text, which a browser draws in any script
    "svg.hashsalt": "rulebook",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#E4E7EB",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's own settings are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": _installed_fonts()})  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "(Glyph|Matplotlib currently does not support)")
        yield


def figure_bytes(figure: Figure, file_format: str) -> bytes:
    undated: dict[str, Any] = {
        "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
        "pdf": {"CreationDate": None},
    }
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=144, metadata=undated.get(file_format))
    content = buffer.getvalue()
    # An SVG's prologue names a DTD on the web.
    return content[content.index(b"<svg") :] if file_format == "svg" else content


def picture_format(path: PathLike) -> str:
    file_format = Path(path).suffix.lower().lstrip(".")
    if file_format not in ("png", "svg", "pdf"):
        raise RulebookError(f"A picture cannot be written as {path}. Use .png, .svg or .pdf.")
    return file_format


def picture_bytes(draw: Callable[[Axes], None], file_format: str) -> bytes:
    with styled():
        figure = Figure((7.5, 5), layout="constrained")
        draw(figure.subplots())
        return figure_bytes(figure, file_format)


def save_picture(draw: Callable[[Axes], None], path: PathLike) -> None:
    content = picture_bytes(draw, picture_format(path))
    with atomic_writer(path) as file:
        file.write(content)


@cache
def _installed_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [*(name for name in _FONTS if name in installed), "sans-serif"]


def svg_of(figure: Figure) -> str:
    return figure_bytes(figure, "svg").decode()


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
