"""Snapshots of the tree and the pillar: sealed in the store for every master, and unpacked in each one's cache.

The pillar's files are unpacked in memory, so that no secret reaches a disk in the clear.
"""

from __future__ import annotations

import asyncio
import os
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import IO

from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.storage.store import SNAPSHOTS, Store
from natron.fleet.master.tree.pool import Pillars
from natron.host.link import Briefing, PillarReply
from natron.remote.site import Manifest
from natron.remote.snapshot import INDEX, Snapshot, Sources, render_pinned_pillar
from natron.util.data import Data
from natron.util.folders import private

RELEASE = "release"  # begins the name of a snapshot that is one
_MEMORY = "/dev/shm"


class Snapshots:
    """Below a snapshot's name, the store has the numbered parts of its archive, their count, and sources' answers."""

    def __init__(self, store: Store, sources: Sources, pillars: Pillars, cache: str) -> None:
        self._store, self._sources, self._pillars = store, sources, pillars
        self._cache = os.path.join(cache, "snapshots")
        self._link = os.path.join(cache, "pillars")  # to the folder in memory, so that it is removed after a crash
        self._unpacked: dict[str, Snapshot] = {}
        self._unpacking = asyncio.Lock()
        self.close()  # a power cut may have emptied some of its files

    def close(self) -> None:
        if memory := _memory(self._link):
            shutil.rmtree(memory, ignore_errors=True)
            os.unlink(self._link)
        shutil.rmtree(self._cache, ignore_errors=True)

    async def take(self, name: str) -> Snapshot:
        try:
            snapshot = await asyncio.to_thread(self._sources.copy_to, self._folder(name), self._pillar(name))
            with tempfile.TemporaryFile(dir=self._cache) as archive:
                await asyncio.to_thread(_pack, snapshot, archive)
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
            known = self._unpacked.get(name)
            if not (known and os.path.exists(os.path.join(known.folder, INDEX)) and os.path.isdir(known.pillar)):
                if not (count := await self._store.last(f"{SNAPSHOTS}.{name}.count")):
                    raise Error(f"the snapshot {name} of the tree is no longer kept")
                with tempfile.TemporaryFile(dir=private(self._cache)) as archive:
                    for index in range(wire.decode(count.data, int)):
                        archive.write(await self._store.chunk(f"{SNAPSHOTS}.{name}.part.{index}"))
                    folders = self._folder(name), self._pillar(name)
                    self._unpacked[name] = await asyncio.to_thread(_unpack, archive, *folders)
            return self._unpacked[name]

    async def having(self, name: str, digests: list[str]) -> Manifest:
        """Return a manifest with these files. A run that began before its host was moved still wants the old ones."""
        named = (await self.open(name)).manifest
        manifests = (named, *(snapshot.manifest for snapshot in self._unpacked.values()))
        return next((it for it in manifests if it.paths.keys() >= set(digests)), named)

    async def briefing(self, name: str = "") -> Briefing:
        """Return what a minion is told with a job: of a snapshot, or else of the tree as it is now."""
        if name:
            return {**(await self.open(name)).briefing, "snapshot": name}
        return await asyncio.to_thread(self._sources.site.briefing)

    def handed_on(self) -> dict[str, Data]:
        return self._sources.site.handed_on()

    async def pillar(self, name: str, minion_id: str, grains: Mapping[Data, Data], **chosen: object) -> PillarReply:
        """Render a pillar from a snapshot. External sources keep to their first answers, except in a release."""
        options = (await self.open(name)).options()
        if name.startswith(RELEASE):
            return await self._pillars.render_with(
                render_pinned_pillar, options, minion_id, {"grains": grains, **chosen}
            )
        slot = f"{SNAPSHOTS}.{name}.answers.{self._store.seal.disguise(repr((minion_id, chosen)))}"
        answers, secrets = dict[str, Data](), list[str]()
        if entry := await self._store.last(slot):
            answers, secrets = await wire.unpack(
                entry.data, tuple[dict[str, Data], list[str]], lambda blob, at: self._store.chunk(f"{slot}.{blob}.{at}")
            )
        request = {"grains": grains, "answers": answers, **chosen}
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
            for folder in (self._folder(name), os.path.dirname(self._pillar(name))):
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    def _folder(self, name: str) -> str:
        return os.path.join(private(self._cache), name)

    def _pillar(self, name: str) -> str:
        if not _memory(self._link):
            place = _MEMORY if os.access(_MEMORY, os.W_OK) else private(self._cache)
            with suppress(FileNotFoundError):
                os.unlink(self._link)
            os.symlink(tempfile.mkdtemp(prefix="natron-", dir=place), self._link)
        return os.path.join(os.readlink(self._link), name, "pillar")


def _memory(link: str) -> str | None:
    """Return the folder that the link names, if it is still ours. After a reboot, anyone may have taken its name."""
    with suppress(OSError):
        info = os.lstat(folder := os.readlink(link))
        return folder if stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() else None
    return None


def _pack(snapshot: Snapshot, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        tar.add(snapshot.folder, ".")
        tar.add(snapshot.pillar, "./pillar")
    archive.seek(0)


def _unpack(archive: IO[bytes], folder: str, pillar: str) -> Snapshot:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.rmtree(pillar, ignore_errors=True)
    os.makedirs(pillar)
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4 on
        for member in tar:
            tar.extract(member, os.path.dirname(pillar) if f"{member.name}/".startswith("./pillar/") else folder)
    return Snapshot(folder, pillar)
