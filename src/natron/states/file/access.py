"""Owners and modes in a plan, and the folders that a path needs above it."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Generator
from functools import partial
from typing import NamedTuple

from natron.arguments import TextOrFalse
from natron.errors import Error
from natron.host import Host, owners
from natron.host.files import Permit
from natron.host.owners import Mode, octal
from natron.plan import Change, Missing, Plan, Report, Step
from natron.states.file.steps import change, missing_user
from natron.util.data import Data

UNKNOWN = -2  # the number of an account that an earlier state may yet make


class ModeOrKeep:
    """A mode, or `keep` for the source's."""

    KEEP = -1

    @classmethod
    def parse(cls, value: Data) -> int:
        return cls.KEEP if isinstance(value, str) and value.lower() == "keep" else Mode.parse(value)


class Access(NamedTuple):
    """The owner and mode that a file should have. None and -1 leave a part as it is."""

    user: str | None = None
    group: str | None = None
    uid: int = -1
    gid: int = -1
    mode: int | None = None
    permit: Permit | None = None

    def with_mode(self, mode: int | None) -> Access:
        return Access(self.user, self.group, self.uid, self.gid, None if sys.platform == "win32" else mode)

    def differences(self, info: os.stat_result) -> Report:
        found: Report = {}
        if self.uid != -1 and self.uid != info.st_uid:
            found["user"] = _as_written(self.user)
        if self.gid != -1 and self.gid != info.st_gid:
            found["group"] = _as_written(self.group)
        if self.mode is not None and self.mode != stat.S_IMODE(info.st_mode) and not stat.S_ISLNK(info.st_mode):
            found["mode"] = octal(self.mode)
        return found

    def of_new_file(self) -> Report:
        """Report the owner of a file that we make, unless it is ours anyway."""
        found: Report = {}
        if self.uid != -1 and self.uid != os.geteuid():
            found["user"] = _as_written(self.user)
        if self.gid != -1 and self.gid != os.getegid():
            found["group"] = _as_written(self.group)
        return found

    def apply(self, host: Host, path: str, info: os.stat_result) -> None:
        """Correct a file that `info` describes."""
        if self.uid not in (-1, info.st_uid) or self.gid not in (-1, info.st_gid):
            host.files.chown(path, self.uid, self.gid)
        if self.mode is not None and not stat.S_ISLNK(info.st_mode):  # last, since chown clears setuid
            host.files.chmod(path, self.mode)


class Owner(NamedTuple):
    """The arguments that name an owner."""

    user: TextOrFalse | None = None
    group: TextOrFalse | None = None
    owner: TextOrFalse | None = None  # another word for `user`

    def resolve(self, host: Host, mode: int | None = None) -> Generator[Step, None, Access]:
        """Look the accounts up, with `access = yield from owner.resolve(host)`."""
        user, group = self.user or self.owner, self.group
        if sys.platform == "win32":
            if user or group or mode is not None:
                host.warn("user, group and mode are not applied to files on Windows")
            return Access()
        uid = owners.user_id(host, user) if user else -1
        gid = owners.group_id(host, group) if group else -1
        if user and uid is None:
            yield missing_user(user)
        if gid is None:
            yield Missing(f"group {group}", hint=owners.group_hint(group) or "require the state that makes the group")
        return Access(user, group, UNKNOWN if uid is None else uid, UNKNOWN if gid is None else gid, mode)

    def completed(self, host: Host) -> Owner:
        """Default to our own user, and to the user's own group."""
        if sys.platform == "win32":
            return self
        user = self.user or self.owner or host.fact(_own_user)
        return Owner(user, self.group or owners.primary_group(host, user))


def plan_access(host: Host, path: str, info: os.stat_result, access: Access) -> Plan:
    if found := access.differences(info):
        yield correction(host, path, info, access, found)


def correction(
    host: Host, path: str, info: os.stat_result, access: Access, report: Report, predicted: Report | None = None
) -> Change:
    what = ", ".join(f"{key} {value}" for key, value in access.differences(info).items())
    return change(f"give {path} {what}", partial(access.apply, host, path, info), report, path, predicted=predicted)


def plan_parent(host: Host, path: str, access: Access, *, create: bool) -> Plan:
    """Plan the folders above a path that is about to be made."""
    parent = os.path.dirname(path)
    if host.files.is_dir(parent):
        return
    absent = host.files.absent_folders(parent)
    if not host.files.is_dir(top := os.path.dirname(absent[0]) if absent else parent):
        raise Error(f"{top} is not a folder")
    if create:
        yield from (new_folder(host, folder, access, {}) for folder in absent)
    else:
        yield Missing(f"folder {parent}", hint="add `makedirs: True`, or require the state that makes it", is_path=True)


def new_folder(host: Host, path: str, access: Access, report: Report, predicted: Report | None = None) -> Change:
    from natron.drivers.files.operations import make_folder

    make = partial(make_folder, host, path, access.mode, access.uid, access.gid)
    return change(f"create the folder {path}", make, report, path, predicted=predicted)


def for_parents(access: Access, dir_mode: int | None = None) -> Access:
    """Return the access for folders that are made to hold a file."""
    derived = None if access.mode is None else Mode(access.mode).for_folders()
    return access.with_mode(derived if dir_mode is None else dir_mode)


def _own_user(host: Host) -> str:
    return owners.current_user()


def _as_written(account: str | None) -> str | int | None:
    return int(account) if account and account.isdecimal() else account
