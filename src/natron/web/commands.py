"""The routes for `natron login`, and for the commands after it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from natron.errors import Error
from natron.fleet.transports import PULSE_S
from natron.util import ipc, json_text
from natron.util.data import Data
from natron.web import Refusal, bodies
from natron.web.auth import auth_of
from natron.web.session import Session
from natron.web.settings import convert

# What `netapi_enable_clients` must have for a request; for those not named here, it is `runner`.
_CLIENTS = {
    **dict.fromkeys(("resolve", "submit", "deliver", "stage"), "local"),
    **dict.fromkeys(("wheel", "keys", "move_keys"), "wheel"),
}


class _Asked(Struct):
    kind: str
    fields: dict[str, Data] = {}


async def authority(request: Request) -> Response:
    if not (certificate := auth_of(request).authority):
        raise Refusal(404, "this API has no certificate of its own")
    return Response(certificate, media_type="application/x-pem-file")


async def forward(request: Request, session: Session) -> Response:
    """Pass on one request of a command, and stream the master's answer."""
    try:
        asked = convert(json_text.unpack(await bodies.raw_body(request)), _Asked, "the request")
    except ValueError:
        raise Error("the body is not what natron's commands send") from None
    bodies.require_shallow(asked.fields)
    if asked.kind != "settings":
        session.require_enabled(_CLIENTS.get(asked.kind, "runner"))
    return StreamingResponse(_lines(session, asked), 200, {"X-Accel-Buffering": "no"}, "application/x-ndjson")


async def _lines(session: Session, asked: _Asked) -> AsyncIterator[bytes]:
    replies = session.replies(asked.kind, asked.fields)
    reply: dict[str, Any] = {}
    while "done" not in reply and "error" not in reply:
        coming = asyncio.ensure_future(replies.__anext__())
        try:
            while not (await asyncio.wait([coming], timeout=PULSE_S))[0]:
                yield b"\n"  # so that neither a proxy nor the command takes a long job for a dead line
            reply = coming.result()
        except Error as error:
            reply = ipc.failure(error)
        finally:
            coming.cancel()
        yield json_text.pack(reply)
    await replies.aclose()
