"""Databases, tablespaces, schemas, extensions and languages: how to list each, and the statements that make it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from natron.drivers.postgres import Server, identifier, literal
from natron.util.data import Data

DATABASES = """
    SELECT datname AS name, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
        datcollate AS "Collate", datctype AS "Ctype", coalesce(datacl::text, '') AS "Access privileges",
        spcname AS "Tablespace"
    FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"""
TABLESPACES = """
    SELECT spcname AS name, pg_get_userbyid(spcowner) AS "Owner", coalesce(spcacl::text, '') AS "ACL",
        coalesce(spcoptions::text, '') AS "Opts", pg_tablespace_location(oid) AS "Location"
    FROM pg_tablespace"""
SCHEMAS = """
    SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, coalesce(nspacl::text, '') AS acl FROM pg_namespace"""
EXTENSIONS = """
    SELECT extname AS name, extname, extversion, extrelocatable, nspname AS schema_name
    FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace"""
AVAILABLE_EXTENSIONS = "SELECT * FROM pg_available_extensions"
LANGUAGES = "SELECT lanname AS name FROM pg_language"

# What `ALTER ... OWNER TO` calls each thing of a database. A table's own sequences and an extension's parts stay out.
_OWNED = """
    WITH things (catalog, id, space, owner, kind, title) AS (
        SELECT tableoid, oid, oid, nspowner, 'SCHEMA', quote_ident(nspname) FROM pg_namespace
        UNION ALL SELECT tableoid, oid, relnamespace, relowner, 'TABLE', oid::regclass::text FROM pg_class
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
        UNION ALL SELECT tableoid, oid, pronamespace, proowner, 'ROUTINE', oid::regprocedure::text FROM pg_proc)
    SELECT kind, title, pg_get_userbyid(owner) AS owner FROM things JOIN pg_namespace n ON n.oid = space
    WHERE nspname !~ '^(pg_|information_schema$)' AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = catalog AND objid = id AND (deptype = 'e' OR
            deptype IN ('a', 'i') AND id IN (SELECT oid FROM pg_class WHERE relkind = 'S')))"""


class Database(NamedTuple):
    """A database's settings.

    encoding, lc_collate, lc_ctype, template: Fixed when the database is created.
    """

    tablespace: str | None = None
    encoding: str | None = None
    lc_collate: str | None = None
    lc_ctype: str | None = None
    owner: str | None = None
    template: str | None = None

    def creation(self, name: str) -> str:
        names = _clauses({"TABLESPACE": self.tablespace, "OWNER": self.owner, "TEMPLATE": self.template})
        values = {"ENCODING": self.encoding, "LC_COLLATE": self.lc_collate, "LC_CTYPE": self.lc_ctype}
        settings = "".join(f" {key} {literal(value)}" for key, value in values.items() if value)
        return f"CREATE DATABASE {identifier(name)}{names}{settings}"


def alteration(kind: str, name: str, clauses: Mapping[str, str | None]) -> list[str]:
    """Return a statement for each clause, such as OWNER TO, that has a name to go with it."""
    return [f"ALTER {kind} {identifier(name)} {key} {identifier(value)}" for key, value in clauses.items() if value]


def removal(kind: str, name: str, *, if_exists: bool = False, cascade: bool = False) -> str:
    return f"DROP {kind}{' IF EXISTS' * if_exists} {identifier(name)}{' CASCADE' * cascade}"


def handover(server: Server, owner: str) -> list[str]:
    """Return the statements that give `owner` the schemas, relations and routines that it does not own yet."""
    rows = [row for row in server.rows(_OWNED) if row["owner"] != owner]
    return [f"ALTER {row['kind']} {row['title']} OWNER TO {identifier(owner)}" for row in rows]


def tablespace_options(options: Mapping[str, Data]) -> str:
    return f"({', '.join(f'{identifier(key)} = {literal(value)}' for key, value in options.items())})"


def tablespace_creation(name: str, location: str, options: Mapping[str, Data] | None, owner: str | None) -> str:
    start = f"CREATE TABLESPACE {identifier(name)}{_clauses({'OWNER': owner})} LOCATION {literal(location)}"
    return f"{start} WITH {tablespace_options(options)}" if options else start


def schema_creation(name: str, owner: str | None) -> str:
    return f"CREATE SCHEMA {identifier(name)}{_clauses({'AUTHORIZATION': owner})}"


def extension_statements(
    server: Server, name: str, schema: str | None, version: str | None, from_version: str | None, if_not_exists: bool
) -> list[str]:
    if have := server.by_name(EXTENSIONS).get(name):
        moves = {"SET SCHEMA": (schema, have["schema_name"]), "UPDATE TO": (version, have["extversion"])}
        return alteration("EXTENSION", name, {key: new for key, (new, old) in moves.items() if new != old})
    clauses = _clauses({"SCHEMA": schema, "VERSION": version, "FROM": from_version})
    return [f"CREATE EXTENSION{' IF NOT EXISTS' * if_not_exists} {identifier(name)}{clauses}"]


def _clauses(names: Mapping[str, str | None]) -> str:
    return "".join(f" {key} {identifier(value)}" for key, value in names.items() if value)
