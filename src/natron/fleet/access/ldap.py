"""Check accounts with an LDAP server, by Salt's `auth.ldap.*` options. Every method here may block."""

from __future__ import annotations

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import ldap3
import msgspec
from ldap3.core.exceptions import LDAPException
from ldap3.utils.conv import escape_filter_chars
from ldap3.utils.dn import escape_rdn, parse_dn

from natron.errors import Error, did_you_mean
from natron.fleet.daemon import log
from natron.util.data import Data
from natron.util.ipc import Unavailable

PREFIX = "auth.ldap."
_USERNAME = re.compile(r"\{\{\s*username\s*\}\}")
_SCOPES = {0: ldap3.BASE, 1: ldap3.LEVEL, 2: ldap3.SUBTREE}
_TIMEOUT_S = 10
_WRONG = (19, 32, 34, 48, 49, 53)  # the results of a bind that speak of the account, and not of the server


class Settings(msgspec.Struct):
    uri: str = ""
    server: str = "localhost"
    port: int = 0
    tls: bool = False
    starttls: bool | None = None  # by default, wherever a password would otherwise cross a network in the clear
    no_verify: bool = False
    ca_file: str = ""
    basedn: str = ""
    scope: int = 2
    binddn: str = ""
    bindpw: str = ""
    anonymous: bool = False
    filter: str = ""
    groupou: str = "Groups"
    groupclass: str = "posixGroup"
    accountattributename: str = "memberUid"
    groupattribute: str = "memberOf"
    activedirectory: bool = False
    persontype: str = "person"
    freeipa: bool = False
    group_basedn: str = ""
    group_filter: str = ""
    auth_by_group_membership_only: bool = False
    minion_stripdomains: list[str] = []


