"""The digests of files, each of which is read again only if it may have changed."""

from __future__ import annotations

import os
import time

from natron.host.files import Blob


class Digests:
    """It forgets the files that nobody has asked for in a whole round."""

    def __init__(self) -> None:
        self._last: dict[tuple[int, ...], str] = {}
        self._found: dict[tuple[int, ...], str] = {}

    def begin_round(self) -> None:
        self._last, self._found = self._found, {}

    def of(self, path: str, info: os.stat_result) -> str:
        # The kernel moves ctime on every write, and nobody can set it back.
        identity = (info.st_dev, info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        digest = self._found.get(identity) or self._last.get(identity) or Blob(path=path).digest("sha256")
        if info.st_ctime < time.time() - 1:  # a second write within one clock tick would not move it
            self._found[identity] = digest
        return digest
