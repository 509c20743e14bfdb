"""A password, a token or the kernel's word yields a `User` here, and nowhere else."""

from __future__ import annotations

import asyncio
import hashlib
import ipaddress
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NotRequired, TypedDict

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.fleet.access import pam
from natron.fleet.access.policy import Blacklist, Policy, PublisherAcl
from natron.fleet.access.throttle import Throttle
from natron.fleet.access.user import EVERYTHING, User, person_of
from natron.util.data import Data
from natron.util.ipc import Denied

EAUTHS = ("pam", "ldap")
_LOGINS_AT_ONCE = 4  # PAM holds a thread for seconds after a wrong password
_LONGEST_CREDENTIAL = 512


class BadLogin(Denied):
    pass


class Throttled(Denied):
    pass


class Token(TypedDict):
    user: str | None  # None once it has been ended
    expires: float
    eauth: NotRequired[str]  # pam, if it is absent
    groups: NotRequired[list[str]]  # at the login, for a directory that tells them only to their member
    name: NotRequired[str]  # this and the rest are those of a token for CI
    scope: NotRequired[list[Data]]
    made: NotRequired[float]


class Issued(TypedDict):
    token: str
    expire: float
    start: float
    eauth: str


class Logins:
    def __init__(self, options: MasterOptions, ask: Callable[..., Awaitable[Any]], max_failures: int = 10) -> None:
        """`ask` makes a request of the master, which has the tokens and the audit log."""
        self._options, self._ask = options, ask
        groups, permissive = options.nodegroups, options.permissive_acl
        self._policies = {
            name: Policy(f"external_auth:{name}", options.external_auth.get(name) or {}, groups, permissive=permissive)
            for name in EAUTHS
        }
        self.eauths = [name for name in EAUTHS if self._policies[name]]
        self._policies["local"] = PublisherAcl("publisher_acl", options.publisher_acl, groups)
        self._blacklist = Blacklist(options.publisher_acl_blacklist)
        if "ldap" in self.eauths:
            if not find_spec("ldap3"):
                raise Error("logins by LDAP need another package", hint="install natron[api]")
            from natron.fleet.access.ldap import Directory

            self._directory = Directory(options)
        self._at_once = asyncio.Semaphore(_LOGINS_AT_ONCE)
        self._by_address = Throttle(max_failures)
        self._by_user = Throttle(max_failures * 5)  # higher, so that one stranger cannot shut a user out

    async def by_password(self, name: object, password: object, eauth: object, address: str) -> User:
        name, password = (str(it) if type(it) in (str, int) else "" for it in (name, password))
        eauth = next(iter(self.eauths), None) if eauth == "" else eauth  # for a client that leaves the choice to us
        name = name.lower() if eauth == "ldap" else name  # to which Ann and ann are one
        self._check_rate(address, name)
        async with self._at_once:
            self._check_rate(address, name)  # again, or guesses that are sent together would all be tried
            plausible = eauth in self.eauths and all(0 < len(each) <= _LONGEST_CREDENTIAL for each in (name, password))
            if plausible and (user := await asyncio.to_thread(self._admit, str(eauth), name, password)):
                return user._replace(address=address)
            self._by_address.fail(_network(address))
            self._by_user.fail(name[:_LONGEST_CREDENTIAL])
        # An unknown name may be a password in the wrong field.
        is_known = await asyncio.to_thread(self._is_known, name, eauth)
        await self._ask("note", action="login refused", user=name if is_known else None, address=address)
        raise BadLogin("the name or password is wrong, or external_auth has no rule for it under that eauth")

    async def by_token(self, token: object, address: str) -> User:
        """The account is looked at anew each time, so its expiry or a change of its groups holds at once."""
        held: Token | None = await self._ask("token", digest=digest_of(token)) if token else None
        if held and (name := held["user"]):
            user = await asyncio.to_thread(self._admit, held.get("eauth", "pam"), name, None, held.get("groups", ()))
            if user and "scope" in held:
                user = user._replace(name=f"token:{held['name']}@{name}", written=[*user.written, held["scope"]])
            if user:
                return user._replace(address=address, token=digest_of(token)).compiled(self._options.nodegroups)
        raise BadLogin("there is no token, or it is no longer valid", hint="log in, and send it as X-Auth-Token")

    async def by_account(self, name: str, *, through_sudo: bool = False) -> User:
        """Return the user of an account that the kernel or sudo has named. They may have no rule at all."""
        groups = await asyncio.to_thread(pam.groups, name)
        shown = f"sudo_{name}" if through_sudo else name
        written = self._policies["local"].written(name, groups)
        written += self._policies["local"].written(shown, ()) if through_sudo else []
        return User(shown, person_of(name), "local", [written], groups).compiled(self._options.nodegroups)

    async def issue(self, user: User, seconds: float) -> Issued:
        token, now = new_token(), time.time()
        held = Token(user=user.name, expires=now + seconds)
        if user.eauth != "pam":
            held.update({"eauth": user.eauth, "groups": list(user.groups)})
        await self._ask("note", action="login", user=user.name, address=user.address, eauth=user.eauth)
        await self._ask("add_token", digest=digest_of(token), token=held)
        return {"token": token, "expire": now + seconds, "start": now, "eauth": user.eauth}

    async def end(self, user: User) -> None:
        await self._ask("drop_token", digest=user.token)
        await self._ask("note", action="logout", user=user.name, address=user.address)

    def may_choose_expiry(self, user: User) -> bool:
        allowed = self._options.token_expire_user_override
        return user.name in allowed.get(user.eauth, ()) if isinstance(allowed, Mapping) else allowed

    def _admit(self, eauth: str, name: str, password: str | None, earlier: Sequence[str] = ()) -> User | None:
        if self._blacklist.has_user(name):
            return None
        if eauth == "root":
            return User(name, person_of(name.removeprefix("sudo_")), eauth, [EVERYTHING])
        if not self._policies[eauth] or (groups := self._groups(eauth, name, password, earlier)) is None:
            return None
        user = User(name, person_of(name), eauth, [self._policies[eauth].written(name, groups)], groups)
        return user.compiled(self._options.nodegroups) if user.written[0] else None

    def _groups(self, eauth: str, name: str, password: str | None, earlier: Sequence[str]) -> Sequence[str] | None:
        if eauth == "ldap":
            return self._directory.groups(name, password) if password or self._directory.can_look_up else earlier
        return pam.groups(name) if pam.admits(pam.service_of(self._options), name, password) else None

    def _is_known(self, name: str, eauth: object) -> bool:
        if eauth == "ldap" and eauth in self.eauths and self._directory.can_look_up:
            return 0 < len(name) <= _LONGEST_CREDENTIAL and self._directory.groups(name, None) is not None
        return pam.exists(name)

    def _check_rate(self, address: str, name: str) -> None:
        if self._by_address.is_spent(_network(address)) or self._by_user.is_spent(name):
            raise Throttled("there have been too many failed logins", hint="try again in a minute")


def new_token() -> str:
    return secrets.token_hex(20)


def digest_of(token: object) -> str:
    return hashlib.sha256(str(token).encode(errors="replace")).hexdigest()


def _network(address: str) -> str:
    """One who has an IPv6 address has a whole /64 of them."""
    with suppress(ValueError):
        if not (parsed := ipaddress.IPv6Address(address)).ipv4_mapped:
            return str(ipaddress.IPv6Network((int(parsed), 64), strict=False))
    return address
