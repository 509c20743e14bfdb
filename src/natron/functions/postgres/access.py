"""Roles and privileges."""

from __future__ import annotations

from natron.drivers.postgres import Connection, Row, Server, objects, roles
from natron.drivers.postgres.privileges import Target
from natron.drivers.postgres.roles import Abilities
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.plan import Change
from natron.util.data import Data


def user_list(host: Host, via: Connection, return_password: bool = False) -> dict[str, Row]:
    """Return each role's abilities and groups.

    return_password: Add the hash of its password.
    """
    return roles.listing(Server(host, via), passwords=return_password)


def role_get(host: Host, name: str, via: Connection, return_password: bool = False) -> Row | None:
    """Return a role's abilities and groups.

    Example: shop
    """
    return user_list(host, via, return_password).get(name)


@false_on_failure
def user_exists(host: Host, name: str, via: Connection) -> bool:
    """Return whether a role exists.

    Example: shop
    """
    return name in user_list(host, via)


@false_on_failure
def user_create(host: Host, username: str, via: Connection, *, abilities: Abilities, rolepassword: Data = None) -> bool:
    """Create a role that can log in.

    Example: shop createdb=True
    """
    return _set(host, via, username, abilities, rolepassword, login=True, exists=False)


@false_on_failure
def user_update(host: Host, username: str, via: Connection, *, abilities: Abilities, rolepassword: Data = None) -> bool:
    """Change a role.

    Example: shop createdb=False
    """
    return _set(host, via, username, abilities, rolepassword, login=True, exists=True)


@false_on_failure
def user_remove(host: Host, username: str, via: Connection) -> bool:
    """Drop a role.

    Example: shop
    """
    Server(host, via).run(objects.removal("ROLE", username))
    return True


@false_on_failure
def group_create(
    host: Host, groupname: str, via: Connection, *, abilities: Abilities, rolepassword: Data = None
) -> bool:
    """Create a role that cannot log in.

    Example: readers
    """
    return _set(host, via, groupname, abilities, rolepassword, login=False, exists=False)


@false_on_failure
def group_update(
    host: Host, groupname: str, via: Connection, *, abilities: Abilities, rolepassword: Data = None
) -> bool:
    """Change a group.

    Example: readers inherit=False
    """
    return user_update(host, groupname, via, abilities=abilities, rolepassword=rolepassword)


@false_on_failure
def group_remove(host: Host, groupname: str, via: Connection) -> bool:
    """Drop a group.

    Example: readers
    """
    return user_remove(host, groupname, via)


def privileges_list(
    host: Host, name: str, object_type: str, prepend: str = "public", *, via: Connection
) -> dict[str, Data]:
    """Return each role's privileges on an object, and whether it may pass each on.

    prepend: The object's schema.
    Example: orders table maintenance_db=shop
    """
    target = Target(Server(host, via), name, object_type, prepend)
    holders = next(iter(target.held.values()), {})
    return {role: any(held.values()) if target.kind == "group" else held for role, held in holders.items()}


@false_on_failure
def has_privileges(
    host: Host,
    name: str,
    object_name: str,
    object_type: str,
    privileges: list[str] | None = None,
    grant_option: bool = False,
    prepend: str = "public",
    *,
    via: Connection,
) -> bool:
    """Return whether a role was granted privileges on an object.

    Example: kim orders table SELECT,INSERT maintenance_db=shop
    """
    target = Target(Server(host, via), object_name, object_type, prepend)
    return target.exists and not target.grants(name, privileges, grant_option)


@false_on_failure
def privileges_grant(
    host: Host,
    name: str,
    object_name: str,
    object_type: str,
    privileges: list[str] | None = None,
    grant_option: bool = False,
    prepend: str = "public",
    *,
    via: Connection,
) -> bool:
    """Grant a role privileges on an object.

    Example: kim orders table SELECT maintenance_db=shop
    """
    server = Server(host, via)
    target = Target(server, object_name, object_type, prepend)
    if not target.exists:
        raise Error(f"the {object_type} {object_name} does not exist")
    server.run(*target.grants(name, privileges, grant_option))
    return True


@false_on_failure
def privileges_revoke(
    host: Host,
    name: str,
    object_name: str,
    object_type: str,
    privileges: list[str] | None = None,
    prepend: str = "public",
    *,
    via: Connection,
) -> bool:
    """Revoke a role's privileges on an object.

    Example: kim orders table SELECT maintenance_db=shop
    """
    server = Server(host, via)
    server.run(*Target(server, object_name, object_type, prepend).revocations(name, privileges))
    return True


def _set(
    host: Host, via: Connection, name: str, abilities: Abilities, password: Data, *, login: bool, exists: bool
) -> bool:
    if user_exists(host, name, via) != exists:
        raise Error(f"the role {name} {'does not exist' if exists else 'exists already'}")
    for step in roles.plan(Server(host, via), name, abilities, password, login=login, refresh=True):
        if isinstance(step, Change):
            step.action()
    return True
