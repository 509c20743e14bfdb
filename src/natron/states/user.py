"""User accounts."""

from __future__ import annotations

import os
from functools import partial
from typing import NamedTuple

from natron.arguments import TextOrFalse
from natron.drivers import accounts
from natron.drivers.accounts import Creation, Database, Group, User, passwords
from natron.drivers.accounts.linux import AGEING, shadow_database
from natron.errors import Error
from natron.host import Host
from natron.host.owners import group_hint
from natron.plan import Change, Missing, Plan, Report
from natron.util.data import Data

__all__ = ["absent", "present"]

REDACTED = "XXX-REDACTED-XXX"


class Membership(NamedTuple):
    """The groups of an account.

    gid: Its primary group, by name or number.
    groups: Its other groups. Left out, they stay as they are.
    optional_groups: More groups, where they exist.
    remove_groups: Take it out of the groups that are not listed.
    """

    gid: str | None = None
    groups: Data = None
    optional_groups: Data = None
    remove_groups: bool = True


class Details(NamedTuple):
    fullname: str | None = None
    roomnumber: str | None = None
    workphone: str | None = None
    homephone: str | None = None
    other: str | None = None


class Password(NamedTuple):
    """An account's password.

    password: Its hash, or with `hash_password` the password itself.
    enforce_password: Replace a password that is set already.
    empty_password: Let it log in with none.
    password_lock: Whether the password is locked; by default that is left alone.
    """

    password: TextOrFalse | None = None
    hash_password: bool = False
    enforce_password: bool = True
    empty_password: bool = False
    password_lock: bool | None = None

    def replacing(self, old: str) -> str:
        """Return the hash that the account should have in place of `old`."""
        new = old
        if self.empty_password:
            new = ""
        elif self.password and (self.enforce_password or old in ("", "!", "!!", "*")):
            if not self.hash_password:
                new = self.password
            elif passwords.matches(self.password, old.lstrip("!")):
                new = old.lstrip("!")
            else:
                new = passwords.hash_password(self.password)
        if self.password_lock and not new.startswith("!"):
            return f"!{new}"
        # Unlocking an account that has no password would open it to all.
        return (new.lstrip("!") or new) if self.password_lock is False else new


class Ageing(NamedTuple):
    """The numbers of shadow(5), in days.

    date: The last change of the password, counted from 1970.
    expire: The end of the account, counted from 1970; -1 for never.
    """

    date: int | None = None
    mindays: int | None = None
    maxdays: int | None = None
    warndays: int | None = None
    inactdays: int | None = None
    expire: int | None = None


class Profile(NamedTuple):
    """What an account has only on Windows, where `password` is the password itself.

    win_homedrive: The drive letter of a home folder on the network.
    """

    win_description: str | None = None
    win_homedrive: str | None = None
    win_profile: str | None = None
    win_logonscript: str | None = None


