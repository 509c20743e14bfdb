"""Keys, grains and the mine: small tables in the store, which every master mirrors in memory."""

from __future__ import annotations

import base64
import sys
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar, cast

from natron.fleet import wire
from natron.fleet.master.storage.store import RECORDS, Conflict, Entry, Follower, Store
from natron.util.data import Data

T = TypeVar("T")
New = TypeVar("New")
KeyRecord = dict[str, str]  # public keys by state: one of accepted, pending and rejected, and perhaps denied beside it


class MineRecord(TypedDict):
    value: Data
    readers: dict[str, str] | None


class DaemonRecord(TypedDict, total=False):
    daemon: str  # the one that is the minion
    machine: str
    asked: str | None  # a master waits to hear that it is still there
    refused: Refused
    took_over: bool  # it had been refused until another went silent


class Refused(TypedDict):
    machine: str
    at: float


class Table(dict[str, T]):
    """Read it as a mapping, and write it with `put` and `change`. None stands for a value that is absent."""

    def __init__(self, name: str, store: Store, follower: Follower) -> None:
        self._name, self._store, self._follower = name, store, follower
        self._sequences: dict[str, int] = {}
        self.watchers: list[Callable[[str, T | None, T | None], object]] = []  # get the name, the old value and the new

    async def change(self, name: str, edit: Callable[[T | None], New]) -> New:
        """Replace a value by what `edit` makes of it, whatever other masters do meanwhile."""
        subject = self._subject(name)
        while (new := edit(old := self.get(name))) != old:
            try:
                entry = await self._store.put(subject, wire.encode(new), after=self._sequences.get(subject, 0))
            except Conflict:
                self.apply(await self._store.last(subject) or Entry(0, subject, wire.encode(None)))
            else:
                await self._follower.offer(entry)
                break
        return new

    async def put(self, name: str, value: T | None) -> None:
        await self.change(name, lambda _: value)

    async def expire(self, name: str) -> None:
        """Drop, without leaving a mark, a value that every master knows to be outdated."""
        self.pop(name, None)
        self._sequences.pop(self._subject(name), None)
        await self._store.purge(self._subject(name))

    def apply(self, entry: Entry) -> None:
        name = base64.urlsafe_b64decode(entry.subject.rpartition(".")[2]).decode()
        new, old = cast("T | None", _interned(wire.decode(entry.data, object))), self.pop(name, None)
        if new is not None:
            self[name] = new
        self._sequences[entry.subject] = entry.sequence
        for watcher in self.watchers if new != old else ():
            watcher(name, old, new)

    def _subject(self, name: str) -> str:
        return f"{RECORDS}.{self._name}.{base64.urlsafe_b64encode(name.encode()).decode()}"


class Records:
    """The tables that several parts share are attributes, and a part gets one of its own by name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tables: dict[str, Table[Any]] = {}
        self.follower = Follower(store, RECORDS, self._take)
        self.catch_up = self.follower.catch_up
        self.keys: Table[KeyRecord] = self["keys"]
        self.grains: Table[dict[Data, Data]] = self["grains"]
        self.mine: Table[dict[str, MineRecord]] = self["mine"]
        self.daemons: Table[DaemonRecord] = self["daemons1"]  # with the version of its format
        self.standby: Table[bool] = self["standby1"]  # the minions whose hosts are still Salt's
        self.queued: Table[float] = self["queued"]  # by job ID: until when offline minions may start it
        self.fleet = self["fleet"]  # the masters' `keys`, and the `revoked` ones of minions

    def __getitem__(self, name: str) -> Table[Any]:
        if name not in self._tables:
            self._tables[name] = Table(name, self._store, self.follower)
        return self._tables[name]

    async def _take(self, entry: Entry) -> None:
        self[entry.subject.split(".")[1]].apply(entry)


def _interned(value: Data) -> Data:
    """Most keys and texts of a record are those of thousands of other hosts too."""
    if isinstance(value, dict):
        return {_interned(key): _interned(item) for key, item in value.items()}
    if isinstance(value, list):
        value[:] = map(_interned, value)  # a new list would have room to grow
    return sys.intern(value) if isinstance(value, str) else value
