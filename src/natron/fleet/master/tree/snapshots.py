"""Snapshots of the tree and the pillar: sealed in the store for every master, and unpacked in each one's cache."""

from __future__ import annotations

import asyncio
import os
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from functools import partial
from typing import IO

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.storage.store import SNAPSHOTS, Store
from natron.fleet.master.tree.pool import Pillars
from natron.host.link import Briefing, PillarReply
from natron.remote.snapshot import INDEX, Snapshot, Sources, render_pinned_pillar
from natron.util.data import Data
from natron.util.folders import private


class Snapshots:
    """Below a snapshot's name, the store has the numbered parts of its archive, their count, and sources' answers."""

    def __init__(self, store: Store, sources: Sources, pillars: Pillars, cache: str) -> None:
        self._store, self._sources, self._pillars = store, sources, pillars
        self._cache = os.path.join(cache, "snapshots")
        self._unpacked: dict[str, Snapshot] = {}
        self._unpacking = asyncio.Lock()
        shutil.rmtree(self._cache, ignore_errors=True)  # a power cut may have emptied some of its files

    async def take(self, name: str) -> Snapshot:
        try:
            snapshot = await asyncio.to_thread(self._sources.copy_to, self._folder(name))
            with tempfile.TemporaryFile(dir=self._cache) as archive:
                await asyncio.to_thread(_pack, snapshot.folder, archive)
                for index, data in enumerate(iter(partial(archive.read, wire.CHUNK), b"")):
                    await self._store.put(f"{SNAPSHOTS}.{name}.part.{index}", data)
            await self._store.put(f"{SNAPSHOTS}.{name}.count", wire.encode(index + 1))
        except (Error, OSError):
            await self.drop(name)
            raise
        self._unpacked[name] = snapshot
        return snapshot

    async def open(self, name: str) -> Snapshot:
        async with self._unpacking:
            if name not in self._unpacked or not os.path.exists(os.path.join(self._folder(name), INDEX)):
                if not (count := await self._store.last(f"{SNAPSHOTS}.{name}.count")):
                    raise Error(f"the snapshot {name} of the tree is no longer kept")
                with tempfile.TemporaryFile(dir=private(self._cache)) as archive:
                    for index in range(wire.decode(count.data, int)):
                        archive.write(await self._store.chunk(f"{SNAPSHOTS}.{name}.part.{index}"))
                    self._unpacked[name] = await asyncio.to_thread(_unpack, archive, self._folder(name))
            return self._unpacked[name]

    async def briefing(self, name: str = "") -> Briefing:
        """Return what a minion is told with a job: of a snapshot, or else of the tree as it is now."""
        if name:
            return {**(await self.open(name)).briefing, "snapshot": name}
        return await asyncio.to_thread(self._sources.site.briefing)

    async def pillar(self, name: str, minion_id: str, grains: Mapping[Data, Data], **chosen: object) -> PillarReply:
        """Render a pillar from a snapshot. An external source keeps to the first answer that it gave for this host."""
        slot = f"{SNAPSHOTS}.{name}.answers.{self._store.seal.disguise(repr((minion_id, chosen)))}"
        answers, secrets = dict[str, Data](), list[str]()
        if entry := await self._store.last(slot):
            answers, secrets = await wire.unpack(
                entry.data, tuple[dict[str, Data], list[str]], lambda blob, at: self._store.chunk(f"{slot}.{blob}.{at}")
            )
        request, options = {"grains": grains, "answers": answers, **chosen}, (await self.open(name)).options()
        reply = await self._pillars.render_with(render_pinned_pillar, options, minion_id, request)
        given = reply.pop("answers")
        if "pillar" in reply:
            reply["secrets"] = [*dict.fromkeys([*reply["secrets"], *secrets])]
            if given.keys() - answers.keys():
                kept = (given, reply["secrets"])
                packed = await wire.pack(kept, lambda blob, at, data: self._store.put(f"{slot}.{blob}.{at}", data))
                await self._store.put(slot, packed)
        return reply

    async def names(self) -> list[str]:
        return [entry.subject.split(".")[1] async for entry in self._store.scan(f"{SNAPSHOTS}.*.part.0")]

    async def drop(self, name: str) -> None:
        await self.forget(name)
        await self._store.purge(f"{SNAPSHOTS}.{name}.>")

    async def forget(self, name: str) -> None:
        """Remove this master's own copy."""
        async with self._unpacking:
            self._unpacked.pop(name, None)
            await asyncio.to_thread(shutil.rmtree, self._folder(name), ignore_errors=True)

    def _folder(self, name: str) -> str:
        return os.path.join(private(self._cache), name)


def _pack(folder: str, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(folder, ".")
    archive.seek(0)


def _unpack(archive: IO[bytes], folder: str) -> Snapshot:
    shutil.rmtree(folder, ignore_errors=True)
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4 on
        tar.extractall(folder)
    return Snapshot(folder)
