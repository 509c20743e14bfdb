"""Keep the files that minions push, each minion's in a folder of its own. No link is ever made there."""

from __future__ import annotations

import asyncio
import hashlib
import os
import tempfile
from itertools import count
from typing import Annotated

from msgspec import Meta, Struct

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import wire
from natron.fleet.master.minions.minion_keys import AcceptedMinion
from natron.fleet.master.storage.store import TRANSIT, Store
from natron.host.files import Blob, Files
from natron.util.folders import private

PathPart = Annotated[str, Meta(pattern=r"^(?!\.\.?\Z)[^/\x00]{1,255}\Z")]


class Offer(Struct):
    path: Annotated[list[PathPart], Meta(min_length=1, max_length=64)]
    size: wire.Index


class Push(Offer):
    name: wire.Token  # under which its parts were uploaded
    digest: wire.Digest


class PushedFiles:
    def __init__(self, options: MasterOptions, store: Store, cache: str) -> None:
        self._options, self._store, self._cache = options, store, cache

    def admit(self, offer: Offer) -> None:
        if not self._options.file_recv:
            raise Error("the master takes no files", hint="set `file_recv: true` there")
        if offer.size > (most := self._options.file_recv_max_size) * (1 << 20):
            raise Error(f"the file is larger than the master's file_recv_max_size of {most} MiB")

    async def take(self, minion: AcceptedMinion, push: Push) -> None:
        self.admit(push)
        parts = f"{TRANSIT}.{minion.nkey}.{push.name}"
        path = os.path.join(self._cache, "minions", minion.id, "files", *push.path)
        # A request may come again after its parts are gone.
        if not os.path.isfile(path) or await asyncio.to_thread(Blob(path=path).digest) != push.digest:
            with tempfile.NamedTemporaryFile(dir=private(self._cache)) as draft:
                digest = hashlib.sha256()
                for index in count():
                    if draft.tell() >= push.size or not (data := await self._store.chunk(f"{parts}.{index}")):
                        break
                    draft.write(data)
                    digest.update(data)
                if (draft.tell(), digest.hexdigest()) != (push.size, push.digest):
                    raise Error("the file did not arrive whole")
                draft.flush()
                os.makedirs(os.path.dirname(path), exist_ok=True)
                await asyncio.to_thread(Files().replace, path, Blob(path=draft.name), mode=0o600)
        await self._store.purge(f"{parts}.*")
