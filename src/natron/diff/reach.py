"""All that a template could read if the machine gave another answer, as a digest: while that stays, nothing changes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from natron.host import Host
from natron.host.files import Blob
from natron.host.secrets import texts_in
from natron.tree.roots import Roots

_LONGEST_SEARCHED = 1 << 20
# The first part of a URL, of an imported path, or of a name in a list such as `include`.
_REFERENCE = re.compile(
    r"""(?m)(?:salt://|\b(?:from|import\w*|include|extends)\s+['"])([\w-]+)|^\s*-\s+([\w-]+)[\w.]*\s*$"""
)
_ALWAYS = ("_modules", "_renderers", "_states", "_utils")


class _Folder(NamedTuple):
    digest: str
    references: frozenset[str]


class Reach:
    """It goes by the top folders of the tree, which are its formulas. The tree must not change meanwhile."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] | None = None  # by top folder
        self._folder = cache(self._read)
        self._closure = cache(self._follow)
        self._pillar: str | None = None

    def of_files(self, host: Host, files: Iterable[str]) -> str:
        listed = self._listed(host)
        found = [self._tops[file] for file in files if file in self._tops]
        is_top_file = "top" in found
        return self._closure(frozenset(listed if is_top_file or not found else found))

    def of_folders(self, host: Host, folders: Iterable[str]) -> str:
        listed = self._listed(host)
        return self._closure(frozenset(folders) or frozenset(listed))

    def of_grains(self, host: Host) -> str:
        return self._folder("_grains").digest if "_grains" in self._listed(host) else ""

    def of_pillar(self, host: Host) -> str:
        if self._pillar is None:
            roots = [*texts_in(host.options.pillar_roots), *texts_in(host.options.ext_pillar)]
            trees = [Roots({"base": [root]}) for root in sorted(roots) if root.startswith("/")]
            files = [tree.find(path, "base") or "" for tree in trees for path in tree.files("base")]
            self._pillar = _digest(files)
        return self._pillar

    def _listed(self, host: Host) -> dict[str, list[str]]:
        if self._files is None:
            self._files, self._tops, tree = {}, dict[str, str](), host.tree
            for path, file in (
                (path, tree.find(path, each)) for each in tree.environments() for path in tree.files(each)
            ):
                if file and "__pycache__" not in path:
                    self._tops[file] = top = re.split("[/.]", path)[0]
                    self._files.setdefault(top, []).append(file)
        return self._files

    def _follow(self, folders: frozenset[str]) -> str:
        reached = list({*folders, *_ALWAYS})
        for folder in reached:
            reached += self._folder(folder).references.difference(reached)
        return hashlib.sha256("".join(self._folder(each).digest for each in sorted(reached)).encode()).hexdigest()

    def _read(self, folder: str) -> _Folder:
        files = (self._files or {}).get(folder, [])
        blobs = (blob for blob in (Blob(path=file) for file in files) if blob.size() <= _LONGEST_SEARCHED)
        names = {"".join(found) for blob in blobs for found in _REFERENCE.findall(blob.text())}
        return _Folder(_digest(files), frozenset(names.intersection(self._files or ())))


def _digest(files: list[str]) -> str:
    return hashlib.sha256(ascii([(file, Blob(path=file).digest()) for file in files]).encode()).hexdigest()
