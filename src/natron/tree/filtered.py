"""A tree without the files that the configuration keeps out of it."""

from __future__ import annotations

import os
import posixpath
import re
from fnmatch import translate

from natron.config import Options
from natron.errors import Error
from natron.host import Tree


class Filtered:
    def __init__(self, tree: Tree, options: Options) -> None:
        self._tree = tree
        self._without_links = options.fileserver_ignoresymlinks
        self._roots = [root for roots in options.file_roots.values() for root in roots]
        patterns = [*options.file_ignore_regex, *(f"^{translate(glob)}" for glob in options.file_ignore_glob)]
        try:
            self._ignored = [re.compile(pattern) for pattern in patterns]
        except re.error as error:
            raise Error(f"the option file_ignore_regex: {error.pattern!r} is not valid: {error.msg}") from None

    def environments(self) -> list[str]:
        return self._tree.environments()

    def find(self, path: str, saltenv: str) -> str | None:
        path, file = posixpath.normpath(path.lstrip("/")), self._tree.find(path, saltenv)
        if not file or self._is_ignored(path):
            return None
        places = (file[: len(file) - len(path)] + part for part in _with_parents(path))
        return None if self._without_links and any(map(os.path.islink, places)) else file

    def files(self, saltenv: str, below: str = "") -> list[str]:
        return self._kept(self._tree.files(saltenv, below), saltenv)

    def folders(self, saltenv: str, below: str = "") -> list[str]:
        return self._kept(self._tree.folders(saltenv, below), saltenv)

    def links(self, saltenv: str, below: str = "") -> dict[str, str]:
        links = {} if self._without_links else self._tree.links(saltenv, below)
        return {path: target for path, target in links.items() if not self._is_ignored(path)}

    def _kept(self, paths: list[str], saltenv: str) -> list[str]:
        links = self._tree.links(saltenv).keys() if self._without_links else set()
        return [path for path in paths if not self._is_ignored(path) and links.isdisjoint(_with_parents(path))]

    def _is_ignored(self, path: str) -> bool:
        """Salt's patterns are written for a path within the tree, or for the whole path."""
        names = [*_with_parents(path), *(f"{root}/{path}" for root in self._roots)]
        return any(pattern.search(name) for pattern in self._ignored for name in names)


def _with_parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
