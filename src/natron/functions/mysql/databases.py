"""Databases and their tables."""

from __future__ import annotations

from natron.drivers.mysql import Connection, Row, Server, identifier
from natron.host import Host


def db_tables(host: Host, name: str, *, via: Connection) -> list[str]:
    """Return a database's tables.

    Example: shop
    """
    return Server(host, via).column(f"SHOW TABLES IN {identifier(name)}")


def db_check(host: Host, name: str, table: str | None = None, *, via: Connection) -> list[Row]:
    """Check a table, or all of a database's.

    Example: shop
    """
    return _maintain(host, via, "CHECK", name, table)


def db_repair(host: Host, name: str, table: str | None = None, *, via: Connection) -> list[Row]:
    """Repair a table, or all of a database's.

    Example: shop orders
    """
    return _maintain(host, via, "REPAIR", name, table)


def db_optimize(host: Host, name: str, table: str | None = None, *, via: Connection) -> list[Row]:
    """Optimise a table, or all of a database's.

    Example: shop orders
    """
    return _maintain(host, via, "OPTIMIZE", name, table)


def _maintain(host: Host, via: Connection, verb: str, name: str, table: str | None) -> list[Row]:
    chosen = [table] if table else db_tables(host, name, via=via)
    tables = [f"{identifier(name)}.{identifier(each)}" for each in chosen]
    return Server(host, via).rows(f"{verb} TABLE {', '.join(tables)}") if tables else []
