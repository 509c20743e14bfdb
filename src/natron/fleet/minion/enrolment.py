"""Enrol a minion: learn the master's key, and apply for a token."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from natron.errors import Error
from natron.fleet import stored, tokens, wire
from natron.fleet.bus import Connection, Down, trust
from natron.fleet.daemon import log
from natron.fleet.keys import Forged, Keypair, PublicKey

FILE = "master.json"
WAIT_S = 60  # then a waiting minion disconnects for a while, to make room for others
_ASK_AGAIN_S = 10


class KnownMaster(NamedTuple):
    """What a minion has pinned of its master, and the token that lets it in."""

    key: str
    authority: str
    token: str = ""


class Enrolment:
    def __init__(
        self, minion_id: str, keys: Keypair, servers: Sequence[str], folder: str | None, finger: str | None
    ) -> None:
        """Without a `folder`, nothing is remembered."""
        self._id = minion_id
        self._keys = keys
        self._servers = servers
        self._path = folder and os.path.join(folder, FILE)
        self._finger = finger and finger.lower()
        found = stored.read(self._path) if self._path else None
        self.master = KnownMaster(found["key"], found["authority"], found["token"]) if found else None
        self._said_pending = False
        if found and (found["id"], found["finger"]) != (self._id, self._finger):
            self.forget_token()  # the configuration has changed, so it is checked again

    def remember(self, master: KnownMaster) -> None:
        if master != self.master and self._path:
            stored.write(self._path, {**master._asdict(), "id": self._id, "finger": self._finger})
        self.master = master

    def forget_token(self) -> None:
        self.master = self.master and self.master._replace(token="")

    async def admitted(self) -> KnownMaster:
        """Return the master with a token, and enrol if need be."""
        if self.master and self.master.token:
            return self.master
        master = await self._learn_master()
        self.remember(master)
        self.remember(master := master._replace(token=await self._apply(master)))
        return master

    async def _learn_master(self) -> KnownMaster:
        # The first contact cannot be verified, so it uses a key that is worth nothing to a man in the middle.
        pinned = self.master
        public = await _PublicConnection.begin(self._servers, pinned and pinned.authority, Keypair())
        try:
            introduction = wire.decode(await public.ask("who", b"", 10), wire.Introduction)
        finally:
            public.connection.close()
        lineage = [PublicKey.read(each.key) for each in introduction.lineage]
        for older, newer in zip(lineage, introduction.lineage[1:]):
            older.verify("successor", newer.key.encode(), newer.endorsement)
        if not lineage or (self._finger and self._finger not in map(PublicKey.fingerprint, lineage)):
            raise Forged("the master's key does not match master_finger")
        if pinned and pinned.key not in map(str, lineage):
            raise Forged(f"the master's key has changed; {self.if_replaced()}")
        lineage[-1].verify("authority", introduction.authority.encode(), introduction.signature)
        return KnownMaster(str(lineage[-1]), introduction.authority)

    async def _apply(self, master: KnownMaster) -> str:
        seal = self._keys.channel(PublicKey.read(master.key)).down
        public = await _PublicConnection.begin(self._servers, master.authority, self._keys)
        application = wire.encode(wire.Application(self._id, str(self._keys.public)))
        try:
            answer, leave_at = await public.ask("key", application, 30), time.monotonic() + WAIT_S
            while True:
                verdict = wire.decode(seal.open(f"to.{public.nkey}.key", answer), wire.Verdict)
                if verdict.token:
                    return verdict.token
                if verdict.state != "pending":
                    raise Error(f"the master has {verdict.state} this minion's key. {verdict.reason}".strip())
                if not self._said_pending:
                    finger = self._keys.public.fingerprint()
                    log.warning("waiting for `natron key -a %s` on the master; the fingerprint is %s", self._id, finger)
                    self._said_pending = True
                if time.monotonic() > leave_at:
                    raise Down("the key is still pending")
                answer = await public.receive(_ASK_AGAIN_S) or await public.ask("key", application, 30)
        finally:
            public.connection.close()

    def if_replaced(self) -> str:
        return f"if the master was replaced on purpose, delete {self._path}"


class _PublicConnection:
    """A connection to the broker's `lobby` account, which anyone may enter."""

    def __init__(self, connection: Connection, nkey: str) -> None:
        self.connection = connection
        self.nkey = nkey
        self._answers: asyncio.Queue[bytes] = asyncio.Queue(8)

    @classmethod
    async def begin(cls, servers: Sequence[str], authority: str | None, keys: Keypair) -> _PublicConnection:
        nkey = tokens.nkey(tokens.USER, keys.public.signing)
        public = cls(await Connection.open(servers, trust(authority), tokens.lobby_token(nkey), keys.signer), nkey)
        await public.connection.listen(f"to.{nkey}.*", lambda subject, data, headers: public._answers.put(data))
        return public

    async def ask(self, kind: str, data: bytes, seconds: float) -> bytes:
        deadline, pause = time.monotonic() + seconds, 0.25
        while time.monotonic() < deadline:
            await self.connection.publish(f"up.{self.nkey}.{kind}", data)
            if answer := await self.receive(pause):
                return answer
            pause = min(2 * pause, _ASK_AGAIN_S)
        raise Down("the broker is there, but no master answers")

    async def receive(self, seconds: float) -> bytes | None:
        try:
            async with asyncio.timeout(seconds):
                return await self._answers.get()
        except TimeoutError:
            return None
