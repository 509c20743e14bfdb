"""Route requests, and check each on its way to its handler."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from natron.errors import Error
from natron.fleet.access.throttle import WINDOW_S
from natron.fleet.daemon import log
from natron.web import Refusal, bodies, commands, dashboard, events, monitoring, routes, warnings
from natron.web.auth import Auth, auth_of, refusal_of
from natron.web.dashboard.rendering import home
from natron.web.session import Session
from natron.web.settings import Http

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# These have types of their own.
_NOT_DATA = (events.stream, monitoring.health, monitoring.metrics, routes.new_key, commands.authority)


class Open(NamedTuple):
    """A route that needs no token. Its handler tells nothing about the fleet, or asks for credentials itself."""

    method: str
    path: str
    handler: Callable[[Request], Awaitable[Response]]


class Guarded(NamedTuple):
    method: str
    path: str
    handler: Callable[[Request, Session], Awaitable[Response]]


def table(http: Http) -> list[Open | Guarded]:
    hook = Open if http.webhook_disable_auth else Guarded
    return [
        Open("GET", "/", routes.welcome),
        Open("GET", "/login", routes.invitation),
        Open("POST", "/login", routes.login),
        Open("POST", "/token", routes.token),
        Open("POST", "/run", routes.run),
        Open("POST", "/keys", routes.new_key),
        Open("GET", "/healthz", monitoring.health),
        Open("GET", "/ca.pem", commands.authority),
        Open("GET", "/metrics", monitoring.metrics),
        Guarded("POST", "/", routes.execute),
        Guarded("POST", "/command", commands.forward),
        Guarded("POST", "/logout", routes.logout),
        Guarded("GET", "/minions", routes.minions),
        Guarded("GET", "/minions/{id}", routes.minions),
        Guarded("POST", "/minions", routes.start),
        Guarded("GET", "/jobs", routes.jobs),
        Guarded("GET", "/jobs/{id}", routes.job),
        Guarded("GET", "/keys", routes.keys),
        Guarded("GET", "/keys/{id}", routes.key),
        Guarded("GET", "/events", events.stream),
        hook("POST", http.webhook_url, routes.hook),
        hook("POST", http.webhook_url + "/{tag:path}", routes.hook),
        Open("GET", "/dashboard/static/{name}", dashboard.static),
        Open("POST", "/dashboard/login", dashboard.login),
        Guarded("POST", "/dashboard/logout", dashboard.logout),
        Guarded("GET", "/dashboard", dashboard.fleet),
        Guarded("GET", "/dashboard/hosts/{id}", dashboard.host),
        Guarded("POST", "/dashboard/plan", dashboard.plan),
        Guarded("GET", "/dashboard/jobs", dashboard.jobs),
        Guarded("GET", "/dashboard/jobs/{id}", dashboard.job),
        Guarded("GET", "/dashboard/keys", dashboard.keys),
        Guarded("POST", "/dashboard/keys", dashboard.move_key),
        Guarded("GET", "/dashboard/rollouts", dashboard.rollouts),
        Guarded("GET", "/dashboard/rollouts/{id}", dashboard.rollout),
        Guarded("POST", "/dashboard/rollouts/{id}", dashboard.steer),
    ]


def build(auth: Auth) -> Starlette:
    http = auth.settings.http
    served = [
        Route(path, _endpoint(entry), methods=[entry.method])
        for entry in table(http)
        for bare in [(http.root_prefix + entry.path).rstrip("/")]
        for path in filter(None, (bare, f"{bare}/"))  # Salt takes both, and few clients follow a redirected POST
    ]
    app = Starlette(routes=served, exception_handlers={HTTPException: _unrouted})
    app.state.auth = auth
    return app


def _endpoint(entry: Open | Guarded) -> Callable[[Request], Awaitable[Response]]:
    is_page = entry.path.startswith("/dashboard")

    async def serve(request: Request) -> Response:
        auth, began = auth_of(request), time.monotonic()
        try:
            _check(request, entry, is_page=is_page)
            if isinstance(entry, Guarded):
                response = await entry.handler(request, await auth.by_token(request))
            else:
                response = await entry.handler(request)
        except Exception as exception:
            refusal = _refusal(exception, entry)
            response = await _problem(request, refusal)
        warnings.attach(request, response)
        response.headers.update({**HEADERS, **({"Retry-After": str(WINDOW_S)} if response.status_code == 429 else {})})
        auth.metrics.requests.labels(route := f"{entry.method} {entry.path}", response.status_code).inc()
        auth.metrics.seconds.labels(route).observe(time.monotonic() - began)
        return response

    return serve


def _check(request: Request, entry: Open | Guarded, *, is_page: bool) -> None:
    """A browser adds its cookie whichever site asks it to, so another site may only link to a page."""
    if _is_from_another_site(request) and not (entry.method == "GET" and (is_page or entry.path == "/")):
        raise Refusal(403, "a request that another site has caused is not taken")
    if entry.path == "/events" and request.query_params:
        raise Error("/events takes no query", hint="send a token as X-Auth-Token, since addresses end up in logs")
    if not (is_page or entry.handler in _NOT_DATA or bodies.wanted(request)):
        raise Refusal(406, f"the answer is {bodies.JSON} or {bodies.YAML}, and Accept allows neither")


def _is_from_another_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")  # all that a browser says over plain HTTP
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def _refusal(exception: Exception, entry: Open | Guarded) -> Refusal:
    if isinstance(exception, Error):
        return refusal_of(exception)
    if isinstance(exception, ClientDisconnect):
        return Refusal(400, "the body is incomplete")
    log.error("%s %s failed", entry.method, entry.path, exc_info=exception)
    return Refusal(500, "the API failed", hint="its log says why")


async def _problem(request: Request, refusal: Refusal) -> Response:
    if request.url.path.startswith(home(request)) or request.headers.get("sec-fetch-dest") == "document":
        return await dashboard.problem(request, refusal)
    told = {"status": refusal.status, "return": refusal.message, **({"hint": refusal.hint} if refusal.hint else {})}
    return bodies.answer(request, told, refusal.status)


async def _unrouted(request: Request, exception: Exception) -> Response:
    assert isinstance(exception, HTTPException)
    is_unknown = exception.status_code == 404
    reason = "there is nothing at this address" if is_unknown else "this address takes no such request"
    response = await _problem(request, Refusal(exception.status_code, reason))
    response.headers.update({**HEADERS, **(exception.headers or {})})
    return response
