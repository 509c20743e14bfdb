"""Extensions of PostgreSQL databases."""

from __future__ import annotations

from natron.drivers.postgres import Login, objects
from natron.host import Host
from natron.plan import Plan

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    if_not_exists: bool = True,
    schema: str | None = None,
    ext_version: str | None = None,
    from_version: str | None = None,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Keep an extension in the database `maintenance_db`.

    Example: {name: hstore, maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if not (yield from server.reached()):
        return
    if statements := objects.extension_statements(server, name, schema, ext_version, from_version, if_not_exists):
        verb, word = ("install", "Installed") if statements[0].startswith("CREATE") else ("update", "Upgraded")
        yield server.change(f"{verb} the extension {name}", statements, {name: word})


def absent(
    host: Host,
    name: str,
    *,
    if_exists: bool = True,
    restrict: bool = False,
    cascade: bool = False,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Drop an extension.

    cascade: Drop what depends on it too, unless `restrict` is set.
    Example: {name: hstore, maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()) and name in server.by_name(objects.EXTENSIONS):
        statement = objects.removal("EXTENSION", name, if_exists=if_exists, cascade=cascade and not restrict)
        yield server.change(f"drop the extension {name}", [statement], {name: "Absent"})
