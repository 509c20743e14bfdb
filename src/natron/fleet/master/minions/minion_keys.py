"""Store the minions' keys and their states, and the revocations that follow from them."""

from __future__ import annotations

import asyncio
import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Optional

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet import tokens
from natron.fleet.daemon import log
from natron.fleet.keys import Channel, Keypair, PublicKey
from natron.fleet.master.identity import Identity
from natron.fleet.master.nats.accounts import TOKEN_LIFE_S
from natron.fleet.master.storage.history import History
from natron.fleet.master.storage.records import KeyRecord, Records

STATES = ("accepted", "denied", "pending", "rejected")
MAX_UNACCEPTED = 10_000
EVERYONE = "*"  # as a revoked key
_ACTS = {"accepted": "accept", "pending": "pend", "rejected": "reject", "deleted": "delete"}
_LOGIN_S = 0.01  # of a broker's time; minions spread their reconnections by this much each
_CLOCK_SKEW_S = 60  # between masters; a revocation reaches that far ahead

Record = Optional[KeyRecord]


class AcceptedMinion:
    def __init__(self, minion_id: str, key: str, identity: Identity) -> None:
        self.id = minion_id
        self.key = PublicKey.read(key)
        self.nkey = nkey_of(key)
        self._identity = identity

    @cached_property
    def channel(self) -> Channel:
        return self._identity.keys.channel(self.key)


