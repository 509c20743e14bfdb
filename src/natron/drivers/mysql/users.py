"""Accounts, and how they prove who they are."""

from __future__ import annotations

from hashlib import sha1
from typing import NamedTuple

from natron.arguments import TextOrFalse
from natron.drivers.mysql import Row, Server, account, identifier, literal
from natron.errors import Error
from natron.host.secrets import Secrets

_NATIVE = "mysql_native_password"


def find(server: Server, user: str, origin: str) -> Row | None:
    rows = server.rows(f"SELECT * FROM mysql.user WHERE User = {literal(user)} AND Host = {literal(origin.lower())}")
    return rows[0] if rows else None


class Proof(NamedTuple):
    """How an account logs in.

    password_hash: In place of the password, as the server stores it.
    allow_passwordless: Needed for an account with no password.
    unix_socket: With no password, admit the system's user of the same name.
    password_column: The column of mysql.user that holds the hash, if it is not the usual one.
    auth_plugin: By default mysql_native_password on MariaDB, and the server's choice on MySQL.
    """

    password: TextOrFalse | None = None
    password_hash: TextOrFalse | None = None
    allow_passwordless: bool = False
    unix_socket: bool = False
    password_column: str | None = None
    auth_plugin: str | None = None

    def holds(self, server: Server, row: Row) -> bool:
        plugin = row["plugin"] or _NATIVE
        stored = row.get(self.password_column or "authentication_string") or row.get("Password") or ""
        if not self.password and not self.password_hash:
            if wanted := self._plugin_alone(server):
                shown = server.column(f"SHOW CREATE USER {account(row['User'], row['Host'])}")[0]
                return plugin == wanted or f" OR {wanted}" in shown
            return not stored and "socket" not in plugin
        if self.auth_plugin not in (None, plugin):
            return False
        if not self.password:
            return bool(stored == self.password_hash)
        if plugin == _NATIVE:
            return bool(stored == _native_hash(self.password))
        return "socket" not in plugin and server.as_user(row["User"], self.password).admits()

    def statement(self, server: Server, verb: str, user: str, origin: str) -> str:
        return f"{verb} USER {account(user, origin)} IDENTIFIED {self._clause(server)}"

    def check(self, secrets: Secrets) -> None:
        secrets.add([self.password, self.password_hash])
        if not (self.password or self.password_hash or self.allow_passwordless or self.unix_socket):
            hint = "give `password` or `password_hash`, or set `allow_passwordless`"
            raise Error("the account has no password", hint=hint)

    def _plugin_alone(self, server: Server) -> str | None:
        if self.unix_socket:
            return "unix_socket" if server.is_mariadb else "auth_socket"
        return None if self.auth_plugin == _NATIVE else self.auth_plugin

    def _clause(self, server: Server) -> str:
        if not self.password and not self.password_hash:
            plugin = self._plugin_alone(server)
            return f"WITH {identifier(plugin)}" if plugin else "BY ''"
        if self.password and not self.auth_plugin and not server.is_mariadb:
            return f"BY {literal(self.password)}"
        start = f"WITH {identifier(self.auth_plugin or _NATIVE)}"
        if not self.password:
            return f"{start} AS {literal(self.password_hash)}"
        if self.auth_plugin in (None, _NATIVE):
            return f"{start} AS {literal(_native_hash(self.password))}"
        password = literal(self.password)
        return f"{start} AS PASSWORD({password})" if server.is_mariadb else f"{start} BY {password}"


def _native_hash(password: str) -> str:
    return "*" + sha1(sha1(password.encode()).digest()).hexdigest().upper()
