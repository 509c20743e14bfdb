"""Single entries in the access list of a file, a folder or a registry key on Windows."""

from __future__ import annotations

from natron.drivers.windows import permissions
from natron.drivers.windows.permissions import Edit, Target
from natron.host import Host
from natron.plan import Missing, Plan
from natron.util.windows import security

__all__ = ["absent", "disinherit", "inherit", "present"]


def present(
    host: Host, name: str, *, objectType: str, user: str, permission: str, acetype: str, propagation: str | None = None
) -> Plan:
    """Keep an entry.

    objectType: File, Directory or Registry.
    permission: FULLCONTROL, MODIFY, READ&EXECUTE, READ or WRITE.
    acetype: ALLOW or DENY.
    propagation: Such as FOLDER, FOLDER&FILES or KEY; by default the object and all below it.
    Example: {name: 'C:\\site', objectType: Directory, user: Users, permission: READ, acetype: ALLOW}
    """
    target, account = Target.of(name, objectType), security.sid_of(user)
    entry = target.entry(permissions.kind_of(acetype), account or "", permission, propagation)
    yield from _plan(host, target, permissions.adding(entry)) if account else [permissions.missing(user)]


def absent(
    host: Host,
    name: str,
    *,
    objectType: str,
    user: str,
    permission: str | None = None,
    acetype: str | None = None,
    propagation: str | None = None,
) -> Plan:
    """Remove an account's entries that fit the other arguments. Inherited ones stay.

    Example: {name: 'C:\\site', objectType: Directory, user: Guests}
    """
    target = Target.of(name, objectType)
    if target.exists(host) and (account := security.sid_of(user)):
        yield from target.plan(permissions.dropping(target, account, permission, acetype, propagation))


def inherit(host: Host, name: str, *, objectType: str, clear_existing_acl: bool = False) -> Plan:
    """Have the parent's entries apply too.

    clear_existing_acl: Remove the object's own as inheritance is turned on.
    Example: {name: 'C:\\site', objectType: Directory}
    """
    yield from _plan(host, Target.of(name, objectType), permissions.inheriting(clear=clear_existing_acl))


def disinherit(host: Host, name: str, *, objectType: str, copy_inherited_acl: bool = True) -> Plan:
    """Keep the parent's entries from applying.

    copy_inherited_acl: Make those that apply now the object's own.
    Example: {name: 'C:\\site', objectType: Directory}
    """
    yield from _plan(host, Target.of(name, objectType), permissions.disinheriting(copy=copy_inherited_acl))


def _plan(host: Host, target: Target, edit: Edit) -> Plan:
    if target.exists(host):
        yield from target.plan(edit)
    else:
        yield Missing(target.path, hint="require the state that makes it", is_path=target.kind != "registry")
