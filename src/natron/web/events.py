"""The event bus as server-sent events, as far as the user may see it."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from natron.errors import Error
from natron.fleet.rules import Call
from natron.report import printable
from natron.web import bodies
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
            sees_all, sees_jobs = (_granted(session, function) for function in ("state.event", "jobs.list_job"))
            async with aclosing(auth.master.stream("events", after=position, seconds=RECHECK_S)) as events:
                async for tag, data, place in events:
                    position = place
                    if sees_all or (tag.startswith("salt/job/") and (sees_jobs or data.get("user") == session.user)):
                        yield _event(tag, data)
            session = await auth.by_token(request)


def _granted(session: Session, function: str) -> bool:
    return any(rule.allows("runner", Call(function)) for rule in session.grant.rules)


def _event(tag: str, data: object) -> str:
    one_line = printable(tag).replace("\n", "\\n")  # or a tag could pass for a whole event
    return f"tag: {one_line}\ndata: {bodies.to_json({'tag': tag, 'data': data})}\n\n"
