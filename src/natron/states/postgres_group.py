"""PostgreSQL roles that hold other roles."""

from __future__ import annotations

from natron.drivers.postgres import Login, roles
from natron.drivers.postgres.roles import Abilities
from natron.host import Host
from natron.plan import Plan
from natron.states.postgres_user import absent
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    abilities: Abilities,
    password: Data = None,
    refresh_password: bool = False,
    maintenance_db: str | None = None,
    via: Login,
) -> Plan:
    """Keep a role that by default cannot log in.

    Example: {name: readers}
    """
    server = via.to(host, maintenance_db)
    if (yield from server.reached()):
        yield from roles.plan(server, name, abilities, password, login=False, refresh=refresh_password)
