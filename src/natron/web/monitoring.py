"""The routes for load balancers and for Prometheus."""

from __future__ import annotations

import asyncio
import base64
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from natron.errors import Error
from natron.fleet.access import pam
from natron.fleet.rules import Call
from natron.util.ipc import Gone
from natron.web import Refusal
from natron.web.auth import auth_of
from natron.web.metrics import CONTENT_TYPE
from natron.web.session import Session

_TIMEOUT_S = 5


async def health(request: Request) -> Response:
    if pam.helper_lost.is_set():
        return PlainTextResponse("the helper that asks PAM has ended\n", 503)
    with suppress(Error, TimeoutError):
        async with asyncio.timeout(_TIMEOUT_S):
            await auth_of(request).master.ask("position")  # which the master has to ask its store
        return PlainTextResponse("ok\n")
    return PlainTextResponse("the master or its broker does not answer\n", 503)


async def metrics(request: Request) -> Response:
    auth, tally = auth_of(request), None
    with suppress(Gone, TimeoutError):
        if auth.settings.http.metrics_disable_auth:
            asked = auth.master.ask("tally")
        else:
            asked = (await _metrics_session(request)).ask("runner", Call("manage.status"), "tally")
        tally = await asyncio.wait_for(asked, _TIMEOUT_S)
    return Response(auth.metrics.text(tally), media_type=CONTENT_TYPE)


async def _metrics_session(request: Request) -> Session:
    """Prometheus cannot log in, so it sends a token for CI, or a name and password each time."""
    scheme, _, coded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return await auth_of(request).by_token(request)
    try:
        user, _, password = base64.b64decode(coded).decode().partition(":")
    except ValueError:
        raise Refusal(400, "the header Authorization is malformed") from None
    return await auth_of(request).by_password(request, user, password, "")
