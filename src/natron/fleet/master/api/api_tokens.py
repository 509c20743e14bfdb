"""Store the hashes of the API's tokens, so that each token is good on every master."""

from __future__ import annotations

import time
from typing import TypedDict

from natron.fleet.master.storage.records import Records, Table

TABLE = "tokens1"  # with the version of its format
_GRACE_S = 3600  # for every master to hear that a token has ended, before its record goes


class Token(TypedDict):
    user: str | None
    expires: float


class ApiTokens:
    def __init__(self, records: Records) -> None:
        self.records = records
        self._table: Table[Token] = records[TABLE]

    async def add_token(self, digest: str, user: str, expires: float) -> None:
        await self._table.put(digest, {"user": user, "expires": expires})
        stale = [name for name, token in self._table.items() if token["expires"] < time.time() - _GRACE_S]
        for name in stale[:10]:  # more than a login adds, and too few to hold it up
            await self._table.expire(name)

    async def token_holder(self, digest: str) -> str | None:
        await self.records.catch_up()  # another master may just have made or ended it
        token = self._table.get(digest)
        return token["user"] if token and time.time() < token["expires"] else None

    async def drop_token(self, digest: str) -> None:
        await self._table.put(digest, {"user": None, "expires": time.time()})