class MinionKeys:
    def __init__(self, records: Records, history: History, identity: Identity, options: MasterOptions) -> None:
        self._records = records
        self._history = history
        self._identity = identity
        self._options = options
        self.accepted: dict[str, AcceptedMinion] = {}  # by ID
        self.by_nkey: dict[str, AcceptedMinion] = {}
        records.keys.watchers.append(self._key_changed)
        records.fleet.watchers.append(self._fleet_changed)

    def listing(self) -> dict[str, dict[str, str]]:
        records = sorted(self._records.keys.items())
        return {state: {name: record[state] for name, record in records if state in record} for state in STATES}

    async def consider(self, minion_id: str, key: str) -> str:
        """Return the state of a key that asks to be accepted, and note it if it is new."""
        self._refuse_reuse(minion_id, key)
        before = self._records.keys.get(minion_id)
        record = await self._records.keys.change(minion_id, lambda old: self._considered(minion_id, key, old or {}))
        state = next((state for state in STATES if record.get(state) == key), "rejected")
        if record != before:
            await self._after(minion_id, state, before, preserve=False)
            verdict = {"result": state in ("accepted", "pending"), "act": _ACTS.get(state, state)}
            await self._history.add_event("salt/auth", {**verdict, "id": minion_id, "pub": key})
        return state

    async def move(
        self, minion_ids: Collection[str], sources: Collection[str], state: str | None, preserve: bool
    ) -> None:
        """Give those of the minions' keys that are in one of `sources` a new state. None deletes them."""

        def moved(old: Record) -> Record:
            record = dict(old or {})
            # Of two keys under one ID, the denied one is moved only if the other is not.
            keys = [record.pop(each) for each in sorted(record.keys() & sources, key=lambda each: each == "denied")]
            if keys and state:
                return {**{source: key for source, key in record.items() if source == "denied"}, state: keys[0]}
            return record or None

        await self._change(dict.fromkeys(minion_ids, moved), state or "deleted", preserve)

    async def preseed(self, minion_id: str, key: str) -> None:
        def seeded(old: Record) -> Record:
            if old and old.get("accepted", key) != key:
                raise Error(f"{minion_id} already has another accepted key", hint="delete that one first")
            return {"accepted": key}

        self._refuse_reuse(minion_id, key)
        await self._change({minion_id: seeded}, "accepted", preserve=False)

    async def rotate(self) -> None:
        """Give the masters a new key. All minions have to enrol again, and so learn it from the old one."""
        secret = Keypair().secret.hex()
        await self._records.fleet.change("keys", lambda _: [*dict.fromkeys([*self._identity.fields["keys"], secret])])
        await self._revoke([EVERYONE])
        await self._history.add_event("salt/key", {"act": "rotate", "result": True})

    def stagger(self) -> float:
        """Return over how many seconds the minions should spread their return after an outage."""
        return max(1.0, _LOGIN_S * len(self.accepted))

    def revoked(self) -> dict[str, int]:
        """Return until when each revoked key's tokens are void."""
        return dict(self._records.fleet.get("revoked") or {})

    def issue_time(self, nkey: str) -> int:
        """Return a time of issue that no revocation of this key covers."""
        revoked = self._records.fleet.get("revoked") or {}
        return max(int(time.time()), int(revoked.get(nkey, 0)) + 1, int(revoked.get(EVERYONE, 0)) + 1)

    def _considered(self, minion_id: str, key: str, record: KeyRecord) -> KeyRecord:
        if self._options.open_mode:
            return {"accepted": key}
        if "rejected" in record:
            return record
        if (known := record.get("accepted") or record.get("pending")) and known != key:
            return {**record, "denied": key}
        if "accepted" in record:
            return record
        others = {state: other for state, other in record.items() if state == "denied" and other != key}
        if self._listed(self._options.autoreject_file, minion_id):
            return {**others, "rejected": key}
        if self._options.auto_accept or self._listed(self._options.autosign_file, minion_id, private=True):
            return {**others, "accepted": key}
        if not record and len(self._records.keys) - len(self.accepted) >= MAX_UNACCEPTED:
            raise Error(f"{MAX_UNACCEPTED:,} keys are waiting already")
        return {**others, "pending": key}

    def _listed(self, file: str | None, minion_id: str, *, private: bool = False) -> bool:
        """Tell whether a file of IDs, globs and regular expressions has this one."""
        if not file:
            return False
        path = self._options.config_path(file)
        try:
            with open(path, encoding="utf-8-sig") as stream:
                if os.fstat(stream.fileno()).st_mode & 0o022 and private:
                    raise ValueError("other users can write it")
                lines = [line.strip() for line in stream if line.strip() and not line.lstrip().startswith("#")]
        except (OSError, ValueError) as error:
            log.warning("%s is ignored: %s", path, error)
            return False
        return any(fnmatchcase(minion_id, line) or _is_regex_for(minion_id, line) for line in lines)

    def _refuse_reuse(self, minion_id: str, key: str) -> None:
        if (holder := self.by_nkey.get(nkey_of(key))) and holder.id != minion_id:
            raise Error(f"this key is already accepted as {holder.id}", hint="delete that key, or make a new one")

    async def _change(self, changes: Mapping[str, Callable[[Record], Record]], act: str, preserve: bool) -> None:
        before = {minion_id: self._records.keys.get(minion_id) for minion_id in changes}
        for minion_id, change in changes.items():
            if accepted := (change(before[minion_id]) or {}).get("accepted"):
                self._refuse_reuse(minion_id, accepted)
            await self._records.keys.change(minion_id, change)
        changed = {name: old for name, old in before.items() if old != self._records.keys.get(name)}
        await self._revoke([nkey for name, old in changed.items() if (nkey := self._no_longer_accepted(name, old))])
        for minion_id, old in changed.items():
            await self._after(minion_id, act, old, preserve, revoked=True)

    def _no_longer_accepted(self, minion_id: str, before: Record) -> str | None:
        """Return the nkey that was accepted before and no longer is."""
        key = (before or {}).get("accepted")
        return nkey_of(key) if key and (self._records.keys.get(minion_id) or {}).get("accepted") != key else None

    async def _after(self, minion_id: str, state: str, before: Record, preserve: bool, revoked: bool = False) -> None:
        if nkey := self._no_longer_accepted(minion_id, before):
            await self._revoke([] if revoked else [nkey])
            await self._records.daemons.put(minion_id, None)
            if not (preserve or self._options.preserve_minion_cache):
                await asyncio.gather(*(self._records[table].put(minion_id, None) for table in ("grains", "mine")))
        log.info("the key of %s is %s", minion_id, state)
        await self._history.add_event("salt/key", {"id": minion_id, "act": _ACTS.get(state, state), "result": True})

    async def _revoke(self, nkeys: list[str]) -> None:
        def extended(old: dict[str, int] | None) -> dict[str, int]:
            live = {nkey: until for nkey, until in (old or {}).items() if until + TOKEN_LIFE_S > time.time()}
            latest = max([int(time.time()), *live.values()] if EVERYONE in nkeys else [0])
            return {**live, **{nkey: max(latest, self.issue_time(nkey)) + _CLOCK_SKEW_S for nkey in nkeys}}

        if nkeys:
            await self._records.fleet.change("revoked", extended)

    def _key_changed(self, minion_id: str, old: Record, new: Record) -> None:
        if minion := self.accepted.pop(minion_id, None):
            self.by_nkey.pop(minion.nkey, None)
        if new and "accepted" in new:
            minion = AcceptedMinion(minion_id, new["accepted"], self._identity)
            self.accepted[minion_id] = self.by_nkey[minion.nkey] = minion

    def _fleet_changed(self, name: str, old: object, new: list[str] | None) -> None:
        if name == "keys" and new and self._identity.adopt(new):
            for minion in self.accepted.values():
                vars(minion).pop("channel", None)


def nkey_of(key: str) -> str:
    return tokens.nkey(tokens.USER, PublicKey.read(key).signing)


def _is_regex_for(minion_id: str, pattern: str) -> bool:
    try:
        return re.fullmatch(pattern, minion_id) is not None
    except re.error:
        return False
