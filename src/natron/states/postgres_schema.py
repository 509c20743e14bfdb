"""Schemas of PostgreSQL databases."""

from __future__ import annotations

from natron.drivers.postgres import Login, objects
from natron.host import Host
from natron.plan import Plan

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, dbname: str, owner: str | None = None, via: Login) -> Plan:
    """Keep a schema.

    Example: {name: sales, dbname: shop}
    """
    server = via.to(host, dbname)
    if not (yield from server.reached()):
        return
    if not (have := server.by_name(objects.SCHEMAS).get(name)):
        yield server.change(f"create the schema {name}", [objects.schema_creation(name, owner)], {name: "Present"})
    elif owner and owner != have["owner"]:
        statements = objects.alteration("SCHEMA", name, {"OWNER TO": owner})
        yield server.change(f"give {owner} the schema {name}", statements, {name: {"owner": owner}})


def absent(host: Host, name: str, *, dbname: str, via: Login) -> Plan:
    """Drop an empty schema.

    Example: {name: sales, dbname: shop}
    """
    server = via.to(host, dbname)
    if (yield from server.may_hold_anything()) and name in server.by_name(objects.SCHEMAS):
        yield server.change(f"drop the schema {name}", [objects.removal("SCHEMA", name)], {name: "Absent"})
