"""User accounts. `root` names the folder of another system, such as an image."""

from __future__ import annotations

import sys
from typing import NamedTuple

from natron.drivers.accounts import GECOS_FIELDS, WINDOWS, Creation, database, gecos, names, provider
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.util.data import Data

__all__ = """
    add chfullname chgid chgroups chhome chhomephone chother chroomnumber chshell chuid chworkphone delete getent info
    list_groups list_users primary_group rename setpassword update
""".split()


class WindowsFields(NamedTuple):
    """What an account has only on Windows.

    password: The password itself.
    """

    password: str | None = None
    description: str | None = None
    homedrive: str | None = None
    profile: str | None = None
    logonscript: str | None = None
    account_disabled: bool | None = None
    password_never_expires: bool | None = None
    disallow_change_password: bool | None = None


def info(host: Host, name: str, root: str | None = None) -> dict[str, Data]:
    """Return an account's fields and groups, or nothing if it does not exist.

    Example: ada
    """
    found = database(host, root)
    user = found.user(name)
    return found.describe(user) if user else {}


def getent(host: Host, refresh: bool = False, root: str | None = None) -> list[dict[str, Data]]:
    """Return `user.info` for every account. It is always fresh.

    Example: root=/srv/image
    """
    found = database(host, root)
    return [found.describe(user) for user in found.users()]


def list_users(host: Host, root: str | None = None) -> list[str]:
    """Return the names of all accounts.

    Example: root=/srv/image
    """
    return sorted(user.name for user in database(host, root).users())


def list_groups(host: Host, name: str) -> list[str]:
    """Return an account's groups, the primary one included.

    Example: ada
    """
    return list(info(host, name).get("groups", []))


def primary_group(host: Host, name: str) -> str:
    """Return the name of an account's primary group.

    Example: ada
    """
    found = database(host)
    gid = found.existing_user(name).gid
    return min(found.primary(gid), default=str(gid))


@false_on_failure
def add(
    host: Host,
    name: str,
    uid: int | None = None,
    gid: str | None = None,
    groups: Data = None,
    home: str | None = None,
    shell: str | None = None,
    unique: bool = True,
    system: bool = False,
    fullname: str = "",
    roomnumber: str = "",
    workphone: str = "",
    homephone: str = "",
    other: str = "",
    createhome: bool = True,
    *,
    nologinit: bool = False,
    root: str | None = None,
    usergroup: bool | None = None,
    windows: WindowsFields,
) -> bool:
    """Create an account. On Windows it takes [other arguments](../../windows.md#states), the password second.

    Example: ada shell=/bin/bash groups=adm,staff
    """
    comment = gecos(dict(zip(GECOS_FIELDS, (fullname, roomnumber, workphone, homephone, other))))
    primary = int(gid) if gid and gid.isdecimal() else gid
    given = {"uid": uid, "gid": primary, "groups": names(groups), "home": home, "shell": shell, "gecos": comment}
    fields = {key: value for key, value in given.items() if value or value == 0}
    if any(each is not None for each in windows):
        fields.update(_on_windows(host, windows))
    database(host, root).add_user(name, fields, Creation(unique, system, createhome, nologinit, usergroup))
    return True


@false_on_failure
def _add_on_windows(
    host: Host,
    name: str,
    password: str | None = None,
    fullname: str | None = None,
    description: str | None = None,
    groups: Data = None,
    home: str | None = None,
    homedrive: str | None = None,
    profile: str | None = None,
    logonscript: str | None = None,
    *,
    account_disabled: bool | None = None,
    password_never_expires: bool | None = None,
    disallow_change_password: bool | None = None,
) -> bool:
    """Create an account.

    Example: ada 'Tulip-4711' 'Ada Byron' groups=Users
    """
    flags = account_disabled, password_never_expires, disallow_change_password
    fields = _on_windows(host, WindowsFields(password, description, homedrive, profile, logonscript, *flags))
    given = {"fullname": fullname, "groups": names(groups), "home": home}
    fields.update((key, value) for key, value in given.items() if value)
    database(host).add_user(name, fields, Creation())
    return True


