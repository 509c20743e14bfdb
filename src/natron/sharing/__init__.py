"""Render once for all hosts whose templates read the same values.

A render is traced: each grain, key of the pillar, option and file that it reads is a question, and its result is kept
under the answers. Another host gets that result only if it gives every one of them, so nothing is ever guessed from
IDs, roles or times. A render that asks anything else, such as a command, the clock or the tree's Python, is not kept.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from types import ModuleType
from typing import Any

from natron.errors import Unavailable
from natron.host import Tree
from natron.host.secrets import Secrets, texts_in
from natron.runtime import Session
from natron.runtime.lookup import Function, Functions
from natron.sharing.memo import Memo
from natron.sharing.portable import is_portable
from natron.sharing.tracer import Tracer
from natron.sharing.watched import Watched, WatchedOptions, WatchedPillar, WatchedTree, watch
from natron.util.data import Data
from natron.util.folders import Folders

__all__ = ["Memo", "SharingHost", "Tracer", "Tree"]


class SharingHost(Session):
    """A host that is known by its grains alone. `options` are those of a run."""

    sharing: Tracer
    tracer_class = Tracer

    def __init__(
        self,
        options: Mapping[str, Data],
        folders: Folders,
        memo: Memo,
        grains: Mapping[str, Data],
        override: Mapping[str, Data] = {},
    ) -> None:
        tracer = self.tracer_class(self, memo)
        super().__init__(watch(WatchedOptions(options), "opts", tracer), folders)
        self.sharing, self.secrets = tracer, _TracedSecrets(tracer, self.secrets.values())
        self.grains = watch(Watched({**grains, "id": options["id"]}), "grains", tracer)
        self.cache = memo.cache_in(folders.cache)
        self._pillar_override = dict(override)
        self.tree = WatchedTree(self._open_tree, "tree", tracer)
        tracer.add_source("function", self._is_built_in)

    def circumstances(self) -> Hashable:
        """Return what a render can tell of the host without asking."""
        return self.current.saltenv, self._pillar is None or bool(self._pillar)

    @cached_property
    def functions(self) -> _TracedFunctions:
        return _TracedFunctions(self)

    def _empty_pillar(self) -> dict[str, Data]:
        return watch(WatchedPillar(), "pillar", self.sharing)  # type: ignore[no-any-return]

    def compile_pillar(self, override: Mapping[str, Data], pillarenv: str | None) -> dict[str, Data]:
        self.sharing.lose_track()
        return super().compile_pillar(override, pillarenv)

    def extension(self, kind: str, name: str) -> Callable[..., Any] | None:
        self.sharing.lose_track()
        return super().extension(kind, name)

    def run_python(self, file: str, text: str, variables: Mapping[str, Data]) -> Data:
        self.sharing.lose_track()
        return super().run_python(file, text, variables)

    def log(self, level: str, text: str) -> None:
        self.sharing.note_effect(lambda host: host.log(level, text))
        super().log(level, text)

    def _is_built_in(self, dotted: str) -> bool | None:
        try:
            return isinstance(self.functions.untraced(dotted), Function)
        except Unavailable:
            return None


class _TracedSecrets(Secrets):
    def __init__(self, tracer: Tracer, values: list[str]) -> None:
        self._tracer = tracer
        super().__init__(values)

    def add(self, value: Data) -> None:
        if texts := list(texts_in(value)):
            self._tracer.note_effect(lambda host: host.secrets.add(texts))
            super().add(texts)


class _TracedFunction(Function):
    _host: SharingHost

    def __call__(self, /, *values: Data, **arguments: Data) -> Data:
        call = super().__call__
        if is_portable(self.__name__, values, arguments):
            return call(*values, **arguments)
        return self._host.sharing.ask_machine(self.__name__, lambda: call(*values, **arguments))


class _TracedFunctions(Functions):
    _host: SharingHost

    def __getitem__(self, dotted: str) -> Callable[..., Any]:
        if self._host.sharing.ask(("function", str(dotted))) is False:
            self._host.sharing.lose_track()
        return self.untraced(dotted)

    def __iter__(self) -> Iterator[str]:
        self._host.sharing.lose_track()
        return super().__iter__()

    def untraced(self, dotted: str) -> Callable[..., Any]:
        return super().__getitem__(dotted)

    def _wrap(self, dotted: str, module: ModuleType, function: Callable[..., Any]) -> Callable[..., Any]:
        return _TracedFunction(self._host, dotted, function)
