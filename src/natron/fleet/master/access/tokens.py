"""Store the hashes of tokens, so that each token is good on every master."""

from __future__ import annotations

import time

from natron.fleet.access.logins import Token
from natron.fleet.master.storage.records import Records, Table

_GRACE_S = 3600  # for every master to hear that a token has ended, before its record goes


class Tokens:
    def __init__(self, records: Records) -> None:
        self.records = records
        # A master of an earlier release takes all in the first table for logins by PAM, with their user's full rights.
        self._of_pam: Table[Token] = records["tokens1"]
        self._others: Table[Token] = records["tokens2"]

    async def add_token(self, digest: str, token: Token) -> None:
        table = self._others if "eauth" in token else self._of_pam
        await table.put(digest, token)
        stale = [name for name, each in table.items() if each["expires"] < time.time() - _GRACE_S]
        for name in stale[:10]:  # more than a login adds, and too few to hold it up
            await table.expire(name)

    async def token(self, digest: str) -> Token | None:
        await self.records.catch_up()  # another master may just have made or ended it
        token = self._of_pam.get(digest) or self._others.get(digest)
        return token if token and token["user"] and time.time() < token["expires"] else None

    async def drop_token(self, digest: str) -> None:
        table = self._others if digest in self._others else self._of_pam
        await table.put(digest, {"user": None, "expires": time.time()})

    def named(self) -> dict[str, Token]:
        """Return the tokens for CI that are still good, by digest."""
        return {digest: it for digest, it in self._others.items() if "name" in it and time.time() < it["expires"]}
