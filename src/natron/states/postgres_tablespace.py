"""PostgreSQL tablespaces."""

from __future__ import annotations

import os

from natron.drivers.postgres import Login, identifier, objects
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    directory: str,
    options: dict[str, Data] | None = None,
    owner: str | None = None,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Keep a tablespace.

    options: Settings such as seq_page_cost.
    Example: {name: fast, directory: /srv/fast}
    """
    server = via.to(host, maintenance_db)
    if not (yield from server.reached()):
        return
    if not (have := server.by_name(objects.TABLESPACES).get(name)):
        creation = objects.tablespace_creation(name, directory, options, owner)
        yield server.change(f"create the tablespace {name}", [creation], {name: "Present"})
        return
    if os.path.normpath(have["Location"]) != os.path.normpath(directory):
        raise Error(f"the tablespace {name} is in {have['Location']}, and cannot be moved")
    if owner and owner != have["Owner"]:
        statements = objects.alteration("TABLESPACE", name, {"OWNER TO": owner})
        yield server.change(f"give {owner} the tablespace {name}", statements, {name: {"owner": owner}})
    current = have["Opts"].strip("{}").split(",")
    if new := {key: value for key, value in (options or {}).items() if f"{key}={value}" not in current}:
        statement = f"ALTER TABLESPACE {identifier(name)} SET {objects.tablespace_options(new)}"
        yield server.change(f"set {', '.join(new)} of the tablespace {name}", [statement], {name: {"options": new}})


def absent(host: Host, name: str, *, maintenance_db: str | None = None, via: Login) -> Plan:
    """Drop a tablespace.

    Example: {name: fast}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()) and name in server.by_name(objects.TABLESPACES):
        yield server.change(f"drop the tablespace {name}", [objects.removal("TABLESPACE", name)], {name: "Absent"})
