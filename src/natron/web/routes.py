"""salt-api's routes."""

from __future__ import annotations

import io
import re
import tarfile

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from natron.errors import Error
from natron.fleet.access.logins import Issued, digest_of
from natron.fleet.rules import Call
from natron.util.data import Data
from natron.web import NotLoggedIn, bodies, lowstate
from natron.web.auth import address_of, auth_of
from natron.web.bodies import answer
from natron.web.session import Session
from natron.web.settings import CLIENTS, Seconds, convert
from natron.web.warnings import warn

_CREDENTIALS = ("x-auth-token", "cookie")


class _Lifetime(Struct):
    token_expire: Seconds | None = None


class _NewKey(Struct):
    mid: str
    force: bool = False


async def welcome(request: Request) -> Response:
    if request.headers.get("sec-fetch-dest") == "document":  # a browser
        return RedirectResponse(f"{auth_of(request).settings.http.root_prefix}/dashboard", 303)
    return answer(request, {"return": "Welcome", "clients": CLIENTS})


async def invitation(request: Request) -> Response:
    response = answer(request, {"status": None, "return": "Please log in"})
    response.headers["WWW-Authenticate"] = "Session"
    return response


async def login(request: Request) -> Response:
    session, issued = await _log_in(request)
    response = answer(request, {"return": [{**issued, "user": session.user.name, "perms": session.user.written[0]}]})
    response.headers["X-Auth-Token"] = issued["token"]
    auth_of(request).set_cookie(request, response, issued)
    return response


async def token(request: Request) -> Response:
    session, issued = await _log_in(request)
    return answer(request, [{**issued, "name": session.user.name, "groups": session.user.groups}])


async def logout(request: Request, session: Session) -> Response:
    response = answer(request, {"return": "Your token has been cleared"})
    await auth_of(request).revoke(request, session, response)
    return response


async def execute(request: Request, session: Session) -> Response:
    return answer(request, {"return": await _run_all(request, session, await lowstate.read(request))})


async def run(request: Request) -> Response:
    """Each chunk brings its own credentials."""
    if not (given := await lowstate.read(request)):
        raise NotLoggedIn("the body has no credentials")
    sessions = [await _by_body(request, fields) for fields in given]
    chunks = [lowstate.parse(request, fields) for fields in given]
    returns = [value for each in zip(sessions, chunks) for value in await lowstate.run(request, *each)]
    return answer(request, {"return": returns})


async def minions(request: Request, session: Session) -> Response:
    fields = {"client": "local", "tgt": request.path_params.get("id", "*"), "fun": "grains.items"}
    return answer(request, {"return": await _run_all(request, session, [fields])})


async def start(request: Request, session: Session) -> Response:
    given = [{**fields, "client": "local_async"} for fields in await lowstate.read(request)]
    started, prefix = await _run_all(request, session, given), auth_of(request).settings.http.root_prefix
    links = [{"href": f"{prefix}/jobs/{job['jid']}"} for job in started if job]
    return answer(request, {"return": started, "_links": {"jobs": links}}, 202)


async def jobs(request: Request, session: Session) -> Response:
    return answer(request, {"return": [await session.value("runner", Call("jobs.list_jobs"))]})


async def job(request: Request, session: Session) -> Response:
    jid = request.path_params["id"]
    ended = await session.call("runner", Call("jobs.list_job", (), {"jid": jid}))
    info = ended["return"]
    info = info if ended["success"] else {"jid": jid, "Error": info, "StartTime": "", "Result": {}}
    returns = {name: info["Result"].get(name, {}).get("return") for name in [*info.get("Minions", ()), *info["Result"]]}
    return answer(request, {"info": [info], "return": [returns]})


async def keys(request: Request, session: Session) -> Response:
    return answer(request, {"return": await session.value("wheel", Call("key.list_all"))})


async def key(request: Request, session: Session) -> Response:
    call = Call("key.finger", (), {"match": request.path_params["id"]})
    return answer(request, {"return": await session.value("wheel", call)})


async def new_key(request: Request) -> Response:
    """Accept a new pair of keys, and hand it over as the files that its minion needs."""
    fields = await _only(request)
    session, asked = await _by_body(request, fields), convert(fields, _NewKey, "the request")
    _ignore_rest(request, fields, "mid", "force")
    if not (pair := await session.value("wheel", Call("key.gen_accept", (), {"id_": asked.mid, "force": asked.force}))):
        raise Error(f"{asked.mid} has an accepted key already", hint="send force=true to replace it")
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for name, text in (("minion.pub", pair["pub"]), ("minion.key", pair["priv"])):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), 0o600
            tar.addfile(member, io.BytesIO(text.encode()))
    disposition = f'attachment; filename="saltkeys-{re.sub(r"[^A-Za-z0-9.-]", "_", asked.mid)}.tar"'
    return Response(archive.getvalue(), 200, {"Content-Disposition": disposition}, "application/x-tar")


async def hook(request: Request, session: Session | None = None) -> Response:
    auth = auth_of(request)
    tag = "/".join(["salt/netapi/hook", *filter(None, request.path_params.get("tag", "").split("/"))])
    posted = await bodies.read(request)
    headers = {name.title(): it for name, it in request.headers.items() if name not in _CREDENTIALS}
    if session and digest_of(headers.get("Authorization", "").partition(" ")[2]) == session.user.token:
        del headers["Authorization"]
    body = (await bodies.raw_body(request)).decode()
    _ignore_rest(request, dict(request.query_params))
    data = {"post": posted, "body": body, "headers": {**headers, "Remote-Addr": address_of(request)}}
    name = session.user.name if session else None
    if session and session.user.written[1:]:  # a scope allows only what it names
        sending = {"family": "runner", "calls": [Call("event.send", (tag,))], "minions": [], "aimed": {}}
        await session.request("permit", sending)
    await auth.master.ask("note", action="hook", user=name, address=address_of(request), tag=tag)
    await auth.master.ask("fire", tag=tag, data=data)
    return answer(request, {"success": True})


async def _log_in(request: Request) -> tuple[Session, Issued]:
    auth, fields = auth_of(request), await _only(request)
    session = await auth.by_password(request, fields.get("username"), fields.get("password"), fields.get("eauth"))
    chooses = auth.logins.may_choose_expiry(session.user)
    _ignore_rest(request, fields, *["token_expire"] * chooses)
    chosen = convert(fields, _Lifetime, "the request").token_expire if chooses else None
    return session, await auth.logins.issue(session.user, chosen or auth.settings.token_expire)


async def _by_body(request: Request, fields: dict[str, Data]) -> Session:
    if fields.get("token"):
        return await auth_of(request).by_token(request, fields["token"])
    if not fields.get("username"):
        raise NotLoggedIn("the body has no credentials", hint="add username, password and eauth, or token")
    return await auth_of(request).by_password(request, fields["username"], fields.get("password"), fields.get("eauth"))


async def _only(request: Request) -> dict[str, Data]:
    if len(given := await lowstate.read(request)) != 1:
        raise Error("the body must be one mapping")
    return given[0]


def _ignore_rest(request: Request, fields: dict[str, Data], *used: str) -> None:
    for name in fields.keys() - {*used, *lowstate.CREDENTIALS}:
        if fields[name] is not None:
            warn(request, f"{name} is not supported here, so it is ignored")


async def _run_all(request: Request, session: Session, given: list[dict[str, Data]]) -> list[Data]:
    chunks = [lowstate.parse(request, fields) for fields in given]  # so that a malformed one stops all
    return [value for chunk in chunks for value in await lowstate.run(request, session, chunk)]
