"""MySQL and MariaDB databases."""

from __future__ import annotations

from functools import partial

from natron.drivers.mysql import Connection, Server
from natron.drivers.mysql.databases import alter_db, db_create, db_exists, db_get, db_remove
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(
    host: Host, name: str, *, character_set: str | None = None, collate: str | None = None, via: Connection
) -> Plan:
    """Keep a database.

    Example: {name: shop, character_set: utf8mb4}
    """
    if not (yield from Server(host, via).reached()):
        return
    if not (have := db_get(host, name, via=via)):
        create = partial(db_create, host, name, character_set, collate, via=via)
        yield change(f"create the database {name}", create, {name: "Present"}, predicted={})
    elif _differs(character_set, have["character_set"]) or _differs(collate, have["collate"]):
        alter = partial(alter_db, host, name, character_set, collate, via=via)
        yield change(f"alter the database {name}", alter, {name: "Updated"}, predicted={})


def absent(host: Host, name: str, *, via: Connection) -> Plan:
    """Drop a database.

    Example: {name: test}
    """
    if (yield from Server(host, via).reached()) and db_exists(host, name, via=via):
        drop = partial(db_remove, host, name, via=via)
        yield change(f"drop the database {name}", drop, {name: "Absent"}, predicted={})


def _differs(wanted: str | None, have: str) -> bool:
    return bool(wanted) and str(wanted).lower() not in (have, have.replace("utf8mb3", "utf8"))
