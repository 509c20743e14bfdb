"""Enrol minions that are not accepted yet, and revoke deleted keys in the broker."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from natron.errors import Error
from natron.fleet import tokens, wire
from natron.fleet.bus import Connection
from natron.fleet.daemon import log, spawn, wait
from natron.fleet.keys import PublicKey
from natron.fleet.master.identity import Identity
from natron.fleet.master.minions.minion_keys import MinionKeys, Record, nkey_of
from natron.fleet.master.nats.accounts import Accounts
from natron.fleet.master.nats.connection import AccountConnection
from natron.fleet.master.storage.records import Records

_AT_ONCE = 64  # applications; the others ask again
_RECHECK_S = 60


@dataclass
class Enrolment:
    public: AccountConnection  # to the account that anyone may enter
    system: AccountConnection
    identity: Identity
    accounts: Accounts
    records: Records
    keys: MinionKeys
    ready: asyncio.Event

    def __post_init__(self) -> None:
        self._applying: set[str] = set()
        self._revocations_moved = asyncio.Event()
        self.public.on_connect.append(lambda connection: connection.listen("up.*.* masters", self._take))
        self.system.on_connect.append(self._system_connected)
        self.records.keys.watchers.append(self._key_changed)
        self.records.fleet.watchers.append(lambda *_: self._revocations_moved.set())

    async def _take(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        _, nkey, kind = subject.split(".")
        if not self.ready.is_set():
            return
        if kind == "who":
            await (await self.public.connection()).publish(f"to.{nkey}.who", self.identity.introduction)
        elif kind == "key" and nkey not in self._applying and len(self._applying) < _AT_ONCE:
            application = wire.decode(data, wire.Application)
            key = PublicKey.read(application.key)
            if nkey_of(str(key)) != nkey:  # the broker has seen to it that the sender holds this one
                raise Error("the key is not the sender's")
            self.identity.keys.channel(key)
            self._applying.add(nkey)
            spawn(self._consider(application.id, str(key))).add_done_callback(lambda _: self._applying.discard(nkey))

    async def _consider(self, minion_id: str, key: str) -> None:
        try:
            await self._tell(key, await self.keys.consider(minion_id, key))
        except Error as error:
            await self._tell(key, "refused", f"{error.message}; {error.hint}" if error.hint else error.message)

    async def _tell(self, key: str, state: str, reason: str = "") -> None:
        nkey = nkey_of(key)
        token = self.accounts.minion_token(nkey, self.keys.issue_time(nkey)) if state == "accepted" else ""
        subject, seal = f"to.{nkey}.key", self.identity.keys.channel(PublicKey.read(key)).down
        connection = await self.public.connection()
        await connection.publish(subject, seal.close(subject, wire.encode(wire.Verdict(state, token, reason))))

    def _key_changed(self, minion_id: str, old: Record, new: Record) -> None:
        if self.ready.is_set() and old and (key := (new or {}).get("accepted")) and key != old.get("accepted"):
            spawn(self._tell(key, "accepted"))  # it is probably waiting here

    async def _system_connected(self, connection: Connection) -> None:
        self._revocations_moved.set()

    async def enforce(self) -> None:
        """Keep the broker's revocations as the store has them. It takes an older account too, so this repeats."""
        while True:
            await wait(self._revocations_moved, _RECHECK_S)
            self._revocations_moved.clear()
            try:
                await self.push_revocations()
            except Error as error:
                log.warning("cannot tell the broker of revoked keys: %s", error.message)
                await asyncio.sleep(1)
                self._revocations_moved.set()

    async def push_revocations(self) -> None:
        connection = await self.system.connection()
        held = await connection.request(f"$SYS.REQ.ACCOUNT.{self.accounts.ids['fleet']}.CLAIMS.LOOKUP", b"")
        claims = tokens.claims_of(held.decode())["nats"] if held else {}
        if (claims.get("revocations") or {}) != (revoked := self.keys.revoked()):
            token = self.accounts.account_token("fleet", revoked)
            await connection.request("$SYS.REQ.CLAIMS.UPDATE", token.encode(), seconds=20)
