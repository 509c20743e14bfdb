"""The API's tokens. They are in the store, so each is good on every master; and only their hashes are."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from natron.fleet.daemon import Emit

if TYPE_CHECKING:
    from natron.fleet.master import Master

TABLE = "tokens1"  # with the version of its format
_GRACE_S = 3600  # for every master to hear that a token has ended, before its record goes


async def add_token(master: Master, emit: Emit, digest: str, user: str, expires: float) -> None:
    await master.records.set(TABLE, digest, {"user": user, "expires": expires})
    stale = [name for name, token in master.records[TABLE].items() if token["expires"] < time.time() - _GRACE_S]
    for name in stale[:10]:  # more than a login adds, and too few to hold it up
        await master.records.expire(TABLE, name)


async def token_holder(master: Master, emit: Emit, digest: str) -> str | None:
    await master.records.follower.catch_up()  # another master may just have made or ended it
    token = master.records[TABLE].get(digest)
    return token["user"] if token and time.time() < token["expires"] else None


async def drop_token(master: Master, emit: Emit, digest: str) -> None:
    await master.records.set(TABLE, digest, {"user": None, "expires": time.time()})


HANDLERS: dict[str, Callable[..., Awaitable[Any]]] = {
    "add_token": add_token,
    "token_holder": token_holder,
    "drop_token": drop_token,
}
