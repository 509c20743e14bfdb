"""Access lists on Windows. The arguments are those of the states."""

from __future__ import annotations

from natron.drivers.windows import permissions
from natron.drivers.windows.permissions import Target
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data
from natron.util.windows import security

__all__ = ["add_ace", "check_ace", "check_inheritance", "disable_inheritance", "enable_inheritance", "get", "rm_ace"]


def get(host: Host, path: str, objectType: str, user: str | None = None) -> dict[str, Data]:
    """Return the entries, or those of one account.

    Example: 'C:\\site' Directory
    """
    target, account = _target(host, path, objectType), user and _account(user)
    entries = [each for each in target.read().entries if each.account == (account or each.account)]
    return {
        "Path": path,
        "ACLs": [target.describe(each) + " (inherited)" * bool(each.flags & security.INHERITED) for each in entries],
    }


def add_ace(
    host: Host, path: str, objectType: str, user: str, permission: str, acetype: str, propagation: str | None = None
) -> dict[str, Data]:
    """Add an entry.

    Example: 'C:\\site' Directory Users READ ALLOW
    """
    target = _target(host, path, objectType)
    entry = target.entry(permissions.kind_of(acetype), _account(user), permission, propagation)
    return {"result": True, "changes": target.apply(permissions.adding(entry))}


def rm_ace(
    host: Host,
    path: str,
    objectType: str,
    user: str,
    permission: str | None = None,
    acetype: str | None = None,
    propagation: str | None = None,
) -> dict[str, Data]:
    """Remove an account's entries that fit the other arguments.

    Example: 'C:\\site' Directory Guests
    """
    target = _target(host, path, objectType)
    edit = permissions.dropping(target, _account(user), permission, acetype, propagation)
    return {"result": True, "changes": target.apply(edit)}


def check_ace(
    host: Host,
    path: str,
    objectType: str,
    user: str,
    permission: str | None = None,
    acetype: str | None = None,
    propagation: str | None = None,
) -> dict[str, bool]:
    """Return, as `Exists`, whether an account has an entry of the object's own that fits the other arguments.

    Example: 'C:\\site' Directory Users READ
    """
    found = (target := _target(host, path, objectType)).read()
    without = permissions.dropping(target, _account(user), permission, acetype, propagation)(found)
    return {"result": True, "Exists": without.entries != found.own_entries()}


def check_inheritance(host: Host, path: str, objectType: str) -> dict[str, bool]:
    """Return, as `Inheritance`, whether the parent's entries apply.

    Example: 'C:\\site' Directory
    """
    return {"result": True, "Inheritance": _target(host, path, objectType).read().inherits}


def enable_inheritance(host: Host, path: str, objectType: str, clear: bool = False) -> dict[str, bool]:
    """Have the parent's entries apply, and with `clear` only those.

    Example: 'C:\\site' Directory
    """
    _target(host, path, objectType).apply(permissions.inheriting(clear=clear))
    return {"result": True}


def disable_inheritance(host: Host, path: str, objectType: str, copy: bool = True) -> dict[str, bool]:
    """Keep the parent's entries from applying, and with `copy` make them the object's own.

    Example: 'C:\\site' Directory
    """
    _target(host, path, objectType).apply(permissions.disinheriting(copy=copy))
    return {"result": True}


def _target(host: Host, path: str, kind: str) -> Target:
    if not (target := Target.of(path, kind)).exists(host):
        raise Error(f"{path} does not exist")
    return target


def _account(user: str) -> str:
    if not (account := security.sid_of(user)):
        raise Error(f"the account {user} does not exist")
    return account
