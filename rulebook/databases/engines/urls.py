"""Database URLs. A URL may hold a password, so no message ever quotes one."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from rulebook.errors import RulebookError
from rulebook.options import option_name

FORMS = (
    "sqlite:///FILE, duckdb:///FILE, postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
    " mysql://USER:PASSWORD@HOST:PORT/DATABASE or spark://local"
)
_BY_SUFFIX = {".duckdb": "duckdb", ".ddb": "duckdb", ".sqlite": "sqlite", ".sqlite3": "sqlite"}
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9]*)(?:\+\w+)?://(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
# The last @ ends the password, which people paste without escaping it.
_SERVER = re.compile(
    r"(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?:\[(?P<ipv6>[\w:.]+)\]|(?P<host>[^:/@]*))(?::(?P<port>[0-9]{1,5}))?(?:/(?P<path>[^@]*))?",
    re.DOTALL,
)
_SECRET_KEY = re.compile("pass|pwd|token|secret|key$", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = ""
    path: str = ""  # the database's name, or its file
    options: dict[str, str] = field(default_factory=dict)

    def without_secrets(self, message: str) -> str:
        pairs = [*self.options.items(), *re.findall(r";(\w+)=([^;]*)", self.path)]
        secrets = [self.password, *(value for key, value in pairs if _SECRET_KEY.search(key))]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return message

    def file(self) -> Path | None:
        """The database file, which must exist; None for a database in memory."""
        if self.path in ("", ":memory:"):
            return None
        # Three slashes mean a relative path, but are often written for an absolute one.
        for path in (Path(self.path), Path("/", self.path)):
            if path.is_file():
                return path
        raise RulebookError(f"There is no database file {self.path}.")


def read_url(url: str | os.PathLike[str]) -> Address:
    url = os.fspath(url) if isinstance(url, os.PathLike) else url
    if not isinstance(url, str):
        raise RulebookError(
            f"{option_name('db')} takes a URL, not a {type(url).__name__}: {FORMS}."
        )
    if not (whole := _URL.fullmatch(url)):
        if "://" not in url and (scheme := _BY_SUFFIX.get(Path(url).suffix)):
            return Address(scheme, path=url)
        raise RulebookError(f"{option_name('db')} takes a URL: {FORMS}.")
    scheme, rest = whole["scheme"].lower(), whole["rest"]
    if scheme in _BY_SUFFIX.values():
        if "@" in rest.partition("/")[0]:
            raise RulebookError(f"A file has no user or password. Write {scheme}:///FILE.")
        return Address(scheme, path=rest.removeprefix("/"))
    server, *query = re.split(r"\?(?=[\w.]+=)", rest, maxsplit=1)
    if not (parts := _SERVER.fullmatch(server)):
        raise RulebookError(f"Cannot read the database URL. Write {FORMS}.")
    given = {name: unquote(text or "") for name, text in parts.groupdict().items()}
    pairs = (pair.partition("=") for text in query for pair in re.split(r"&(?=[\w.]+=)", text))
    return Address(
        scheme,
        host=given["ipv6"] or given["host"],
        port=int(given["port"]) if given["port"] else None,
        user=given["user"],
        password=given["password"],
        path=given["path"],
        options={key: unquote(value) for key, _, value in pairs},
    )
