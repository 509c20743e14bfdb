"""Note what a computation asks of one host, so that hosts which give the same answers need not repeat it."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, TypeVar

from natron.host import Tree
from natron.host.sharing import Sharing
from natron.sharing.loans import LARGE, Loan
from natron.sharing.memo import Effect, Kept, Memo, Question
from natron.sharing.portable import is_portable
from natron.sharing.watched import WatchedTree, name_or_value
from natron.util.data import ABSENT, Data

if TYPE_CHECKING:
    from natron.sharing import SharingHost

T = TypeVar("T")

MOST_PLAINTEXTS = 100_000
_MAPPINGS = ("grains", "pillar", "opts")
_KEYRING = ("private-keys-v1.d", "pubring.kbx", "pubring.gpg", "secring.gpg", "gpg.conf")


class Trace:
    def __init__(self) -> None:
        self.answers: dict[Question, Hashable] = {}
        self.effects: list[Effect] = []
        self.loans: list[Loan] = []
        self.is_complete = True
        self.has_changed_host = False


class Tracer(Sharing):
    def __init__(self, host: SharingHost, memo: Memo) -> None:
        self._host, self._memo = host, memo
        self._open: list[Trace] = []
        self._answers: dict[Question, Hashable] = {}
        self._sources: dict[str, Callable[..., Hashable]] = {"keyring": self._keyring}
        self._trees = 0

    def add_source(self, name: str, look_up: Callable[..., Hashable]) -> None:
        self._sources[name] = look_up
        self._forget_mappings()

    def ask(self, question: Question) -> Data:
        if (answer := self._answers.get(question, ABSENT)) is ABSENT:
            answer = self._look_up(question)
            self._answers[question] = answer
        if self._open:
            self._open[-1].answers.setdefault(question, answer)
        return answer

    def note_read(self, question: Question, value: Data) -> None:
        if self._open:
            self.ask(question)
        elif isinstance(value, (dict, list)):  # its reader may change it, and no trace would notice
            self._answers.pop(question, None)
            self._answers.pop(question[:1], None)

    def note_whole_read(self, name: str) -> None:
        if self._open:
            self.ask((name,))
        else:
            self._forget_mappings()

    def note_change(self) -> None:
        self.lose_track()
        for trace in self._open:
            trace.has_changed_host = True

    def note_effect(self, effect: Effect) -> None:
        if self._open:
            self._open[-1].effects.append(effect)

    def answers(self) -> Mapping[Question, Hashable]:
        """Return what the computation in hand has been told so far."""
        return self._open[-1].answers

    def version_of(self, file: str) -> Hashable:
        try:
            return self._memo.digests.of(file, os.stat(file))
        except OSError as error:
            return error.errno

    def recall(self, key: Hashable, compute: Callable[[], T], variables: Mapping[str, Data] = {}) -> T:
        given = tuple((name, name_or_value(each)) for name, each in variables.items())
        key = key, given, self._host.circumstances()
        self._open.append(trace := Trace())
        try:
            if kept := self._memo.find(key, self.ask):
                for effect in kept.effects:
                    effect(self._host)
                return kept.value  # type: ignore[no-any-return]
            try:
                value = compute()
            finally:
                self._notice_changes(trace)
            if trace.is_complete:
                self._memo.keep(key, trace.answers, Kept(value, trace.effects))
            return value
        finally:
            self._close(self._open.pop())

    def watch(self, tree: Tree) -> Tree:
        self._trees += 1
        return WatchedTree(lambda: tree, f"pillar tree {self._trees}", self)

    def outside(self, name: str, function: Callable[..., T]) -> Callable[..., T]:
        @wraps(function)
        def call(*values: Data, **keywords: Data) -> Data:
            if is_portable(name, values, keywords):
                return function(*values, **keywords)
            return self.ask_machine(name, lambda: function(*values, **keywords))

        return call

    def ask_machine(self, name: str, call: Callable[[], Data]) -> Data:
        self.lose_track()
        return call()

    def lose_track(self) -> None:
        self._forget_mappings()
        for trace in self._open:
            trace.is_complete = False

    def decrypt(self, message: str, keyring: str | None, open_it: Callable[[], T]) -> T | str:
        if keyring is None:
            self.lose_track()
            return open_it()
        known, key = self._memo.plaintexts, (message, keyring, self.ask(("keyring", keyring)))
        if key not in known:
            if len(known) >= MOST_PLAINTEXTS:
                known.clear()
            try:
                known[key] = open_it()
            except BaseException:
                self.lose_track()  # it may succeed the next time
                raise
        return known[key]  # type: ignore[no-any-return]

    def load(self, form: str, text: str, parse: Callable[[], Data]) -> Data:
        if len(text) < LARGE or not self._open:
            return parse()
        loan, data = self._memo.loans.lend(form, text, parse)
        self._open[-1].loans += filter(None, [loan])
        return data

    def _look_up(self, question: Question) -> Hashable:
        traces, self._open = self._open, []  # how an answer is found is no part of what asked for it
        try:
            return self._sources[question[0]](*question[1:])
        finally:
            self._open = traces

    def _keyring(self, folder: str) -> Hashable:
        """It differs once a key has been added, replaced or removed."""
        paths = [os.path.join(folder, name) for name in _KEYRING]
        with suppress(OSError):
            paths += sorted(entry.path for entry in os.scandir(paths[0]))
        return tuple(map(self.version_of, paths[1:]))

    def _notice_changes(self, trace: Trace) -> None:
        """A template can change a part of the pillar in place, and a file can change while it is being read."""
        stale = [question for question, answer in trace.answers.items() if self._look_up(question) != answer]
        for question in stale:
            self._answers.pop(question, None)
        if stale:
            self.note_change()

    def _close(self, trace: Trace) -> None:
        for loan in trace.loans:
            loan.is_out = False
            if trace.has_changed_host:  # the host may hold a part of it now
                self._memo.loans.give_up(loan)
        if self._open:
            self._open[-1].answers.update(trace.answers)
            self._open[-1].effects += trace.effects

    def _forget_mappings(self) -> None:
        self._answers = {question: each for question, each in self._answers.items() if question[0] not in _MAPPINGS}
