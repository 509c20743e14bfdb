"""Turn a request's password or token into a `Session`."""

from __future__ import annotations

from starlette.requests import Request
from starlette.responses import Response

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.access.logins import BadLogin, Issued, Logins, Throttled
from natron.util.ipc import Denied, Unavailable
from natron.web import NotLoggedIn, Refusal
from natron.web.link import Link
from natron.web.metrics import Metrics
from natron.web.session import Session
from natron.web.settings import Settings

COOKIE = "session_id"
_STATUSES = {Throttled: 429, Denied: 401, Unavailable: 503}  # Salt's clients know 401 for a missing permission too


class Auth:
    def __init__(self, options: MasterOptions, settings: Settings, master: Link, authority: bytes) -> None:
        self.settings, self.master = settings, master
        self.logins = Logins(options, master.ask, settings.http.max_login_failures)
        self.metrics = Metrics()
        self.is_closing = False
        self.authority = authority  # the certificate that clients can pin

    async def by_password(self, request: Request, user: object, password: object, eauth: object) -> Session:
        try:
            admitted = await self.logins.by_password(user, password, eauth, address_of(request))
        except Denied as error:
            self.metrics.logins.labels("throttled" if isinstance(error, Throttled) else "refused").inc()
            raise
        self.metrics.logins.labels("admitted").inc()
        return Session(admitted, self.settings, self.master)

    async def by_token(self, request: Request, token: object = None) -> Session:
        user = await self.logins.by_token(token or token_of(request), address_of(request))
        return Session(user, self.settings, self.master)

    def set_cookie(self, request: Request, response: Response, issued: Issued) -> None:
        seconds, secure = int(issued["expire"] - issued["start"]), request.url.scheme == "https"
        response.set_cookie(COOKIE, issued["token"], seconds, path=self._path, secure=secure, httponly=True)

    async def revoke(self, request: Request, session: Session, response: Response) -> None:
        await self.logins.end(session.user)
        response.delete_cookie(COOKIE, self._path)

    @property
    def _path(self) -> str:
        return self.settings.http.root_prefix or "/"


def refusal_of(error: Error) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, BadLogin):
        return NotLoggedIn(error.message, hint=error.hint)
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
    return Refusal(status, error.message, hint=error.hint)


def auth_of(request: Request) -> Auth:
    auth: Auth = request.app.state.auth
    return auth


def token_of(request: Request) -> str | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    return request.headers.get("x-auth-token") or request.cookies.get(COOKIE) or bearer * (scheme.lower() == "bearer")


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""