if sys.platform == "win32":  # Salt's function has another order there
    add = _add_on_windows


@false_on_failure
def delete(host: Host, name: str, remove: bool = False, force: bool = False, root: str | None = None) -> bool:
    """Remove an account, and with `remove` its home folder.

    Example: ada remove=True
    """
    database(host, root).remove_user(name, purge=remove, force=force)
    return True


@false_on_failure
def rename(host: Host, name: str, new_name: str, root: str | None = None) -> bool:
    """Rename an account.

    Example: ada lovelace
    """
    database(host, root).rename_user(name, new_name)
    return True


@false_on_failure
def chuid(host: Host, name: str, uid: int, root: str | None = None) -> bool:
    """Change an account's uid.

    Example: ada 4001
    """
    return _change(host, name, root, uid=uid)


@false_on_failure
def chgid(host: Host, name: str, gid: int, root: str | None = None) -> bool:
    """Change an account's primary group.

    Example: ada 4001
    """
    return _change(host, name, root, gid=gid)


def chshell(host: Host, name: str, shell: str, root: str | None = None) -> bool:
    """Change an account's shell.

    Example: ada /bin/zsh
    """
    return _change(host, name, root, shell=shell)


def chhome(host: Host, name: str, home: str, persist: bool = False, root: str | None = None) -> bool:
    """Change an account's home folder, and with `persist` move its contents.

    Example: ada /srv/ada True
    """
    database(host, root).change_user(name, {"home": home}, move_home=persist)
    return True


@false_on_failure
def chgroups(host: Host, name: str, groups: Data, append: bool = False, root: str | None = None) -> bool:
    """Set an account's supplementary groups, or with `append` add to them.

    Example: ada adm,staff True
    """
    kept = database(host, root).supplementary(name) if append else []
    return _change(host, name, root, groups=names([*kept, *names(groups)]))


def chfullname(host: Host, name: str, fullname: str, root: str | None = None) -> bool:
    """Change the full name in an account's comment.

    Example: ada 'Ada Byron'
    """
    return _change_detail(host, name, root, fullname=fullname)


def chroomnumber(host: Host, name: str, roomnumber: str, root: str | None = None) -> bool:
    """Change the room number in an account's comment.

    Example: ada 12
    """
    return _change_detail(host, name, root, roomnumber=roomnumber)


def chworkphone(host: Host, name: str, workphone: str, root: str | None = None) -> bool:
    """Change the work telephone in an account's comment.

    Example: ada 5550100
    """
    return _change_detail(host, name, root, workphone=workphone)


def chhomephone(host: Host, name: str, homephone: str, root: str | None = None) -> bool:
    """Change the home telephone in an account's comment.

    Example: ada 5550101
    """
    return _change_detail(host, name, root, homephone=homephone)


def chother(host: Host, name: str, other: str, root: str | None = None) -> bool:
    """Change the last field in an account's comment.

    Example: ada on-call
    """
    return _change_detail(host, name, root, other=other)


def update(
    host: Host, name: str, *, fullname: str | None = None, home: str | None = None, windows: WindowsFields
) -> bool:
    """Change an account on Windows.

    Example: ada password_never_expires=True
    """
    given = {key: value for key, value in (("fullname", fullname), ("home", home)) if value is not None}
    return _change(host, name, None, **given, **_on_windows(host, windows))


def setpassword(host: Host, name: str, password: str) -> bool:
    """Set an account's password on Windows.

    Example: ada 'Tulip-4711'
    """
    return update(host, name, windows=WindowsFields(password))


def _on_windows(host: Host, fields: WindowsFields) -> dict[str, Data]:
    host.secrets.add(fields.password)
    given = {key: value for key, value in fields._asdict().items() if value is not None}
    if provider(host) not in WINDOWS:
        raise Error(f"{min(given, default='this function')} is only for Windows")
    return given


def _change(host: Host, name: str, root: str | None, **fields: Data) -> bool:
    database(host, root).change_user(name, fields)
    return True


def _change_detail(host: Host, name: str, root: str | None, **detail: str) -> bool:
    return _change(host, name, root, gecos=gecos({**database(host, root).existing_user(name).details(), **detail}))
