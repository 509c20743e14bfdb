"""Grants, compared as sets of privileges, so that their order, case and spelling do not matter."""

from __future__ import annotations

import re
from typing import NamedTuple

from natron.drivers.mysql import Refused, Server, account, identifier, literal
from natron.errors import Error
from natron.util.data import Data

_ALL, _OPTION = ("ALL PRIVILEGES", ""), ("GRANT OPTION", "")
_SYNONYMS = {
    "ALL": "ALL PRIVILEGES",
    "BINLOG MONITOR": "REPLICATION CLIENT",
    "REPLICATION REPLICA": "REPLICATION SLAVE",
    "REPLICA MONITOR": "SLAVE MONITOR",
}
# MySQL 8 spells out a global ALL.
_SPELT_OUT = """
    SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, RELOAD, SHUTDOWN, PROCESS, FILE, REFERENCES, INDEX, ALTER, SHOW
    DATABASES, SUPER, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, REPLICATION SLAVE, REPLICATION CLIENT, CREATE
    VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, CREATE USER, EVENT, TRIGGER, CREATE TABLESPACE, CREATE ROLE
"""
_NAME = r"`(?:[^`]|``)*`"
_NO_SUCH_ACCOUNT = "1141"

Privileges = set[tuple[str, str]]  # each with its column, or ""


def listing(server: Server, user: str, origin: str) -> list[str] | None:
    """Return an account's grants without its password, or None if there is no such account."""
    try:
        lines = server.column(f"SHOW GRANTS FOR {account(user, origin)}")
    except Refused as refusal:
        if refusal.number == _NO_SUCH_ACCOUNT:
            return None
        raise
    return [re.sub(r" IDENTIFIED (BY|VIA) .*?(?= REQUIRE | WITH |$)", "", line) for line in lines]


def privileges(text: str) -> Privileges:
    found = set()
    for part in re.split(r",(?![^(]*\))", text):
        if not (match := re.fullmatch(r"\s*([A-Za-z_][\w\s]*?)\s*(?:\(([^()]+)\))?\s*", part)):
            raise Error(f"{part.strip()!r} is not a privilege")
        name = " ".join(match[1].upper().split())
        if {"ON", "TO", "FROM"} & set(name.split()):
            raise Error(f"{name} is not a privilege")
        found |= {(_SYNONYMS.get(name, name), _bare(column.strip()).lower()) for column in (match[2] or "").split(",")}
    return found


class Grant(NamedTuple):
    """Privileges of an account.

    grant: Privileges with commas, such as `select, insert` or `all privileges`.
    database: What they apply to, such as `shop.*`, `shop.orders` or `*.*`.
    grant_option: The account may pass them on.
    escape: An underscore in the database's name stands for itself, not for any character.
    """

    grant: list[str]
    database: str
    user: str
    host: str = "localhost"
    grant_option: bool = False
    escape: bool = True

    def __str__(self) -> str:
        return f"{', '.join(self.grant)} on {self.database} for {self.user}@{self.host}"

    def wanted(self) -> Privileges:
        return privileges(",".join(self.grant)) | ({_OPTION} if self.grant_option else set())

    def level(self, *, escape: bool = True) -> str:
        if not (match := re.fullmatch(rf"(?is)((?:function|procedure) )?({_NAME}|.+)\.({_NAME}|[^.]+)", self.database)):
            raise Error(f"{self.database} names no tables", hint=f"write {self.database}.* for a whole database")
        database, table = _bare(match[2]), _bare(match[3])
        if escape and self.escape and table == "*":
            database = re.sub(r"(?<!\\)_", r"\\_", database)
        quoted = (part if part == "*" else identifier(part) for part in (database, table))
        return (match[1] or "").upper() + ".".join(quoted)

    def held(self, lines: list[str]) -> dict[str, Privileges]:
        """Return what the account has at this level, which may be spelt with underscores escaped or not."""
        found: dict[str, Privileges] = {}
        for level in dict.fromkeys((self.level(), self.level(escape=False))):
            for line in lines:
                if match := re.match(rf"GRANT (.+?) ON {re.escape(level)} TO ", line):
                    option = {_OPTION} if " WITH GRANT OPTION" in line else set()
                    found.setdefault(level, set()).update(privileges(match[1]) - {("USAGE", "")}, option)
        return found

    def is_in(self, lines: list[str], *, exactly: bool = False) -> bool:
        held, wanted = set().union(*self.held(lines).values()), self.wanted() - {("USAGE", "")}
        if held >= privileges(_SPELT_OUT):
            held = {_ALL} | held & {_OPTION}
        if exactly:
            return held == wanted
        return (wanted & {_OPTION} if _ALL in held else wanted) <= held

    def granting(self, ssl_option: Data = None) -> list[str]:
        who = account(self.user, self.host)
        option = " WITH GRANT OPTION" * (_OPTION in self.wanted())
        statement = f"GRANT {_written(self.wanted() - {_OPTION})} ON {self.level()} TO {who}{option}"
        if not ssl_option:
            return [statement]
        return [statement, f"ALTER USER {who} REQUIRE {' AND '.join(requirements(ssl_option))}"]

    def revoking(self, lines: list[str], *, everything: bool = False) -> list[str]:
        statements, unwanted = [], self.wanted()
        for level, held in self.held(lines).items():
            if everything or _ALL in unwanted:
                going = held if everything or _OPTION in unwanted else held - {_OPTION}
            else:
                going = unwanted - ({_OPTION} - held) if _ALL in held else unwanted & held
            for part in filter(None, (going - {_OPTION}, going & {_OPTION})):  # ALL must stand alone.
                statements.append(f"REVOKE {_written(part)} ON {level} FROM {account(self.user, self.host)}")
        return statements


def requirements(ssl_option: Data) -> list[str]:
    """Turn a list such as [{SSL: true}, {CIPHER: name}] into what follows REQUIRE."""
    parts = ssl_option if isinstance(ssl_option, list) else [ssl_option]
    if not all(isinstance(part, dict) for part in parts):
        raise Error("ssl_option: expected a list of mappings", hint="write `- SSL: True`")
    given = {str(key).upper(): value for part in parts for key, value in part.items() if value}
    if unknown := given.keys() - {"SSL", "X509", "CIPHER", "ISSUER", "SUBJECT"}:
        raise Error(f"ssl_option: {min(unknown)} is not SSL, X509, CIPHER, ISSUER or SUBJECT")
    specific = [f"{key} {literal(value)}" for key, value in given.items() if key not in ("SSL", "X509")]
    return specific or [max(given, default="NONE")]  # Each implies the weaker ones, and cannot be combined with them.


def _bare(name: str) -> str:
    return name[1:-1].replace("``", "`") if re.fullmatch(_NAME, name) else name


def _written(found: Privileges) -> str:
    return ", ".join(f"{name} ({identifier(column)})" if column else name for name, column in sorted(found)) or "USAGE"
