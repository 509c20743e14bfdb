"""The ways in to the gate: root's commands, the users whom the API has logged in, and the socket for all accounts."""

from __future__ import annotations

import asyncio
import os
import pwd
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from natron.errors import Error
from natron.fleet import daemon, wire
from natron.fleet.access import pam
from natron.fleet.access.logins import Logins
from natron.fleet.access.user import User, caller, root
from natron.fleet.daemon import Emit, log
from natron.fleet.master.access.gate import Gate, Handle
from natron.fleet.master.access.tokens import Tokens
from natron.fleet.master.context import Context
from natron.fleet.rules import Call
from natron.util import json_text
from natron.util.data import Data
from natron.util.ipc import Denied

_LARGEST, _ARRIVAL_S, _AT_ONCE = 4 << 20, 10, 64  # of one account's requests


class _Asked(msgspec.Struct):
    kind: str
    fields: dict[str, Data] = {}
    token: str = ""


class Entrances:
    def __init__(self, context: Context, handle: Handle, ready: Callable[[], Awaitable[None]]) -> None:
        self._options = options = context.options
        self._handle, self._ready, tokens = handle, ready, Tokens(context.records)
        audit = context.audit
        self._gate, self._logins = Gate(context, audit, handle), Logins(options, self._ask)
        self._open = Counter[int]()
        own = (audit.note, tokens.add_token, tokens.token, tokens.drop_token, self.show_to)
        self.handlers: dict[str, Callable[..., Awaitable[object]]] = {
            "as_user": self.as_user,
            **{each.__name__: each for each in own},
        }

    async def as_operator(self, name: str, kind: str, fields: dict[str, Any], emit: Emit) -> object:
        """A command of root or of the master's own user has named whoever runs it."""
        await self._ready()
        options, sudoer = self._options, name.removeprefix("sudo_")
        if options.sudo_acl and options.publisher_acl and sudoer not in (name, "root"):
            user = await self._logins.by_account(sudoer, through_sudo=True)
        elif options.publisher_acl or options.publisher_acl_blacklist or options.external_auth:
            user = root(name)
        else:
            caller.set(root(name))
            return await self._handle(kind, fields, emit)
        return await self._gate.answer(user, kind, fields, emit)

    async def as_user(self, emit: Emit, user: dict[str, Data], client: str, what: str, asked: dict[str, Any]) -> object:
        return await self._gate.answer(User(**user).compiled(self._options.nodegroups), what, asked, emit, client)

    async def show_to(self, user: dict[str, Data], client: str, like: Data, what: str, asked: dict[str, Any]) -> object:
        return await self._gate.show(User(**user).compiled(self._options.nodegroups), client, Call(*like), what, asked)

    @asynccontextmanager
    async def listening(self, path: str | None) -> AsyncIterator[None]:
        """Any account may connect, so what it sends is JSON, and is bounded."""
        if not path:
            yield
            return
        server = await asyncio.start_unix_server(self._serve, path, limit=_LARGEST)
        os.chmod(path, 0o666)
        try:
            yield
        finally:
            server.close()
            with suppress(FileNotFoundError):
                os.unlink(path)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        uid = daemon.peer_uid(writer.get_extra_info("socket"))
        self._open[uid] += 1
        with suppress(OSError, ValueError, asyncio.CancelledError):
            if self._open[uid] <= _AT_ONCE:
                async with asyncio.timeout(_ARRIVAL_S):
                    request = json_text.unpack(await reader.readline())
                await daemon.respond(reader, writer, json_text.pack, lambda emit: self._answer(uid, request, emit))
        self._open[uid] -= 1
        writer.close()

    async def _answer(self, uid: int, request: Data, emit: Emit) -> object:
        await self._ready()
        asked, logins, address = wire.convert(request, _Asked), self._logins, f"uid {uid}"
        if asked.kind == "login":
            name, password, eauth = map(asked.fields.get, ("username", "password", "eauth"))
            if eauth == "pam" and not pam.can_check_others():
                log.warning("without root, PAM can check only the password of the master's own user")
            user = await logins.by_password(name, password, eauth, address)
            return await logins.issue(user, self._options.token_expire)
        if asked.token:
            user = await logins.by_token(asked.token, address)
            if asked.kind == "logout":
                await logins.end(user)
                return None
        else:
            user = (await logins.by_account(await asyncio.to_thread(_account, uid)))._replace(address=address)
            if not user.written[0]:
                await self._ask("note", action="refused", user=user.name, address=address, eauth="local")
                raise Denied(f"publisher_acl has no rule for {user.name}", hint="log in with -a pam or -a ldap")
        return await self._gate.answer(user, asked.kind, asked.fields, emit)

    async def _ask(self, kind: str, /, **fields: Data) -> Any:
        return await self._handle(kind, fields, lambda item: None)


def _account(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        raise Error(f"the user ID {uid} has no account") from None