class Directory:
    def __init__(self, options: Mapping[str, Data]) -> None:
        self._settings = chosen = _read(options)
        address = urlsplit(chosen.uri)
        self._host = address.hostname or chosen.server
        self._is_ldaps = address.scheme == "ldaps" if chosen.uri else chosen.tls
        self._port = (address.port if chosen.uri else chosen.port) or (636 if self._is_ldaps else 389)
        is_remote = self._host not in ("localhost", "127.0.0.1", "::1")
        self._starts_tls = not self._is_ldaps and (is_remote if chosen.starttls is None else chosen.starttls)
        self.can_look_up = bool(chosen.bindpw or chosen.anonymous)  # without the user's password

    def groups(self, user: str, password: str | None) -> list[str] | None:
        """Return None if there is no such account, or if a password is given and is not its own."""
        # A bind without a password is an anonymous one, and succeeds. A server ignores spare blanks in a name.
        if not user or password == "" or not user.isascii() or not user.isprintable() or user != " ".join(user.split()):
            return None
        chosen = self._settings
        own = _filled(chosen.binddn, escape_rdn(user))
        try:
            if not self.can_look_up:
                with self._bound(own, password) as link:
                    dn = link and (self._find(link, user) if chosen.filter else own)
                    return self._groups(link, user, dn) if dn else None
            with self._bound(own if chosen.bindpw else None, chosen.bindpw) as link:
                if not link:
                    raise LDAPException("it refuses auth.ldap.binddn and auth.ldap.bindpw")
                if not (dn := self._find(link, user)):
                    return None
                if password is not None:
                    with self._bound(dn, password) as as_user:
                        if not as_user:
                            return None
                return self._groups(link, user, dn)
        except (LDAPException, OSError) as error:
            log.error("cannot use the LDAP server %s:%d: %s", self._host, self._port, error)
            raise Unavailable("the LDAP server cannot be used", hint="the log says why") from None

    @contextmanager
    def _bound(self, dn: str | None, password: str | None) -> Iterator[Any]:
        """Yield a connection, or None if the name or the password is wrong."""
        chosen = self._settings
        checks = ssl.CERT_NONE if chosen.no_verify else ssl.CERT_REQUIRED
        tls = ldap3.Tls(validate=checks, ca_certs_file=chosen.ca_file or None, sni=self._host)
        server = ldap3.Server(
            self._host, self._port, self._is_ldaps, get_info=ldap3.NONE, tls=tls, connect_timeout=_TIMEOUT_S
        )
        secret = password.encode(errors="replace") if dn and password else None  # as bytes, it is sent as typed
        # A referral would take the password to another server.
        link = ldap3.Connection(server, dn, secret, auto_referrals=False, read_only=True, receive_timeout=_TIMEOUT_S)
        try:
            link.open()
            if self._starts_tls and not link.start_tls():
                raise LDAPException("it does not offer StartTLS")
            if not link.bind() and link.result["result"] not in _WRONG:
                raise LDAPException(link.result["description"])
            yield link if link.bound else None
        finally:
            with suppress(LDAPException, OSError):
                link.unbind()

    def _find(self, link: Any, user: str) -> str | None:
        chosen = self._settings
        found = self._search(link, chosen.basedn, _filled(chosen.filter, escape_filter_chars(user)), chosen.scope)
        return next(iter(found)) if len(found) == 1 else None

    def _groups(self, link: Any, user: str, dn: str) -> list[str]:
        chosen, name = self._settings, escape_filter_chars(user)
        base, names = chosen.basedn, set[str]()
        if chosen.activedirectory:
            person = f"(&({chosen.accountattributename}={name})(objectClass={chosen.persontype}))"
            if len(found := self._search(link, base, person)) != 1:
                return []
            wanted = f"(&(member={escape_filter_chars(next(iter(found)))})(objectClass={chosen.groupclass}))"
        elif chosen.freeipa:
            base, wanted = chosen.group_basedn or base, _filled(chosen.group_filter, name)
        else:
            base = f"ou={chosen.groupou},{base}" if chosen.groupou else base
            member = chosen.accountattributename
            value = escape_filter_chars(dn) if member.lower() in ("member", "uniquemember") else name
            wanted = f"(&({member}={value})(objectClass={chosen.groupclass}))"
            if "=" in dn:
                for held in self._search(link, dn, "(objectClass=*)", 0, chosen.groupattribute).values():
                    names.update(parse_dn(each)[0][1] for each in held if each.lower().endswith(base.lower()))
        return sorted(names.union(*self._search(link, base, wanted).values()))

    def _search(self, link: Any, base: str, wanted: str, scope: int = 2, attribute: str = "cn") -> dict[str, list[str]]:
        """Return the values of one attribute, by DN."""
        link.search(base, wanted if wanted.startswith("(") else f"({wanted})", _SCOPES[scope], attributes=[attribute])
        if link.result["result"] not in (0, 32):  # which is a base that is not there
            raise LDAPException(f"a search ends with {link.result['description']}")
        entries = [each for each in link.response if each["type"] == "searchResEntry"]
        return {each["dn"]: list(each["attributes"].get(attribute, ())) for each in entries}


def _filled(template: str, user: str) -> str:
    return _USERNAME.sub(lambda _: user, template)


def _read(options: Mapping[str, Data]) -> Settings:
    given = {key.removeprefix(PREFIX): it for key, it in options.items() if key.startswith(PREFIX) and it is not None}
    for key in given.keys() - set(Settings.__struct_fields__):
        raise Error(f"there is no option {PREFIX}{key}", hint=did_you_mean(key, Settings.__struct_fields__))
    try:
        chosen = msgspec.convert(given, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise Error(f"an option is not valid: {error}".replace("$.", PREFIX)) from None
    searches = chosen.bindpw or chosen.anonymous
    faults = {
        "auth_by_group_membership_only would let anyone in without a password": chosen.auth_by_group_membership_only,
        "uri must begin with ldap:// or ldaps://": chosen.uri and not re.fullmatch(r"ldaps?://\S+", chosen.uri),
        "scope must be 0, 1 or 2": chosen.scope not in _SCOPES,
        "bindpw needs auth.ldap.binddn": chosen.bindpw and not chosen.binddn,
        "filter must have {{ username }}": (searches or chosen.filter) and not _USERNAME.search(chosen.filter),
        "binddn must have {{ username }}, or come with a bindpw": not searches and not _USERNAME.search(chosen.binddn),
        "group_filter must have {{ username }}": chosen.freeipa and not _USERNAME.search(chosen.group_filter),
    }
    for fault in filter(faults.get, faults):
        raise Error(f"{PREFIX}{fault}")
    return chosen
