"""Text files that are edited in part, and keep their encoding, byte-order mark and line ends."""

from __future__ import annotations

import codecs
import stat
import time
from typing import NamedTuple

from natron.drivers.files.operations import copy_file
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data

_MARK = "\ufeff"


class Document(NamedTuple):
    path: str  # with links followed
    old: Blob | None  # None where the file does not exist yet
    text: str = ""  # with plain newlines
    newline: str = "\n"
    mark: str = ""
    encoding: str = "utf-8"

    @classmethod
    def load(cls, host: Host, path: str, encoding: str | None = None, *, raw: bool = False) -> Document:
        """Read a file, which need not exist. `raw` leaves carriage returns in the text."""
        path = host.files.follow(path)
        blob = host.files.blob(path)
        if blob is None:
            if host.files.exists(path):
                raise Error(f"{path} is not a regular file")
            return cls(path, None, encoding=encoding or "utf-8")
        data = blob.read()
        codec = _codec(data, encoding)
        try:
            text = data.decode(codec, "surrogateescape")
        except UnicodeError as error:
            raise Error(f"{path} is not in the encoding {encoding}: {error}") from None
        if "\0" in text:
            raise Error(f"{path} is a binary file", hint="if it is text in UTF-16 or the like, name its `encoding`")
        mark = _MARK if text.startswith(_MARK) else ""
        newline = "\r\n" if not raw and 0 < text.count("\r\n") == text.count("\n") else "\n"
        return cls(path, Blob(data), text[len(mark) :].replace(newline, "\n"), newline, mark, codec)

    def blob(self, text: str, errors: str = "strict") -> Blob:
        if self.newline != "\n":
            text = text.replace(self.newline, "\n").replace("\n", self.newline)
        return Blob(encode(self.mark + text, self.encoding, errors))

    def save(self, host: Host, text: str, backup: Data = None, *, mode: int | None = None) -> None:
        """Replace the file, after copying it to its name with `backup` added."""
        if backup and self.old and (info := host.files.stat(self.path)):
            copy = self.path + (".bak" if backup is True else str(backup))
            copy_file(host, self.path, copy, self.old, stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid)
        host.files.replace(self.path, self.blob(text), mode=mode)

    def touched(self, backup: Data = None) -> tuple[str, ...]:
        """Return the paths that `save` writes."""
        if not backup or not self.old:
            return (self.path,)
        return self.path, self.path + (".bak" if backup is True else str(backup))


def encode(text: str, encoding: str | None, errors: str = "strict") -> bytes:
    try:
        return text.encode(encoding or "utf-8", "surrogateescape" if errors == "strict" else errors)
    except LookupError as error:
        raise Error(str(error)) from None
    except UnicodeError:
        raise Error(f"the text has characters that {encoding} lacks", hint="set `encoding_errors`") from None


def _codec(data: bytes, encoding: str | None) -> str:
    """Return a codec that leaves the byte-order mark in the text, so that it is written back as it was."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
    except LookupError as error:
        raise Error(str(error)) from None
    if name in ("utf-16", "utf-32") and data:
        return f"{name}-be" if data.startswith(_MARK.encode(f"{name}-be")) else f"{name}-le"
    return "utf-8" if name == "utf-8-sig" and data else name


def dated_suffix() -> str:
    return time.strftime(".%Y-%m-%d-%H-%M-%S")
