"""Databases."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Row, Server, identifier, literal
from natron.errors import Error
from natron.host import Host


def db_list(host: Host, *, via: Connection) -> list[str]:
    """Return the databases' names."""
    return Server(host, via).column("SHOW DATABASES")


def db_exists(host: Host, name: str, *, via: Connection) -> bool:
    """Return whether a database exists.

    Example: shop
    """
    return name in db_list(host, via=via)


def db_get(host: Host, name: str, *, via: Connection) -> Row:
    """Return a database's character set and collation, or nothing if it does not exist.

    Example: shop
    """
    columns = "DEFAULT_CHARACTER_SET_NAME AS character_set, DEFAULT_COLLATION_NAME AS `collate`"
    query = f"SELECT {columns} FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = {literal(name)}"
    rows = Server(host, via).rows(query)
    return rows[0] if rows else {}


def db_create(
    host: Host, name: str, character_set: str | None = None, collate: str | None = None, *, via: Connection
) -> bool:
    """Create a database.

    Example: shop utf8mb4
    """
    Server(host, via).table(f"CREATE DATABASE {identifier(name)}{_settings(character_set, collate)}")
    return True


def alter_db(
    host: Host, name: str, character_set: str | None = None, collate: str | None = None, *, via: Connection
) -> bool:
    """Change a database's character set or collation.

    Example: shop utf8mb4
    """
    if settings := _settings(character_set, collate):
        Server(host, via).table(f"ALTER DATABASE {identifier(name)}{settings}")
    return True


def db_remove(host: Host, name: str, *, via: Connection) -> bool:
    """Drop a database.

    Example: shop
    """
    if name.lower() in ("mysql", "information_schema"):
        raise Error(f"the server needs the database {name}")
    Server(host, via).table(f"DROP DATABASE {identifier(name)}")
    return True


def _settings(character_set: str | None, collate: str | None) -> str:
    given = {"CHARACTER SET": character_set, "COLLATE": collate}
    return "".join(f" {key} {literal(value)}" for key, value in given.items() if value)