def present(
    host: Host,
    name: str,
    *,
    uid: int | None = None,
    home: TextOrFalse | None = None,
    shell: TextOrFalse | None = None,
    allow_uid_change: bool = False,
    allow_gid_change: bool = False,
    persist_home: bool = False,
    membership: Membership,
    details: Details,
    creation: Creation,
    secret: Password,
    ageing: Ageing,
    profile: Profile,
) -> Plan:
    """Keep an account as declared. What is left out stays as it is.

    allow_uid_change: Consent to changing an existing account's uid; `allow_gid_change` likewise.
    persist_home: Move the home folder's contents when `home` changes.
    Example: {name: ada, shell: /bin/bash, groups: [adm]}
    """
    if secret.password == "None":  # what a template prints for a null
        host.warn(f"the password of {name} is the word None, so it is left as it is")
        secret = secret._replace(password=None)
    host.secrets.add(secret.password)
    if accounts.provider(host) in accounts.WINDOWS:
        unix = {"uid": uid, "gid": membership.gid, "shell": shell, **details._asdict(), **ageing._asdict()}
        for key in (key for key, value in unix.items() if value is not None and key not in ("fullname", "expire")):
            host.warn(f"an account has no {key} on Windows, so it is ignored")
        own = {key.removeprefix("win_"): value for key, value in profile._asdict().items()}
        yield from _plan_windows(
            host, name, {**own, "home": home, "fullname": details.fullname}, membership, secret, ageing
        )
        return
    database = accounts.database(host)
    old = database.user(name)
    gid = _primary_group(database, membership.gid)
    needed = [*accounts.names(membership.groups), *([gid] if isinstance(gid, str) else [])]
    for group in dict.fromkeys(needed):
        if not database.group(group):
            yield Missing(f"group {group}", hint=group_hint(group) or "require the state that creates it")
    given = {key: value for key, value in details._asdict().items() if value is not None}
    wanted = {"uid": uid, "gid": gid, "home": home or None, "shell": shell or None}
    fields: dict[str, Data] = {key: value for key, value in wanted.items() if value is not None}
    if given:
        fields["gecos"] = accounts.gecos({**(old.details() if old else {}), **given})
    if old is None:
        yield _creation(database, name, fields, membership, creation, secret, ageing)
        return
    fields = {key: value for key, value in fields.items() if value != getattr(old, key)}
    if given.items() <= old.details().items():
        fields.pop("gecos", None)
    for key, allowed in (("uid", allow_uid_change), ("gid", allow_gid_change)):
        if key in fields and not allowed and not isinstance(fields[key], str):
            hint = f"set `allow_{key}_change: true`; files outside its home keep the old number"
            raise Error(f"{name} has the {key} {getattr(old, key)}, not {fields[key]}", hint=hint)
    if (groups := _new_groups(database, old, gid, membership)) is not None:
        fields["groups"] = groups

    def update() -> Report:
        before = database.describe(old)
        database.change_user(name, fields, move_home=persist_home, unique=creation.unique)
        return {key: new for key, new in database.describe(database.existing_user(name)).items() if new != before[key]}

    if fields:
        yield Change(f"change the {', '.join(fields).replace('gecos', 'details')} of {name}", update, {})
    folder = home or old.home
    if creation.createhome and folder and not host.files.is_dir(folder):
        yield Change(f"create {folder}", lambda: _make_home(host, database.existing_user(name)), {})
    yield from _plan_shadow(host, name, secret, ageing)


def absent(host: Host, name: str, *, purge: bool = False, force: bool = False) -> Plan:
    """Remove an account.

    purge: Remove its home folder and mail too.
    force: Remove it even while it is logged in.
    Example: {name: ada, purge: true}
    """
    database = accounts.database(host)

    def remove() -> Report:
        groups = database.memberships(database.existing_user(name))
        database.remove_user(name, purge=purge, force=force)
        return {name: "removed", **{f"{group} group": "removed" for group in groups if not database.group(group)}}

    if database.user(name):
        yield Change(f"remove the user {name}", remove, {})


def _plan_windows(
    host: Host, name: str, declared: dict[str, Data], membership: Membership, secret: Password, ageing: Ageing
) -> Plan:
    from natron.drivers.accounts.windows import NEVER, Windows

    database = Windows(host)
    expires = ageing.expire and (NEVER if ageing.expire < 0 else ageing.expire * 86400)
    declared = {**declared, "account_disabled": secret.password_lock, "expires": expires}
    old = database.settings(name) or {}
    todo = {key: value for key, value in declared.items() if value is not None and value != old.get(key)}
    for group in accounts.names(membership.groups):
        if not database.group(group):
            yield Missing(f"group {group}", hint=group_hint(group) or "require the state that creates it")
    listed = _listed_groups(database, membership)
    if membership.groups is not None or listed:
        have = database.supplementary(name) if old else []
        wanted = [*listed, *(() if membership.remove_groups else have)]
        if {*map(str.lower, wanted)} != {*map(str.lower, have)}:
            todo["groups"] = sorted({group.lower(): group for group in wanted}.values())
    password = "" if secret.empty_password else secret.password or None
    if password is not None and (not old or (secret.enforce_password and not database.has_password(name, password))):
        todo["password"] = password
    report = {key: REDACTED if key == "password" else value for key, value in todo.items()}
    if not old:
        yield Change(
            f"create the user {name}", partial(database.add_user, name, todo, Creation()), {"name": name, **report}
        )
    elif todo:
        yield Change(f"change the {', '.join(todo)} of {name}", partial(database.change_user, name, todo), report)


