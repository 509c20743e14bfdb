"""The dashboard's pages, and what their buttons do."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response

from natron.errors import Error
from natron.fleet.rules import Call, Target, key_call
from natron.web import NotLoggedIn, Refusal, bodies, lowstate
from natron.web.auth import auth_of, refusal_of
from natron.web.dashboard import returns
from natron.web.dashboard.once import Once
from natron.web.dashboard.rendering import home, render
from natron.web.dashboard.rights import SECTIONS, may_open, needed
from natron.web.session import Session

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_KEY_VERBS = {"pending": ("accept", "reject"), "rejected": ("accept",)}
_TITLES = {401: "Not allowed", 403: "Not allowed", 404: "No such page", 405: "No such page", 503: "The master is away"}
_PLAN = Call("state.plan", (), {"queue": True})  # or a host that is in the middle of a run would refuse
_once = Once()
_STEERING: dict[str, tuple[str, dict[str, bool]]] = {
    "approve": ("approve", {}),
    "pause": ("pause", {}),
    "resume": ("resume", {}),
    "abort": ("abort", {}),
    "undo": ("abort", {"undo": True}),
    "unhold": ("unhold", {}),
}


async def static(request: Request) -> Response:
    if path := _STATIC.get(request.path_params["name"]):
        return FileResponse(path)
    raise Refusal(404, "there is no such file")


async def problem(request: Request, refusal: Refusal) -> Response:
    if isinstance(refusal, NotLoggedIn):
        is_page = request.method == "GET" and request.url.path.startswith(home(request))
        asked = f"{request.url.path.removeprefix(home(request))}?{request.url.query}".rstrip("?")
        return render(request, "login", status=401, back=asked if is_page else "")
    session = None
    with suppress(Error):
        session = await auth_of(request).by_token(request)
    title = _TITLES.get(refusal.status, "That did not work")
    return render(request, "problem", session, refusal.status, refusal=refusal, title=title)


async def login(request: Request) -> Response:
    auth, form = auth_of(request), await _form(request)
    back, eauth = form.get("back", ""), form.get("eauth", "")
    try:
        session = await auth.by_password(request, form.get("username"), form.get("password"), eauth)
    except Error as error:
        refusal = refusal_of(error)
        return render(request, "login", status=refusal.status, back=back, refusal=refusal)
    response = _to(request, back if back.startswith(("/", "?")) else "")
    auth.set_cookie(request, response, await auth.logins.issue(session.user, auth.settings.token_expire))
    return response


async def logout(request: Request, session: Session) -> Response:
    await auth_of(request).revoke(request, session, response := _to(request, ""))
    return response


async def fleet(request: Request, session: Session) -> Response:
    if not may_open(session, "Fleet"):
        others = [path for name, path in SECTIONS.items() if may_open(session, name)]
        return _to(request, others[0]) if others else render(request, "nothing", session)
    shown = await session.ask(*needed("Fleet"), "fleet_page", **_query(request, "show", "search"))
    if may_open(session, "Jobs"):
        shown["jobs"] = (await session.ask(*needed("Jobs"), "jobs_page", search="", page=1))["rows"][:7]
    if may_open(session, "Rollouts"):
        shown["rollouts"] = (await session.ask(*needed("Rollouts"), "rollouts_page", page=1))["rows"][:2]
    shown["pending"] = shown.pop("keys")["pending"] if may_open(session, "Keys") else 0
    return render(request, "fleet", session, **shown, may_plan=await session.may_run(_PLAN, Target("*", "glob")))


async def host(request: Request, session: Session) -> Response:
    name = request.path_params["id"]
    shown = await session.ask(*needed("hosts", name), "host_page", name=name)
    return render(request, "host", session, host=shown, may_plan=await session.may_run(_PLAN, Target(name, "glob")))


async def plan(request: Request, session: Session) -> Response:
    async def act(form: Mapping[str, str]) -> str:
        call = {"client": "local_async", "tgt": form.get("target"), "fun": _PLAN.function, "kwarg": _PLAN.keywords}
        if not (started := (await lowstate.run(request, session, lowstate.parse(request, call)))[0]):
            raise Error(f"no minion matches {form.get('target')}")
        return f"/jobs/{started['jid']}" if may_open(session, "jobs", started["jid"]) else ""

    return await _acted(request, session, act)


async def jobs(request: Request, session: Session) -> Response:
    shown = await session.ask(*needed("Jobs"), "jobs_page", **_query(request, "search", "show", "host", "within"))
    return render(request, "jobs", session, jobs=shown)


async def job(request: Request, session: Session) -> Response:
    jid = request.path_params["id"]
    shown = await session.ask(*needed("jobs", jid), "job_page", jid=jid, **_query(request, "host", "show"))
    return render(request, "job", session, job=shown, run=returns.state_run((shown["chosen"] or {}).get("value")))


async def keys(request: Request, session: Session) -> Response:
    shown = await session.ask(*needed("Keys"), "keys_page", **_query(request, "search"))
    for row in shown["rows"]:
        verbs = _KEY_VERBS.get(row["state"], ())
        row["verbs"] = [verb for verb in verbs if session.may("wheel", key_call(verb, row["id"], row["state"]))]
    return render(request, "keys", session, keys=shown)


async def move_key(request: Request, session: Session) -> Response:
    async def act(form: Mapping[str, str]) -> str:
        if form.get("verb") not in _KEY_VERBS.get(state := form.get("state", "pending"), ()):
            raise Error("a pending key can be accepted or rejected, and a rejected one accepted")
        await session.move_key(form["verb"], form.get("id", ""), state, form.get("key", ""))
        return "/keys"

    return await _acted(request, session, act)


async def rollouts(request: Request, session: Session) -> Response:
    shown = await session.ask(*needed("Rollouts"), "rollouts_page", **_query(request))
    return render(request, "rollouts", session, rollouts=shown)


async def rollout(request: Request, session: Session) -> Response:
    name = request.path_params["id"]
    shown = await session.ask(*needed("rollouts", name), "rollout_page", name=name, **_query(request, "show"))
    verbs = [verb for verb in _STEERING if session.may("runner", _steering(verb, name))]
    return render(request, "rollout", session, rollout=shown, verbs=verbs)


async def steer(request: Request, session: Session) -> Response:
    async def act(form: Mapping[str, str]) -> str:
        if form.get("verb") not in _STEERING:
            raise Error("a rollout can be approved, paused, resumed, aborted, undone or have its hold lifted")
        await session.value("runner", _steering(form["verb"], name := request.path_params["id"]))
        return f"/rollouts/{quote(name)}"

    return await _acted(request, session, act)


async def _acted(request: Request, session: Session, act: Callable[[Mapping[str, str]], Awaitable[str]]) -> Response:
    """Act on a form, and go to the page that `act` names."""
    form = await _form(request)
    return _to(request, await _once(session.user.name, (request.url.path, *sorted(form.items())), lambda: act(form)))


def _steering(verb: str, name: str) -> Call:
    function, keywords = _STEERING[verb]
    return Call(f"rollout.{function}", (name,), keywords)


def _query(request: Request, *names: str) -> dict[str, str | int]:
    page = request.query_params.get("page", "")[:9]
    given = {name: request.query_params.get(name, "")[:1000] for name in names}
    return {"page": int(page) if page.isdecimal() else 1, **given}


async def _form(request: Request) -> Mapping[str, str]:
    form = await bodies.read(request)
    if not bodies.is_form(request) or not all(isinstance(value, str) for value in form.values()):
        raise Error("the body must be a form that has each field once")
    return dict(form)


def _to(request: Request, path: str) -> Response:
    return RedirectResponse(home(request) + path, 303)
