"""Back up a fleet's secrets, keys and job history to one file, and restore them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from natron.errors import Error, Where
from natron.fleet import stored, wire
from natron.fleet.daemon import Emit, log
from natron.fleet.master import identity
from natron.fleet.master.identity import Identity
from natron.fleet.master.storage.store import BLOBS, HISTORY, RECORDS, SNAPSHOTS, Store

MAGIC = b"natron backup 1\n"  # then msgpack parts, each after its length: the secrets, the entries, and a nil
PENDING = "restore"  # in the master's folder, until its next start has read it


async def dump(store: Store, secrets: Identity, emit: Emit) -> None:
    emit(MAGIC + _part(secrets.fields))
    read: dict[str, int] = {}
    for stream in (SNAPSHOTS, RECORDS, SNAPSHOTS, HISTORY, BLOBS):  # a record may name a snapshot taken meanwhile
        async for entry in store.scan(f"{stream}.>", read.get(stream, 0)):
            emit(_part((entry.subject, entry.data)))
            read[stream] = entry.sequence
    emit(_part(None))


def prepare_restore(path: str, folder: str) -> None:
    secrets = os.path.join(folder, identity.FILE)
    if os.path.exists(secrets):
        raise Error(f"{folder} already holds a master", hint="stop it, and move that folder away first")
    fields, *_ = (part for number, part in enumerate(_parts(path)) if not number)  # reads it all, to check it
    with open(path, "rb") as stream:
        stored.write_bytes(os.path.join(folder, PENDING), stream.read())
    stored.write(secrets, fields)


async def finish_restore(store: Store, folder: str) -> None:
    if os.path.exists(path := os.path.join(folder, PENDING)):
        parts = _parts(path)
        next(parts)
        for subject, data in parts:
            await store.put(subject, data)
        os.unlink(path)
        log.info("restored the backup")


def _part(value: object) -> bytes:
    data = wire.encode(value)
    return len(data).to_bytes(4, "big") + data


def _parts(path: str) -> Iterator[Any]:
    with open(path, "rb") as stream:
        if stream.read(len(MAGIC)) != MAGIC:
            raise Error("this is not a backup, or is from a later release", where=Where(path))
        try:
            while (part := wire.decode(stream.read(int.from_bytes(stream.read(4), "big")), object)) is not None:
                yield part
        except Error:
            raise Error("this backup is damaged or incomplete", where=Where(path)) from None