def _primary_group(database: Database, gid: str | None) -> int | str | None:
    """Return its number, or its name if there is no such group yet."""
    if not gid or gid.isdecimal():
        return int(gid) if gid else None
    group = database.group(gid)
    return group.gid if group else gid


def _listed_groups(database: Database, membership: Membership) -> list[str]:
    optional = filter(database.group, accounts.names(membership.optional_groups))
    return list(dict.fromkeys([*accounts.names(membership.groups), *optional]))


def _new_groups(database: Database, user: User, gid: int | str | None, membership: Membership) -> list[str] | None:
    """Return the supplementary groups to set, if they must change."""
    listed = _listed_groups(database, membership)
    if membership.groups is None and not listed:
        return None
    primary = database.primary(gid if isinstance(gid, int) else user.gid)

    def judged_by(groups: list[Group]) -> list[str] | None:
        have = {group.name for group in groups if user.name in group.members}
        wanted = {*listed, *(() if membership.remove_groups else have)}
        return sorted(wanted - primary) if wanted - primary != have - primary else None

    known = database.host.recent(Database)  # to list every group is slow with a directory service
    if "groups" in known and judged_by(known["groups"]) is None:
        return None
    known["groups"] = database.groups()
    return judged_by(known["groups"])


def _creation(
    database: Database,
    name: str,
    fields: dict[str, Data],
    membership: Membership,
    creation: Creation,
    secret: Password,
    ageing: Ageing,
) -> Change:
    def create() -> Report:
        groups = _listed_groups(database, membership)
        primary = database.primary(fields["gid"]) if "gid" in fields else {name}
        database.add_user(name, {**fields, "groups": groups} if {*groups} - primary else fields, creation)
        report = database.describe(database.existing_user(name))
        try:
            for step in list(_plan_shadow(database.host, name, secret, ageing)):
                if isinstance(step, Change):
                    step.action()
        except Error as error:
            error.report = report
            raise
        password = (
            {"password": "" if secret.empty_password else REDACTED} if secret.password or secret.empty_password else {}
        )
        return {**report, **password, **{key: days for key, days in ageing._asdict().items() if days is not None}}

    return Change(f"create the user {name}", create, {})


def _make_home(host: Host, user: User) -> None:
    """As in Salt, this is no change to the account, so it triggers no watcher."""
    if not host.files.is_dir(user.home):  # it may just have been moved there
        host.files.make_folders(os.path.dirname(user.home.rstrip("/")))
        draft = f"{user.home.rstrip('/')}.natron-{os.urandom(4).hex()}"  # or a kill would leave a home of root's
        host.files.make_folder(draft, 0o755)
        host.files.chown(draft, user.uid, user.gid)
        host.files.rename(draft, user.home.rstrip("/"))


def _plan_shadow(host: Host, name: str, secret: Password, ageing: Ageing) -> Plan:
    days = {key: value for key, value in zip(AGEING, ageing) if value is not None}
    if not (days or secret.password or secret.empty_password or secret.password_lock is not None):
        return
    database = shadow_database(host)
    old = database.shadow().get(name)
    if old is None:
        raise Error(f"{name} is not in /etc/shadow, so its password cannot be managed here")
    hashed = secret.replacing(old["passwd"])
    # A new password also sets the date of its last change.
    todo = {
        key: value for key, value in days.items() if value != old[key] or (key == "lstchg" and hashed != old["passwd"])
    }

    def set_password() -> Report:
        database.set_password(name, hashed)
        return {"passwd": REDACTED}

    def set_ageing() -> Report:
        database.set_ageing(name, todo)
        return todo

    if hashed != old["passwd"]:
        yield Change(f"change the password of {name}", set_password, {})
    if todo:
        yield Change(f"change the password ageing of {name}", set_ageing, {})
