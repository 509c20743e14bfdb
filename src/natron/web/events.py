"""The event bus as server-sent events, as far as the user may see it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from natron.errors import Error
from natron.report import printable
from natron.util.json_text import to_json
from natron.web.auth import auth_of
from natron.web.session import Session

RECHECK_S = 3  # how long a stream may outlast its token


async def stream(request: Request, session: Session) -> Response:
    position = await auth_of(request).master.ask("position")
    headers = {"X-Accel-Buffering": "no"}  # or nginx would hold the events back
    return StreamingResponse(_lines(request, session, position), 200, headers, "text/event-stream")


async def _lines(request: Request, session: Session, position: int) -> AsyncIterator[str]:
    auth = auth_of(request)
    yield "retry: 400\n"
    with suppress(Error):  # the client connects again, and is then told what is wrong
        while not (auth.is_closing or await request.is_disconnected()):
            async with aclosing(session.stream("events", {"after": position, "seconds": RECHECK_S})) as events:
                async for tag, data, place in events:
                    position = place
                    if tag is not None:
                        yield _event(tag, data)
            session = await auth.by_token(request)


def _event(tag: str, data: object) -> str:
    one_line = printable(tag).replace("\n", "\\n")  # or a tag could pass for a whole event
    return f"tag: {one_line}\ndata: {to_json({'tag': tag, 'data': data})}\n\n"
