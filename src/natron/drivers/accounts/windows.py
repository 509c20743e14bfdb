"""Windows' local accounts, through netapi32: `net` prints in the system's language, and shows passwords to others."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_uint32, c_void_p, c_wchar_p

from natron.drivers.accounts import Creation, Database, Group, User
from natron.errors import Error
from natron.util import windows
from natron.util.data import Data
from natron.util.windows import failure, security

# From lmaccess.h. Each of these levels sets one field.
_TEXTS = {"name": 0, "password": 1003, "home": 1006, "description": 1007, "logonscript": 1009, "fullname": 1011}
_TEXTS |= {"profile": 1052, "homedrive": 1053}
_NUMBERS = {"flags": 1008, "expires": 1017}
FLAGS = {"account_disabled": 0x2, "disallow_change_password": 0x40, "password_never_expires": 0x10000}
NEVER = 0xFFFFFFFF
_ORDINARY, _NORMAL_ACCOUNT, _ALL = 1, 0x201, c_uint32(0xFFFFFFFF)
_NO_USER, _NO_GROUP = (2221,), (2220, 1376)
_WRONG_PASSWORD, _RIGHT_BUT_BARRED = 1326, (1327, 1328, 1329, 1330, 1331, 1385, 1793, 1907)
_TYPES: dict[str, Data] = {"*": c_wchar_p, "&": c_void_p}  # the others are numbers
_USER_INFO_3 = """
    name* password* age privilege home* description* flags logonscript* operator fullname* remark* parameters*
    stations* logon logoff expires storage units hours& failures logons server* country code_page rid group_rid
    profile* homedrive* expired
