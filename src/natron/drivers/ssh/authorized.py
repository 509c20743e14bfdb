"""An account's authorized_keys."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from natron.drivers.files.edits import ended, lines_of
from natron.drivers.ssh.keys import TYPE, key_type
from natron.drivers.words import filled
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.tree.fetch import fetch

CONFIG = ".ssh/authorized_keys"
_QUOTED = r'"(?:\\.|[^"\\])*"'
_LINE = rf'(?:((?:{_QUOTED}|[^\s"])+)\s+)??({TYPE})\s+(\S+)\s*(.*)'


class Key(NamedTuple):
    key: str
    enc: str
    comment: str = ""
    options: tuple[str, ...] = ()

    @classmethod
    def parse(cls, line: str) -> Key | None:
        found = None if line.lstrip().startswith("#") else re.fullmatch(_LINE, line.strip())
        return cls(found[3], found[2], found[4], _split(found[1] or "")) if found else None

    @classmethod
    def given(cls, text: str, enc: str | None, comment: str | None, options: list[str] | None) -> Key:
        """Read a whole line, or a bare key. What the text itself says comes first."""
        if "\n" in text.strip() + (comment or "").strip() + "".join(options or ()) or not text.strip():
            raise Error("a key, with its options and comment, must be one line", hint="`source` takes several keys")
        bare, *remark = text.split(None, 1)
        own = cls.parse(text) or cls(filled("a key", bare), key_type(enc, bare), "".join(remark).strip())
        comment = own.comment or (comment or "").strip()
        key = own._replace(comment=comment, options=own.options or _split(",".join(options or ())))
        for option in key.options:
            filled("an option of a key", option)
        if cls.parse(key.line()) != key:
            raise Error(f"the options {','.join(key.options)} are not valid", hint="quote a value that has a space")
        return key

    def line(self) -> str:
        return " ".join(filter(None, [",".join(self.options), self.enc, self.key, self.comment])) + "\n"


def listed(text: str) -> dict[str, Key]:
    return {key.key: key for key in map(Key.parse, text.split("\n")) if key}


def edited(text: str, wanted: Iterable[Key], unwanted: Iterable[str] = ()) -> str:
    """Return the text with keys added, corrected or removed. All other lines stay as they are."""
    by_key, gone, lines = {key.key: key for key in wanted}, set(unwanted), []
    for line in lines_of(ended(text)):
        key = Key.parse(line)
        if not key or key.key not in gone:
            lines.append(by_key[key.key].line() if key and by_key.get(key.key, key) != key else line)
    present = listed(text)
    return "".join([*lines, *(key.line() for key in by_key.values() if key.key not in present)])


def from_source(host: Host, source: str, saltenv: str | None = None, options: list[str] | None = None) -> list[Key]:
    file = fetch(host, source, saltenv=saltenv)
    text = Blob(path=file).text().removeprefix("\ufeff")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#") and not Key.parse(line):
            raise Error(f"{source} has a line that is not an OpenSSH public key", where=Where(file, number))
    keys = listed(text).values()
    return [Key.given(key._replace(options=()).line(), None, None, options) if options else key for key in keys]


def _split(options: str) -> tuple[str, ...]:
    return tuple(option.strip() for option in re.findall(rf"(?:{_QUOTED}|[^,])+", options))
