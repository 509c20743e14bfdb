"""Authenticate users. A password or a token yields a `Session` here, and nowhere else."""

from __future__ import annotations

import asyncio
import hashlib
import ipaddress
import secrets
import time
from contextlib import suppress
from typing import TypedDict

from starlette.requests import Request
from starlette.responses import Response

from natron.web import NotLoggedIn, Refusal, pam
from natron.web.audit import Audit
from natron.web.link import Link
from natron.web.metrics import Metrics
from natron.web.rules import Policy
from natron.web.session import Session
from natron.web.settings import Settings
from natron.web.throttle import Throttle

COOKIE = "session_id"
_LOGINS_AT_ONCE = 4  # PAM holds a thread for seconds after a wrong password
_LONGEST_CREDENTIAL = 512


class Issued(TypedDict):
    token: str
    expire: float
    start: float
    eauth: str


class Auth:
    def __init__(self, settings: Settings, master: Link, audit: Audit) -> None:
        self.settings, self.master, self.audit = settings, master, audit
        self.metrics = Metrics()
        self.is_closing = False
        rules = settings.external_auth.get("pam") or {}
        self._policy = Policy(rules, settings.nodegroups, permissive=settings.permissive_acl)
        self._logins = asyncio.Semaphore(_LOGINS_AT_ONCE)
        self._by_address = Throttle(settings.http.max_login_failures)
        # Higher, so that one stranger cannot shut a user out.
        self._by_user = Throttle(settings.http.max_login_failures * 5)

    async def by_password(self, request: Request, user: object, password: object, eauth: object = "pam") -> Session:
        address = address_of(request)
        user, password = (str(it) if type(it) in (str, int) else "" for it in (user, password))
        self._check_rate(address, user)
        async with self._logins:
            self._check_rate(address, user)  # again, or guesses that are sent together would all be tried
            plausible = eauth == "pam" and all(0 < len(each) <= _LONGEST_CREDENTIAL for each in (user, password))
            if plausible and (session := await self._admit(request, user, password)):
                self.metrics.logins.labels("admitted").inc()
                return session
            self._by_address.fail(_network(address))
            self._by_user.fail(user[:_LONGEST_CREDENTIAL])
        self.metrics.logins.labels("refused").inc()
        # An unknown name may be a password in the wrong field.
        self.audit.note("login refused", user if await asyncio.to_thread(pam.exists, user) else None, address)
        raise NotLoggedIn("the name or password is wrong, or external_auth has no rule for it under that eauth")

    async def by_token(self, request: Request, token: object = None) -> Session:
        """The account is looked at anew each time, so its expiry or a change of its groups holds at once."""
        token = token or token_of(request)
        user = await self.master.ask("token_holder", digest=_digest(token)) if token else None
        if user and (session := await self._admit(request, user, None)):
            return session
        raise NotLoggedIn("there is no token, or it is no longer valid", hint="log in, and send it as X-Auth-Token")

    async def issue(self, session: Session, seconds: float) -> Issued:
        token, now = secrets.token_hex(20), time.time()
        self.audit.note("login", session.user, session.address)
        await self.master.ask("add_token", digest=_digest(token), user=session.user, expires=now + seconds)
        return {"token": token, "expire": now + seconds, "start": now, "eauth": "pam"}

    def set_cookie(self, request: Request, response: Response, issued: Issued) -> None:
        seconds, secure = int(issued["expire"] - issued["start"]), request.url.scheme == "https"
        response.set_cookie(COOKIE, issued["token"], seconds, path=self._path, secure=secure, httponly=True)

    async def revoke(self, request: Request, session: Session, response: Response) -> None:
        await self.master.ask("drop_token", digest=_digest(token_of(request)))
        self.audit.note("logout", session.user, session.address)
        response.delete_cookie(COOKIE, self._path)

    @property
    def _path(self) -> str:
        return self.settings.http.root_prefix or "/"

    async def _admit(self, request: Request, user: str, password: str | None) -> Session | None:
        def look_up() -> list[str] | None:
            return pam.groups(user) if pam.admits(self.settings.pam_service, user, password) else None

        groups = await asyncio.to_thread(look_up)
        if groups is None or not (grant := self._policy.grant(user, groups)).rules:
            return None
        return Session(user, groups, address_of(request), grant, self.settings, self.master, self.audit)

    def _check_rate(self, address: str, user: str) -> None:
        if self._by_address.is_spent(_network(address)) or self._by_user.is_spent(user):
            self.metrics.logins.labels("throttled").inc()
            raise Refusal(429, "there have been too many failed logins", hint="try again in a minute")


def auth_of(request: Request) -> Auth:
    auth: Auth = request.app.state.auth
    return auth


def token_of(request: Request) -> str | None:
    return request.headers.get("x-auth-token") or request.cookies.get(COOKIE)


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _digest(token: object) -> str:
    return hashlib.sha256(str(token).encode()).hexdigest()


def _network(address: str) -> str:
    """One who has an IPv6 address has a whole /64 of them."""
    with suppress(ValueError):
        if not (parsed := ipaddress.IPv6Address(address)).ipv4_mapped:
            return str(ipaddress.IPv6Network((int(parsed), 64), strict=False))
    return address
