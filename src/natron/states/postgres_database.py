"""PostgreSQL databases."""

from __future__ import annotations

from natron.drivers.postgres import Login, literal, objects
from natron.drivers.postgres.objects import Database
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    database: Database,
    owner_recurse: bool = False,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Keep a database.

    owner_recurse: The owner also owns the schemas, tables, views, sequences and routines in it.
    Example: {name: shop, owner: shop}
    """
    server = via.to(host, maintenance_db)
    if not (yield from server.reached()):
        return
    report = {name: "Present"}
    if not (have := server.by_name(objects.DATABASES).get(name)):
        yield server.change(f"create the database {name}", [database.creation(name)], report)
        return
    if encoding := database.encoding:
        encoding = server.run(f"SELECT pg_encoding_to_char(pg_char_to_encoding({literal(encoding)}))").strip()
    for key, wanted in (("Encoding", encoding), ("Collate", database.lc_collate), ("Ctype", database.lc_ctype)):
        if wanted and wanted.lower().replace("-", "") != have[key].lower().replace("-", ""):
            raise Error(f"the database {name} has {key.lower()} {have[key]}, which cannot be changed to {wanted}")
    moves = {"OWNER TO": (database.owner, have["Owner"]), "SET TABLESPACE": (database.tablespace, have["Tablespace"])}
    clauses = {key: new for key, (new, old) in moves.items() if new != old}
    if statements := objects.alteration("DATABASE", name, clauses):
        yield server.change(f"alter the database {name}", statements, {name: "Parameters changed"})
    inside = server.within(name)
    if owner_recurse and database.owner and (statements := objects.handover(inside, database.owner)):
        yield inside.change(f"give {database.owner} what is in {name}", statements, {name: "Parameters changed"})


def absent(host: Host, name: str, *, maintenance_db: str | None = None, via: Login) -> Plan:
    """Drop a database.

    Example: {name: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()) and name in server.by_name(objects.DATABASES):
        yield server.change(f"drop the database {name}", [objects.removal("DATABASE", name)], {name: "Absent"})
