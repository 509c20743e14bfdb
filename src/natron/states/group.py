"""Groups of accounts."""

from __future__ import annotations

from natron.drivers import accounts
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Plan, Report
from natron.util.data import Data

__all__ = ["absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    gid: int | None = None,
    system: bool = False,
    addusers: Data = None,
    delusers: Data = None,
    members: Data = None,
    non_unique: bool = False,
) -> Plan:
    """Keep a group as declared.

    system: Choose a gid from the range for system groups.
    members: All of its members. Otherwise `addusers` must be among them, and `delusers` must not.
    non_unique: Allow a gid that another group has.
    Example: {name: deploy, gid: 4000, addusers: [ada]}
    """
    if members is False:
        raise Error("members cannot be false", hint="for none, write []; to leave them as they are, null")
    database = accounts.database(host)
    adding, dropping, listed = (
        [*map(database.as_member, accounts.names(each))] for each in (addusers, delusers, members)
    )
    if members is not None and (adding or dropping):
        raise Error("members cannot be used together with addusers or delusers")
    if both := {*adding} & {*dropping}:
        raise Error(f"{min(both)} is in both addusers and delusers")
    old = database.group(name)
    have = old.members if old else []
    kept = [user for user in have if user not in dropping]
    wanted = accounts.names([*kept, *adding] if members is None else listed)
    renumber = gid is not None and (old is None or old.gid != gid)
    if gid is not None and renumber and not non_unique and (holder := database.group(gid)):
        hint = "choose another, or set `non_unique: true`"
        raise Error(f"the gid {gid} belongs to the group {holder.name}", hint=hint)
    for user in wanted:
        if user not in have and not database.can_be_member(user):
            yield Missing(f"user {user}", hint="require the state that creates it")

    def converge() -> Report:
        if old is None:
            database.add_group(name, gid, system=system, unique=not non_unique)
        elif gid is not None and renumber:
            database.change_gid(name, gid, unique=not non_unique)
        if {*wanted} != {*have}:
            database.set_members(name, wanted)
        return {"Final": "All changes applied successfully"} if old else database.existing_group(name)._asdict()

    if old is None:
        yield Change(f"create the group {name}", converge, {})
    elif todo := [what for what, differs in (("gid", renumber), ("members", {*wanted} != {*have})) if differs]:
        yield Change(f"change the {' and '.join(todo)} of the group {name}", converge, {})


def absent(host: Host, name: str) -> Plan:
    """Remove a group.

    Example: {name: deploy}
    """
    database = accounts.database(host)

    def remove() -> Report:
        database.remove_group(name)
        return {name: ""}

    if database.group(name):
        yield Change(f"remove the group {name}", remove, {})
