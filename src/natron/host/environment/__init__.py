"""The variables that programs are started with: what we inherited, merged with what a new login would get."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from natron.host.environment.variables import Snapshot, Variables, login_seed, merge
from natron.host.identity import Identity, identity, own_identity

if TYPE_CHECKING:
    from natron.host import Host

SHARED_WITH_OTHERS = ("LANG", "LANGUAGE", "LC_", "TZ", "TERM", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class Sources(Protocol):
    """Where a platform keeps one account's login environment."""

    def snapshot(self) -> Snapshot:
        """Return the sources as they are written. It is cheap, and starts no program."""

    def evaluate(self, then: Snapshot, now: Snapshot) -> Variables:
        """Return the variables that a login got when the sources were `then`."""


class Environment:
    """One run's own copy, so that runs in one process cannot race."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._inherited = dict(os.environ)
        self._set: dict[str, str | None] = {}
        self._logins: dict[str | None, _Login] = {}

    def remember(self) -> None:
        """Note the sources before the first change, to tell later which inherited values came from them."""
        self._login(None)

    def current(self, user: str | None = None) -> Variables:
        account = identity(user)
        if account and account.uid == os.geteuid():
            account = None
        variables = self._inherited if account is None else self._handed_to(account)
        if login := self._login(account):
            now = self._host.fact(login.read)
            variables = merge(variables, now if account else login.at_first(), now)
        return {name: value for name, value in {**variables, **self._set}.items() if value is not None}

    def set(self, name: str, value: str | None) -> None:
        """Set or, with None, unset a variable for the rest of the run, whatever the sources say."""
        self._set[name.upper() if sys.platform == "win32" else name] = value

    def hand_on(self, values: Mapping[str, str | None]) -> None:
        """Let the runs that this process starts later inherit these."""
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def refresh(self) -> None:
        """Evaluate the sources anew, for a profile that depends on more than its own text."""
        for login in self._logins.values():
            login.forget()
        self._host.changed()

    def _login(self, account: Identity | None) -> _Login | None:
        if not self._host.options.refresh_environment:
            return None
        key = account.name if account else None
        if key not in self._logins:
            self._logins[key] = _Login(_sources(self._host, account))
        return self._logins[key]

    def _handed_to(self, account: Identity) -> Variables:
        """Our own variables may hold secrets and name our own folders, so another account gets few of them."""
        shared = {name: value for name, value in self._inherited.items() if name.upper().startswith(SHARED_WITH_OTHERS)}
        return {**shared, **login_seed(account)}


class _Login:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._first = self._latest = sources.snapshot()
        self._at_first: Variables | None = None
        self._variables: Variables | None = None

    def read(self, host: Host) -> Variables:
        now = self._sources.snapshot()
        if self._variables is None or now != self._latest:
            self._latest, self._variables = now, self._sources.evaluate(now, now)
        if self._at_first is None and now == self._first:
            self._at_first = self._variables
        return self._variables

    def at_first(self) -> Variables:
        if self._at_first is None:
            self._at_first = self._sources.evaluate(self._first, self._latest)
        return self._at_first

    def forget(self) -> None:
        self._variables = None


def _sources(host: Host, account: Identity | None) -> Sources:
    if sys.platform == "win32":
        from natron.host.environment.windows import WindowsLogin

        return WindowsLogin()
    from natron.host.environment.unix import UnixLogin

    return UnixLogin(host, account or own_identity(), own=account is None)
