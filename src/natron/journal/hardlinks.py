"""Find a name that a file still has, once a run has taken another away."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

MOST_ENTRIES = 500_000  # nothing but a search tells a file's names, and a file system may be vast


class Survivors:
    def __init__(self) -> None:
        self._searched: set[str] = set()
        self._names: dict[tuple[int, int], list[str]] = {}
        self._entries = 0

    def names(self, path: str, inode: int) -> Iterator[str]:
        """Yield the names of the file that `path` once was, searching ever further from there."""
        folder = os.path.dirname(path)
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        device = os.stat(folder).st_dev
        while os.stat(folder).st_dev == device:
            self._search(folder, device)
            yield from self._names.get((device, inode), ())
            if folder == (folder := os.path.dirname(folder)):
                break

    def _search(self, top: str, device: int) -> None:
        pending = [top]
        while pending and self._entries < MOST_ENTRIES:
            if (folder := pending.pop()) in self._searched:
                continue
            self._searched.add(folder)
            with suppress(OSError):
                for entry in list(os.scandir(folder)) if os.lstat(folder).st_dev == device else ():
                    self._entries += 1
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        self._names.setdefault((device, entry.inode()), []).append(entry.path)
