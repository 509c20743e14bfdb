"""Results, each kept under the answers that its computation was given."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from natron.sharing.loans import Loans
from natron.tree.digests import Digests
from natron.util.cache import Cache
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.sharing import SharingHost

T = TypeVar("T")

_MOST_TEMPLATES = 2000

Question = tuple[Data, ...]  # what is asked, such as "grains", and then its arguments
Effect = Callable[["SharingHost"], object]


class Kept(NamedTuple):
    value: Data
    effects: list[Effect]  # what the computation did to its host, to be done to each that takes the value


class _Branch(NamedTuple):
    question: Question
    answers: dict[Hashable, _Branch | Kept]


class ResidentCache(Cache):
    """It keeps compiled templates in memory too, which nothing can change."""

    def __init__(self, folder: str | None) -> None:
        super().__init__(folder)
        self._compiled: dict[tuple[str, str], Data] = {}

    def remember(self, kind: str, source: str, compute: Callable[[], T]) -> T:
        value: T = self._compiled.get((kind, source)) or super().remember(kind, source, compute)
        if isinstance(value, CodeType):
            if len(self._compiled) >= _MOST_TEMPLATES:
                self._compiled.clear()
            self._compiled[kind, source] = value
        return value


class Memo:
    """A computation that got the same answers so far asks the same question next, so each key has a decision tree.

    It is for one thread. Past `size` results it starts afresh, which costs one more render of what hosts share.
    """

    def __init__(self, size: int) -> None:
        self._size, self._count = size, 0
        self._trees: dict[Hashable, _Branch | Kept] = {}
        self.cache_in = cache(ResidentCache)
        self.digests = Digests()
        self.loans = Loans()
        self.plaintexts: dict[Hashable, Data] = {}

    def find(self, key: Hashable, ask: Callable[[Question], Hashable]) -> Kept | None:
        node = self._trees.get(key)
        while isinstance(node, _Branch):
            node = node.answers.get(ask(node.question))
        return node

    def keep(self, key: Hashable, answers: Mapping[Question, Hashable], kept: Kept) -> None:
        """`answers` begins with those that `find` has asked for."""
        if self._count >= self._size:
            self._trees, self._count = {}, 0
            self.digests.begin_round()
        level = self._trees
        for question, answer in answers.items():
            node = level.setdefault(key, _Branch(question, {}))
            if not isinstance(node, _Branch) or node.question != question:
                return  # a computation within this one has used the same key
            level, key = node.answers, answer
        level[key] = kept
        self._count += 1
