"""Groups of accounts. `root` names the folder of another system, such as an image."""

from __future__ import annotations

from natron.drivers.accounts import database, names
from natron.errors import false_on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = ["add", "adduser", "chgid", "delete", "deluser", "getent", "info", "members"]


def info(host: Host, name: str, root: str | None = None) -> dict[str, Data]:
    """Return a group's gid and members, or nothing if it does not exist.

    Example: adm
    """
    group = database(host, root).group(name)
    return group._asdict() if group else {}


def getent(host: Host, refresh: bool = False, root: str | None = None) -> list[dict[str, Data]]:
    """Return `group.info` for every group. It is always fresh.

    Example: root=/srv/image
    """
    return [group._asdict() for group in database(host, root).groups()]


@false_on_failure
def add(
    host: Host,
    name: str,
    gid: int | None = None,
    system: bool = False,
    root: str | None = None,
    non_unique: bool = False,
) -> bool:
    """Create a group.

    Example: deploy 4000
    """
    database(host, root).add_group(name, gid, system=system, unique=not non_unique)
    return True


@false_on_failure
def delete(host: Host, name: str, root: str | None = None) -> bool:
    """Remove a group.

    Example: deploy
    """
    database(host, root).remove_group(name)
    return True


@false_on_failure
def chgid(host: Host, name: str, gid: int, root: str | None = None, non_unique: bool = False) -> bool:
    """Change a group's gid.

    Example: deploy 4001
    """
    database(host, root).change_gid(name, gid, unique=not non_unique)
    return True


@false_on_failure
def members(host: Host, name: str, members_list: Data, root: str | None = None) -> bool:
    """Replace a group's members.

    Example: deploy ada,bob
    """
    database(host, root).set_members(name, names(members_list))
    return True


@false_on_failure
def adduser(host: Host, name: str, username: str, root: str | None = None) -> bool:
    """Add a member to a group.

    Example: deploy ada
    """
    return members(host, name, [*database(host, root).existing_group(name).members, username], root)


@false_on_failure
def deluser(host: Host, name: str, username: str, root: str | None = None) -> bool:
    """Take a member out of a group.

    Example: deploy ada
    """
    found = database(host, root)
    have = found.existing_group(name).members
    return members(host, name, [member for member in have if member != found.as_member(username)], root)
