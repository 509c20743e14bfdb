"""Roles. A password is hashed here, so that the server and its log never see it."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
from base64 import b64decode, b64encode
from typing import NamedTuple

from natron.drivers.postgres import Row, Server, identifier, literal
from natron.errors import Error
from natron.plan import Plan, Report
from natron.util.data import Data

_SCRAM = r"SCRAM-SHA-256\$(\d+):([^$]+)\$.+"
_FLAGS = {  # argument: keyword, and the key in a listing
    "superuser": ("SUPERUSER", "superuser"),
    "inherit": ("INHERIT", "inherits privileges"),
    "createroles": ("CREATEROLE", "can create roles"),
    "createdb": ("CREATEDB", "can create databases"),
    "login": ("LOGIN", "can login"),
    "replication": ("REPLICATION", "replication"),
}


class Abilities(NamedTuple):
    """What a role may do. What is not given stays as it is.

    encrypted: md5 or scram-sha-256; by default a new password is stored as the server prefers.
    groups: Roles to be a member of: a list, or names with commas. Other memberships stay.
    valid_until: When the password expires.
    """

    createdb: bool | None = None
    createroles: bool | None = None
    superuser: bool | None = None
    replication: bool | None = None
    inherit: bool | None = None
    login: bool | None = None
    connlimit: int | None = None
    encrypted: Data = None
    valid_until: str | None = None
    groups: list[str] | None = None


def listing(server: Server, *, passwords: bool = False) -> dict[str, Row]:
    columns = [
        f'rol{word.lower().replace("login", "canlogin").removesuffix("user")} AS "{key}"'
        for word, key in _FLAGS.values()
    ]
    columns += ["rolconnlimit AS connections", 'rolvaliduntil::text AS "expiry time"']
    columns += ["""ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid) AS groups"""]
    columns += ["rolpassword AS password"] * passwords
    catalog = "pg_authid" if passwords else "pg_roles"
    return server.by_name(f"SELECT rolname AS name, {', '.join(columns)} FROM {catalog} r")


def plan(
    server: Server,
    name: str,
    wanted: Abilities,
    password: Data,
    *,
    login: bool,
    first: Data = None,
    refresh: bool = False,
) -> Plan:
    """`login` and the password `first` are defaults for a new role. A password of False means none."""
    for secret in (password, first):
        server.host.secrets.add(secret)
    role = listing(server, passwords=password is not None and not refresh).get(name)
    if role is None:
        password = first if password is None else password
        wanted = wanted._replace(login=login if wanted.login is None else wanted.login)
    clauses, report = _differences(server, role or {}, wanted)
    if password is not None and (
        not role or refresh or not _matches(role["password"], name, password, wanted.encrypted)
    ):
        hashed = literal(_hashed(server, name, str(password), wanted.encrypted)) if password else "NULL"
        clauses.append(f"PASSWORD {hashed}")
        report["password"] = True
    statements = [f"{'ALTER' if role else 'CREATE'} ROLE {identifier(name)} {' '.join(clauses)}"] * bool(clauses)
    groups = [group.strip() for text in wanted.groups or () for group in text.split(",") if group.strip()]
    if new := [group for group in groups if not role or group not in role["groups"]]:
        statements.append(f"GRANT {', '.join(map(identifier, new))} TO {identifier(name)}")
        report["groups"] = new
    if statements:
        summary = f"{'update' if role else 'create'} the role {name}"
        yield server.change(summary, ["BEGIN", *statements, "COMMIT"], {name: report if role else "Present"})


def plan_removal(server: Server, name: str) -> Plan:
    if name in listing(server):
        yield server.change(f"drop the role {name}", [f"DROP ROLE {identifier(name)}"], {name: "Absent"})


def _differences(server: Server, role: Row, wanted: Abilities) -> tuple[list[str], Report]:
    clauses, report = [], {}
    for argument, (keyword, key) in _FLAGS.items():
        if (value := getattr(wanted, argument)) not in (None, role.get(key)):
            clauses.append(keyword if value else f"NO{keyword}")
            report[argument] = value
    if wanted.connlimit not in (None, role.get("connections")):
        clauses.append(f"CONNECTION LIMIT {wanted.connlimit}")
        report["connlimit"] = wanted.connlimit
    if wanted.valid_until:
        until = server.run(f"SELECT {literal(wanted.valid_until)}::timestamptz").strip()
        if until != role.get("expiry time"):
            clauses.append(f"VALID UNTIL {literal(until)}")
            report["valid_until"] = wanted.valid_until
    return clauses, report


def _method(encrypted: Data) -> str | None:
    if encrypted not in (None, True, False, "md5", "scram-sha-256"):
        raise Error(f"encrypted: {encrypted} is not md5 or scram-sha-256")
    return encrypted if isinstance(encrypted, str) else None


def _is_hash(password: str) -> bool:
    return bool(re.fullmatch(f"md5[0-9a-f]{{32}}|{_SCRAM}", password))


def _matches(stored: str | None, name: str, password: Data, encrypted: Data) -> bool:
    if not stored or not password:
        return not stored and not password
    if _is_hash(password := str(password)):
        return bool(stored == password)
    if scram := re.fullmatch(_SCRAM, stored):
        return _method(encrypted) != "md5" and stored == _scram(password, b64decode(scram[2]), int(scram[1]))
    return _method(encrypted) != "scram-sha-256" and stored == _md5(name, password)


def _hashed(server: Server, name: str, password: str, encrypted: Data) -> str:
    if _is_hash(password):
        return password
    method = _method(encrypted) or server.run("SHOW password_encryption").strip()
    return _scram(password, os.urandom(16), 4096) if method == "scram-sha-256" else _md5(name, password)


def _md5(name: str, password: str) -> str:
    return "md5" + hashlib.md5(f"{password}{name}".encode(), usedforsecurity=False).hexdigest()


def _scram(password: str, salt: bytes, rounds: int) -> str:
    from unicodedata import normalize

    salted = hashlib.pbkdf2_hmac("sha256", normalize("NFKC", password).encode(), salt, rounds)
    client, server = (hmac.digest(salted, side, "sha256") for side in (b"Client Key", b"Server Key"))
    parts = (b64encode(part).decode() for part in (salt, hashlib.sha256(client).digest(), server))
    return "SCRAM-SHA-256${}:{}${}:{}".format(rounds, *parts)
