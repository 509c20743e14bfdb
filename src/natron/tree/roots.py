"""A tree in local folders: `file_roots` or `pillar_roots`."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence

from natron.config.roots import ANY_ENVIRONMENT as ANY_ENVIRONMENT


class Roots:
    """Each environment has a list of folders. The first that holds a path wins."""

    def __init__(self, roots: Mapping[str, Sequence[str]]) -> None:
        self._roots = roots

    def environments(self) -> list[str]:
        return [name for name in self._roots if name != ANY_ENVIRONMENT] or ["base"]

    def find(self, path: str, saltenv: str) -> str | None:
        return next(filter(os.path.isfile, self._places(path, saltenv)), None)

    def files(self, saltenv: str, below: str = "") -> list[str]:
        return sorted({path for path, entry in self._entries(saltenv, below) if entry.is_file()})

    def folders(self, saltenv: str, below: str = "") -> list[str]:
        return sorted({path for path, entry in self._entries(saltenv, below) if entry.is_dir()})

    def links(self, saltenv: str, below: str = "") -> dict[str, str]:
        first = dict(reversed(list(self._entries(saltenv, below))))
        return {path: os.readlink(first[path]) for path in sorted(first) if first[path].is_symlink()}

    def _places(self, path: str, saltenv: str) -> list[str]:
        inside = posixpath.normpath(path.replace(os.sep, "/").lstrip("/"))
        if inside == ".." or inside.startswith("../") or "\0" in inside:
            return []
        roots = self._roots.get(saltenv)
        if roots is None and ".." in saltenv:  # the name of an environment may come from a host
            return []
        if roots is None:
            roots = [root.replace(ANY_ENVIRONMENT, saltenv) for root in self._roots.get(ANY_ENVIRONMENT, ())]
        return [f"{root}/{inside}" for root in roots]

    def _entries(self, saltenv: str, below: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        prefix = posixpath.normpath(below.strip("/"))
        for folder in filter(os.path.isdir, self._places(below, saltenv)):
            yield from _walk(folder, "" if prefix == "." else f"{prefix}/", (os.path.realpath(folder),))


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in list(os.scandir(folder)):
        yield prefix + entry.name, entry
        if entry.is_dir():
            real = os.path.realpath(entry) if entry.is_symlink() else os.path.join(above[-1], entry.name)
            if real not in above:  # a link to a folder above would never end
                yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
