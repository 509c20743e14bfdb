"""All that a template could read if the machine gave another answer, as a digest: while that stays, nothing changes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from natron.diff.mentions import Mentions, mentions
from natron.host import Host, Tree
from natron.host.files import Blob
from natron.host.secrets import texts_in
from natron.plan.result import Low
from natron.tree.roots import Roots
from natron.util.data import Data

_LONGEST_SEARCHED = 1 << 20
_PYTHON = ("_modules/", "_renderers/", "_states/", "_utils/")


class Reached(NamedTuple):
    digest: str
    keys: frozenset[str] | None  # of the pillar; None for all
    is_whole: bool  # nothing leads to an environment that was left out

    def with_pillar(self, host: Host) -> Data:
        return self.digest, [each for each in host.pillar.items() if self.keys is None or each[0] in self.keys]


class Reach:
    """It follows what each file mentions. The trees must not change meanwhile."""

    def __init__(self, trees: Iterable[Tree], only: str | None = None) -> None:
        """`only` is an environment. Of the others it then has the Python alone."""
        self._only = only
        self._files: dict[str, list[str]] = {}
        for tree, saltenv in ((each, saltenv) for each in trees for saltenv in each.environments()):
            for path in tree.files(saltenv):
                is_wanted = only in (None, saltenv) or path.startswith(_PYTHON)
                if is_wanted and "__pycache__" not in path and (file := tree.find(path, saltenv)):
                    self._files.setdefault(path, []).append(file)
        self._paths = {file: path for path, files in self._files.items() for file in files}
        self.of_files, self.of_sls, self._of_text = cache(self._of_files), cache(self._of_sls), cache(self._named_by)
        self._mentions, self._below, self._digest = cache(self._read), cache(self._starting), cache(self._contents)
        self.of_grains = "".join(map(self._digest, self._below("_grains/")))

    def of_arguments(self, low: Low) -> Reached:
        lines = (f"{key}: {text}\n" for key, value in low.items() for text in texts_in(value, keys=True))
        return self._of_text("".join(line for line in lines if not line.startswith("__")))

    def _named_by(self, text: str) -> Reached:
        found = mentions("", text)
        reached = self._follow([path for prefix in found.prefixes for path in self._below(prefix)], frozenset())
        return reached._replace(keys=None if reached.keys is None or found.keys is None else reached.keys | found.keys)

    def _of_files(self, files: tuple[str, ...], compiled: frozenset[str]) -> Reached:
        """The SLS names in `compiled` are a part of the run whatever these files include, and are compared anyway."""
        paths = [self._paths[file] for file in files if file in self._paths]
        is_anything = not paths or any(_top(path) == "top" for path in paths)
        reached = self._follow(self._files if is_anything else paths, compiled)
        return reached._replace(is_whole=False) if self._only and len(paths) < len(files) else reached

    def _of_sls(self, names: frozenset[str]) -> Reached:
        paths = [path for name in names for path in self._named(name)]
        return self._follow([*paths, *self._below("top.")] if paths else self._files, names)

    def _follow(self, first: Iterable[str], compiled: frozenset[str]) -> Reached:
        tops = {_top(path) for path in first}
        reached = {*first, *(path for folder in _PYTHON for path in self._below(folder))}
        waiting, keys = list(reached), list[frozenset[str] | None]()
        is_whole = True
        while waiting:
            for found in self._mentions(path := waiting.pop()):
                # A computed path is taken to lie in the formula that computes it, or in the one that asks.
                prefixes = found.prefixes - {""} | ({_top(path), *tops} if "" in found.prefixes else set())
                more = {each for prefix in prefixes for each in self._below(prefix)}
                more.update(each for name in found.includes - compiled for each in self._named(name))
                waiting += more - reached
                reached |= more
                keys.append(found.keys)
                is_whole &= not (self._only and found.names_an_environment)
        digest = hashlib.sha256("".join(map(self._digest, sorted(reached))).encode()).hexdigest()
        return Reached(
            digest, None if None in keys else frozenset(key for each in keys for key in each or ()), is_whole
        )

    def _named(self, name: str) -> Iterator[str]:
        stem = name.replace(".", "/")
        return (path for path in (f"{stem}.sls", f"{stem}/init.sls") if path in self._files)

    def _starting(self, prefix: str) -> list[str]:
        return sorted(path for path in self._files if path.startswith(prefix))

    def _read(self, path: str) -> list[Mentions]:
        blobs = (Blob(path=file) for file in self._files[path])
        return [mentions(path, blob.text()) for blob in blobs if blob.size() <= _LONGEST_SEARCHED]

    def _contents(self, path: str) -> str:
        return _digest(self._files[path])


def pillar_trees(host: Host) -> list[Tree]:
    roots = [*texts_in(host.options.pillar_roots), *texts_in(host.options.ext_pillar)]
    return [Roots({"base": [root]}) for root in sorted(roots) if root.startswith("/")]


def _top(path: str) -> str:
    return re.split("[/.]", path)[0]


def _digest(files: list[str]) -> str:
    return hashlib.sha256(ascii([(file, Blob(path=file).digest()) for file in files]).encode()).hexdigest()