"""


class UserInfo(ctypes.Structure):
    """USER_INFO_3, whose first eight fields are USER_INFO_1."""

    _fields_ = [(each.rstrip("*&"), _TYPES.get(each[-1], c_uint32)) for each in _USER_INFO_3.split()]


class Windows(Database):
    """`fields` may also be those of `settings`, and a password."""

    def users(self) -> list[User]:
        names = _listed("NetUserEnum", 0, 2, resumes=True)
        return [user for user in map(self.user, names) if user]

    def groups(self) -> list[Group]:
        return [group for group in map(self.group, _listed("NetLocalGroupEnum", 0, resumes=True)) if group]

    def user(self, name: str) -> User | None:
        found = self.settings(name)
        return User(found["name"], "", found["rid"], 0, found["fullname"], found["home"], "") if found else None

    def group(self, key: str | int) -> Group | None:
        if isinstance(key, int) or not _call(
            "NetLocalGroupGetInfo", key, 0, byref(info := c_void_p()), absent=_NO_GROUP
        ):
            return None
        windows.library("netapi32").NetApiBufferFree(info)
        members = [security.name_of(sid, qualified=True) for sid in _members(key)]
        return Group(key, "", int(_sid(key).rpartition("-")[2]), members)

    def settings(self, name: str) -> dict[str, Data] | None:
        if not _call("NetUserGetInfo", name, 3, byref(info := ctypes.POINTER(UserInfo)()), absent=_NO_USER):
            return None
        found: dict[str, Data] = {field: getattr(info.contents, field) or "" for field in _TEXTS if field != "password"}
        found |= {field: getattr(info.contents, field) for field in (*_NUMBERS, "rid")}
        windows.library("netapi32").NetApiBufferFree(info)
        return found | {flag: bool(found["flags"] & bit) for flag, bit in FLAGS.items()}

    def describe(self, user: User) -> dict[str, Data]:
        found = {key: value for key, value in (self.settings(user.name) or {}).items() if key not in (*_NUMBERS, "rid")}
        return {**found, "uid": _sid(user.name), "groups": self.memberships(user)}

    def memberships(self, user: User) -> list[str]:
        return self.supplementary(user.name)

    def supplementary(self, name: str) -> list[str]:
        return sorted(_listed("NetUserGetLocalGroups", name, 0, 0))

    def as_member(self, name: str) -> str:
        return security.name_of(sid, qualified=True) if (sid := security.sid_of(name)) else name

    def can_be_member(self, name: str) -> bool:
        return bool(security.sid_of(name))

    def has_password(self, name: str, password: str) -> bool:
        """Windows tells only by a logon, so a wrong one counts towards a lockout."""
        over_network = 3
        if windows.library("advapi32").LogonUserW(name, ".", password, over_network, 0, byref(token := c_void_p())):
            windows.library("kernel32").CloseHandle(token)
            return True
        if (code := windows.last_error()) not in (_WRONG_PASSWORD, *_RIGHT_BUT_BARRED):
            raise failure(f"cannot check the password of {name}", code)
        return code != _WRONG_PASSWORD

    def add_user(self, name: str, fields: Mapping[str, Data], creation: Creation) -> None:
        """Without a password it gets one that nobody knows."""
        _check(fields)
        password = fields.get("password", f"aA1!{os.urandom(20).hex()}")
        info = UserInfo(name=name, password=password, privilege=_ORDINARY, flags=_NORMAL_ACCOUNT)
        _call("NetUserAdd", 1, byref(info), None, about=name)
        self.change_user(name, {key: value for key, value in fields.items() if key != "password"})

    def change_user(
        self, name: str, fields: Mapping[str, Data], *, move_home: bool = False, unique: bool = True
    ) -> None:
        _check(fields)
        if move_home:
            raise Error("a home folder cannot be moved on Windows")
        todo = {"fullname" if key == "gecos" else key: value for key, value in fields.items()}
        if flags := {bit: todo[flag] for flag, bit in FLAGS.items() if flag in todo}:
            others = (self.settings(name) or {}).get("flags", 0) & ~sum(flags)
            todo["flags"] = others | sum(bit for bit, wanted in flags.items() if wanted)
        for key, value in todo.items():
            if key in _TEXTS or key in _NUMBERS:
                field = c_wchar_p(value) if key in _TEXTS else c_uint32(value)
                _call("NetUserSetInfo", name, {**_TEXTS, **_NUMBERS}[key], byref(field), None)
        if "groups" in fields:
            now, wanted = (
                {each.lower(): each for each in side} for side in (self.supplementary(name), fields["groups"])
            )
            for group in sorted(now.keys() ^ wanted.keys(), key=now.__contains__):
                _edit({**now, **wanted}[group], _sid(name), add=group in wanted)

    def rename_user(self, name: str, new_name: str) -> None:
        self.change_user(name, {"name": new_name})

    def remove_user(self, name: str, *, purge: bool, force: bool) -> None:
        no_profile = 2
        has_failed = purge and not windows.library("userenv").DeleteProfileW(_sid(name), None, None)
        if has_failed and (code := windows.last_error()) != no_profile:
            raise failure(f"cannot remove the profile of {name}", code)
        _call("NetUserDel", name)

    def add_group(self, name: str, gid: int | None, *, system: bool, unique: bool) -> None:
        _check({} if gid is None else {"gid": gid})
        _call("NetLocalGroupAdd", 0, byref(c_wchar_p(name)), None, about=name)

    def change_gid(self, name: str, gid: int, *, unique: bool) -> None:
        _check({"gid": gid})

    def set_members(self, name: str, members: Sequence[str]) -> None:
        now, wanted = {*_members(name)}, {*map(_sid, members)}
        for sid in sorted(now ^ wanted, key=now.__contains__):  # first the new ones, or a failure could leave none
            _edit(name, sid, add=sid in wanted)

    def remove_group(self, name: str) -> None:
        _call("NetLocalGroupDel", name)


def _check(fields: Mapping[str, Data]) -> None:
    if unknown := fields.keys() & {"uid", "gid", "shell"}:
        raise Error(f"the {min(unknown)} cannot be chosen on Windows")


def _sid(name: str) -> str:
    if not (sid := security.sid_of(name)):
        raise Error(f"the account {name} does not exist")
    return sid


def _members(group: str) -> list[str]:
    return _listed("NetLocalGroupGetMembers", group, 0, resumes=True, read=security.sid_at)


def _edit(group: str, sid: str, *, add: bool) -> None:
    member = ctypes.c_char_p(security.sid_bytes(sid))
    _call("NetLocalGroupAddMembers" if add else "NetLocalGroupDelMembers", group, 0, byref(member), 1)


def _listed(
    function: str, *arguments: Data, resumes: bool = False, read: Callable[[c_void_p], str] = ctypes.wstring_at
) -> list[str]:
    """At level 0, each entry is one pointer."""
    entries, count = ctypes.POINTER(c_void_p)(), c_uint32()
    _call(function, *arguments, byref(entries), _ALL, byref(count), byref(c_uint32()), *[None] * resumes)
    found = [read(c_void_p(entries[index])) for index in range(count.value)]
    windows.library("netapi32").NetApiBufferFree(entries)
    return found


def _call(function: str, *arguments: Data, absent: Sequence[int] = (), about: str = "") -> bool:
    """Return whether the account exists."""
    code = getattr(windows.library("netapi32"), function)(None, *arguments)
    if code and code not in absent:
        breaks_policy = 2245
        if code == breaks_policy:
            raise Error(f"the password of {about or arguments[0]} does not meet the machine's policy")
        raise failure(f"{function} of {about or arguments[0]}", code)
    return not code
