"""What PostgreSQL roles may do."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.postgres import Login
from natron.drivers.postgres.privileges import Target
from natron.host import Host
from natron.plan import Missing, Plan

__all__ = ["absent", "present"]


class Subject(NamedTuple):
    """What privileges are about.

    object_name: ALL stands for every table, sequence or function of the schema.
    object_type: table, sequence, function, schema, tablespace, language, database or group.
    prepend: The object's schema.
    """

    object_name: str
    object_type: str
    prepend: str = "public"


def present(
    host: Host,
    name: str,
    *,
    on: Subject,
    privileges: list[str] | None = None,
    grant_option: bool = False,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Grant the role `name` privileges on an object, or membership of a group.

    grant_option: The role may pass them on.
    Example: {name: kim, object_name: orders, object_type: table, privileges: [SELECT], maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if not (yield from server.reached()):
        return
    target = Target(server, *on)
    if not target.exists:
        yield Missing(f"the {on.object_type} {on.object_name}", hint="check `maintenance_db` and `prepend`")
    elif statements := target.grants(name, privileges, grant_option):
        yield server.change(f"grant {name} privileges on {on.object_name}", statements, {name: "Present"})


def absent(
    host: Host,
    name: str,
    *,
    on: Subject,
    privileges: list[str] | None = None,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Revoke privileges of the role `name`; by default, all.

    Example: {name: kim, object_name: orders, object_type: table, maintenance_db: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()) and (statements := Target(server, *on).revocations(name, privileges)):
        yield server.change(f"revoke privileges of {name} on {on.object_name}", statements, {name: "Absent"})
