"""Procedural languages of PostgreSQL databases."""

from __future__ import annotations

from natron.drivers.postgres import Login, identifier, objects
from natron.host import Host
from natron.plan import Plan

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, maintenance_db: str | None = None, via: Login) -> Plan:
    """Keep a language in the database `maintenance_db`.

    Example: {name: plperl, maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.reached()) and name not in server.by_name(objects.LANGUAGES):
        yield server.change(f"install the language {name}", [f"CREATE EXTENSION {identifier(name)}"], {name: "Present"})


def absent(host: Host, name: str, *, maintenance_db: str | None = None, via: Login) -> Plan:
    """Drop a language.

    Example: {name: plperl, maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()) and name in server.by_name(objects.LANGUAGES):
        yield server.change(f"drop the language {name}", [objects.removal("EXTENSION", name)], {name: "Absent"})
