"""The files that hold a secret or once did. A later run does not know that secret, and must not show it either."""

from __future__ import annotations

import os
from contextlib import suppress

from natron.errors import Error
from natron.host import Host
from natron.util.folders import private

_FILE = "secret-paths-1"  # NULs part the records; each is a path after + or, once it has been rewritten clean, -


class SecretPaths:
    def __init__(self, host: Host) -> None:
        self._folder = host.folders.state
        self._holds: dict[str, bool] = {}
        with suppress(FileNotFoundError, PermissionError), open(os.path.join(self._folder, _FILE), "rb") as stream:
            records = map(os.fsdecode, stream.read().split(b"\0"))
            self._holds = {record[1:]: record[0] == "+" for record in records if record}

    def holds(self, path: str, *, ever: bool = False) -> bool:
        if not self._holds:
            return False
        known = self._holds.get(os.path.realpath(path))
        return known is not None if ever else bool(known)

    def note(self, path: str, *, holds: bool) -> None:
        if self.holds(path) == holds:
            return
        real = os.path.realpath(path)
        self._holds[real] = holds
        with suppress(OSError, Error):  # with no room here there is none for the journal, which stops the run
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
            with open(os.open(os.path.join(private(self._folder), _FILE), flags, 0o600), "ab") as stream:
                stream.write(b"\0" + (b"+" if holds else b"-") + os.fsencode(real) + b"\0")
