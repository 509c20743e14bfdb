"""What roles may do with objects, and which groups they are in."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.postgres import Row, Server, identifier, literal
from natron.errors import Error


class _Kind(NamedTuple):
    catalog: str
    prefix: str  # of the catalog's columns
    code: str  # for acldefault()
    privileges: str
    condition: str = "true"


_OF_A_TABLE = "INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER"
_KINDS = {
    "table": _Kind("pg_class", "rel", "r", _OF_A_TABLE, "relkind IN ('r','p','v','m','f')"),
    "sequence": _Kind("pg_class", "rel", "s", "USAGE SELECT UPDATE", "relkind = 'S'"),
    "function": _Kind("pg_proc", "pro", "f", "EXECUTE", "prokind <> 'p'"),
    "schema": _Kind("pg_namespace", "nsp", "n", "CREATE USAGE"),
    "tablespace": _Kind("pg_tablespace", "spc", "t", "CREATE"),
    "language": _Kind("pg_language", "lan", "l", "USAGE"),
    "database": _Kind("pg_database", "dat", "d", "CREATE CONNECT TEMPORARY"),
}
_MEMBER = "MEMBER"  # the one privilege of a group


class Target:
    """The objects that a name stands for: one, or with ALL every one of its kind in a schema."""

    def __init__(self, server: Server, name: str, kind: str, schema: str) -> None:
        self.kind = kind.lower()
        if self.kind not in (*_KINDS, "group"):
            raise Error(f"{kind} is not an object type", hint=f"use group, {', '.join(_KINDS)}")
        rows = server.rows(_group_query(name) if self.kind == "group" else _query(_KINDS[self.kind], name, schema))
        self.held: dict[str, dict[str, dict[str, bool]]] = {}  # object, role, privilege: whether it may be passed on
        for row in rows:
            self._note(row)
        self.exists = bool(rows) or name == "ALL"

    def _note(self, row: Row) -> None:
        holders = self.held.setdefault(row["title"], {})
        if row["privilege"]:
            privileges = holders.setdefault(row["role"], {})
            privileges[row["privilege"]] = privileges.get(row["privilege"]) or row["grantable"]

    def grants(self, role: str, privileges: list[str] | None, grant_option: bool) -> list[str]:
        """Return the statements that give what is lacking."""
        wanted, option = self._words(privileges), f" WITH {'ADMIN' if self.kind == 'group' else 'GRANT'} OPTION"
        return [
            f"GRANT {self._subject(wanted, title)} TO {_grantee(role)}{option * grant_option}"
            for title, held in self._held_by(role).items()
            if not all(word in held and held[word] >= grant_option for word in wanted)
        ]

    def revocations(self, role: str, privileges: list[str] | None) -> list[str]:
        unwanted = self._words(privileges or (None if self.kind == "group" else ["ALL"]))
        titles = [title for title, held in self._held_by(role).items() if held.keys() & unwanted]
        return [f"REVOKE {self._subject(unwanted, title)} FROM {_grantee(role)}" for title in titles]

    def _held_by(self, role: str) -> dict[str, dict[str, bool]]:
        key = "public" if role.lower() == "public" else role
        return {title: holders.get(key, {}) for title, holders in self.held.items()}

    def _subject(self, words: list[str], title: str) -> str:
        if self.kind == "group":
            return title
        is_all = words == _KINDS[self.kind].privileges.split()
        return f"{'ALL' if is_all else ', '.join(words)} ON {self.kind.upper()} {title}"

    def _words(self, privileges: list[str] | None) -> list[str]:
        if self.kind == "group":
            if privileges:
                raise Error("a group takes no privileges")
            return [_MEMBER]
        known = _KINDS[self.kind].privileges.split()
        words = [word.strip().upper() for text in privileges or () for word in text.split(",")]
        words = ["TEMPORARY" if word == "TEMP" else word for word in words]
        if not words or set(words) - {*known, "ALL", *["MAINTAIN"] * (self.kind == "table")}:
            given = ", ".join(words) or "none"
            raise Error(f"the privileges of a {self.kind} are ALL, {', '.join(known)}; not {given}")
        return known if "ALL" in words else words


def _grantee(role: str) -> str:
    return "PUBLIC" if role.lower() == "public" else identifier(role)


def _group_query(name: str) -> str:
    return f"""
        SELECT quote_ident(rolname) AS title, pg_get_userbyid(member) AS role, admin_option AS grantable,
            CASE WHEN member IS NOT NULL THEN '{_MEMBER}' END AS privilege
        FROM pg_roles r LEFT JOIN pg_auth_members ON roleid = r.oid WHERE rolname = {literal(name)}"""


def _query(kind: _Kind, name: str, schema: str) -> str:
    column = kind.prefix
    title, conditions = f"quote_ident({column}name)", [f"{column}name = {literal(name)}"]
    if column in ("rel", "pro"):
        title = "o.oid::regclass::text" if column == "rel" else "o.oid::regprocedure::text"
        if name == "ALL":
            conditions = []
        elif column == "pro" and "(" in name:
            conditions = [f"o.oid = to_regprocedure({literal(f'{identifier(schema)}.{name}')})"]
        conditions.append(f"{column}namespace = to_regnamespace({literal(identifier(schema))})")
    owner = "datdba" if column == "dat" else f"{column}owner"
    return f"""
        SELECT {title} AS title, CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS role,
            privilege_type AS privilege, is_grantable AS grantable
        FROM {kind.catalog} o LEFT JOIN aclexplode(coalesce({column}acl, acldefault('{kind.code}', {owner}))) ON true
        WHERE {" AND ".join([kind.condition, *conditions])}"""
