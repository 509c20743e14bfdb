"""The mine of the whole fleet. While part of it is still Salt's, each master gets the entries of the other's hosts."""

from __future__ import annotations

import asyncio
import os
from collections import ChainMap
from typing import TypedDict

from natron.config.master import MasterOptions
from natron.errors import Error, as_error
from natron.fleet.daemon import log, wait
from natron.fleet.master.jobs.targets import Targets
from natron.fleet.master.minions import salt_cache
from natron.fleet.master.storage.records import MineRecord, Records, Table
from natron.util.data import Data

_EXCHANGE_S = 2


class SaltHost(TypedDict):
    """What Salt's cache has of one host. It is kept in the store, for masters on other machines."""

    mine: dict[str, MineRecord]
    grains: dict[Data, Data]
    stamps: list[int]
    is_ours: bool  # natron was the last to write that mine
    machine: str


class Mine:
    def __init__(self, options: MasterOptions, records: Records, targets: Targets) -> None:
        self._records, self._targets = records, targets
        self._of_salt: Table[SaltHost] = records["salt_hosts1"]  # with the version of its format
        self._obstacle, self._cache = salt_cache.obstacle(options), salt_cache.SaltCache(options)
        self._machine = os.uname().nodename
        self._changed: set[str] = set()
        self._has_news, self._turn = asyncio.Event(), asyncio.Lock()
        for table in () if self._obstacle else (records.mine, records.grains, records.standby):
            table.watchers.append(self._note_change)

    def of(self, minion_id: str) -> dict[str, MineRecord]:
        return self._of_salt[minion_id]["mine"] if self._is_salts(minion_id) else self._records.mine.get(minion_id, {})

    async def hosts(self, target: str, kind: str, *, pillar: bool) -> list[str]:
        """A host that has not been switched is matched by the grains that it has told Salt."""
        salts = {name: it["grains"] for name, it in self._of_salt.items() if it["mine"] and self._is_salts(name)}
        among, grains = {*self._targets.keys.accepted, *salts}, ChainMap(salts, self._records.grains)
        return await self._targets.resolve(target, kind, among=among, pillar=pillar, grains=grains)

    def _is_salts(self, minion_id: str) -> bool:
        if not (known := self._of_salt.get(minion_id)):
            return False
        return minion_id in self._records.standby or not (minion_id in self._records.mine or known["is_ours"])

    async def set_standby(self, minion_id: str, standby: bool) -> None:
        """A minion that takes over begins with the entries that Salt's has left."""
        if not standby and minion_id in self._records.standby:
            await self._records.mine.put(minion_id, self.of(minion_id) or None)
        await self._records.standby.put(minion_id, standby or None)

    async def keep(self) -> None:
        told = ""
        while not self._obstacle:
            self._has_news.clear()
            try:
                await self.exchange()
            except Error as error:
                if told != (told := error.describe()):
                    log.error("%s", told)
            await asyncio.sleep(0.2)
            await wait(self._has_news, _EXCHANGE_S)

    async def exchange(self) -> None:
        """One host's trouble holds up no other, and what was last read of that host stays."""
        if self._obstacle:
            raise Error(f"the mine is not shared with Salt: {self._obstacle}")
        if not (self._of_salt or self._records.standby or self._cache.is_in_use()):
            return  # the cache of a master that was retired earlier has only hosts that are gone
        problems = []
        async with self._turn:
            try:
                found = await asyncio.to_thread(lambda: {it: self._cache.stamps(it) for it in self._cache.accepted()})
            except OSError as error:
                raise Error(f"the mine is not shared with Salt: {as_error(error).message}") from None
            changed, self._changed = self._changed, set()
            for name in [name for name, it in self._of_salt.items() if it["machine"] == self._machine]:
                if name not in found:
                    await self._of_salt.put(name, None)
            for name, stamps in found.items():
                try:
                    await self._exchange_host(name, stamps, has_changed=name in changed)
                except (Error, OSError) as exception:
                    self._changed |= changed & {name}
                    problems.append(f"the mine of {name} is not shared with Salt: {as_error(exception).describe()}")
        if problems:
            raise Error("\n".join(problems))

    async def _exchange_host(self, name: str, stamps: list[int], *, has_changed: bool) -> None:
        known, own = self._of_salt.get(name), self._records.mine.get(name) or {}
        is_ours = bool(known and known["is_ours"] and known["stamps"][0] == stamps[0])
        # Salt's own entries are replaced, but never removed: its minion may have been started again by hand.
        is_due = (has_changed or (known and known["mine"] != own)) if is_ours else (has_changed and own)
        if is_due and name not in self._records.standby:
            await asyncio.to_thread(self._cache.put, name, own, self._records.grains.get(name) or {})
            stamps, is_ours = self._cache.stamps(name), True
        if not known or known["stamps"] != stamps:
            mine, grains = await asyncio.to_thread(lambda: (self._cache.mine(name), self._cache.grains(name)))
            entry = SaltHost(mine=mine, grains=grains, stamps=stamps, is_ours=is_ours, machine=self._machine)
            await self._of_salt.put(name, entry)

    def _note_change(self, minion_id: str, old: object, new: object) -> None:
        if minion_id in self._of_salt:
            self._changed.add(minion_id)
            self._has_news.set()
