"""PostgreSQL roles that log in."""

from __future__ import annotations

from natron.drivers.postgres import Login, roles
from natron.drivers.postgres.roles import Abilities
from natron.host import Host
from natron.plan import Plan
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    abilities: Abilities,
    password: Data = None,
    default_password: Data = None,
    refresh_password: bool = False,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Keep a role.

    password: In clear or as a hash; False for none.
    default_password: The password of a new role, which may change afterwards.
    refresh_password: Set the password every time, for a server whose hashes cannot be read.
    Example: {name: shop, password: tulip, groups: [readers]}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.reached()):
        yield from roles.plan(
            server, name, abilities, password, login=True, first=default_password, refresh=refresh_password
        )


def absent(host: Host, name: str, *, maintenance_db: str | None = None, via: Login) -> Plan:
    """Drop a role.

    Example: {name: shop}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.may_hold_anything()):
        yield from roles.plan_removal(server, name)
