"""Accounts in macOS's directory service. It is also read there, since the name service lags behind it."""

from __future__ import annotations

import plistlib
from collections.abc import Iterable, Mapping, Sequence

from natron.drivers.accounts import Creation, Database, Group, User
from natron.errors import Error
from natron.host.owners import group_hint
from natron.util.data import Data

ATTRIBUTES = {
    "uid": "UniqueID",
    "gid": "PrimaryGroupID",
    "gecos": "RealName",
    "home": "NFSHomeDirectory",
    "shell": "UserShell",
}
STAFF = 20
SYSTEM_IDS, ORDINARY_IDS = range(200, 500), range(501, 1 << 31)


class MacOS(Database):
    def users(self) -> list[User]:
        found = []
        for record in self._records("/Users", *ATTRIBUTES.values()):
            name, uid, gid, *rest = (record.get(key, [""])[0] for key in ("RecordName", *ATTRIBUTES.values()))
            found.append(User(name, "*", int(uid or -1), int(gid or -1), *rest))
        return found

    def groups(self) -> list[Group]:
        found = []
        for record in self._records("/Groups", "PrimaryGroupID", "GroupMembership"):
            name, gid = record["RecordName"][0], record.get("PrimaryGroupID", ["-1"])[0]
            found.append(Group(name, "*", int(gid), record.get("GroupMembership", [])))
        return found

    def user(self, name: str) -> User | None:
        return next((user for user in self.users() if user.name == name), None)

    def group(self, key: str | int) -> Group | None:
        return next((group for group in self.groups() if key in (group.name, group.gid)), None)

    def add_user(self, name: str, fields: Mapping[str, Data], creation: Creation) -> None:
        taken = {user.uid for user in self.users()}
        if creation.unique and fields.get("uid") in taken:
            raise Error(f"the uid {fields['uid']} is taken")
        if creation.usergroup and "gid" not in fields:
            if not self.group(name):
                self.add_group(name, None, system=creation.system, unique=True)
            fields = {**fields, "gid": name}
        usual = {"uid": _free(taken, creation.system), "gid": STAFF, "home": f"/Users/{name}", "shell": "/bin/zsh"}
        self._dscl("-create", _record("Users", name))
        self.change_user(name, {**usual, **fields})
        if creation.createhome:
            self.host.run(["createhomedir", "-c", "-u", name])

    def change_user(
        self, name: str, fields: Mapping[str, Data], *, move_home: bool = False, unique: bool = True
    ) -> None:
        if move_home and "home" in fields:
            raise Error("a home folder cannot be moved on macOS")
        for key, value in fields.items():
            if key == "gid" and not isinstance(value, int):
                value = self._named(value).gid
            if key in ATTRIBUTES:
                self._dscl("-create", _record("Users", name), ATTRIBUTES[key], str(value))
        if "groups" in fields:
            now = {group.name for group in self.groups() if name in group.members}
            for group in sorted(now ^ {*fields["groups"]}):
                self._edit(group, "-d" if group in now else "-a", name)

    def rename_user(self, name: str, new_name: str) -> None:
        self._dscl("-change", _record("Users", name), "RecordName", name, new_name)

    def remove_user(self, name: str, *, purge: bool, force: bool) -> None:
        home = self.existing_user(name).home
        self.change_user(name, {"groups": []})
        self._dscl("-delete", _record("Users", name))
        # System accounts share homes such as /var/empty.
        if purge and home == f"/Users/{name}" and self.host.files.exists(home):
            self.host.files.remove(home)

    def add_group(self, name: str, gid: int | None, *, system: bool, unique: bool) -> None:
        number = _free({group.gid for group in self.groups()}, system) if gid is None else gid
        _record("Groups", name)
        self.host.run(["dseditgroup", "-o", "create", "-i", str(number), name])

    def change_gid(self, name: str, gid: int, *, unique: bool) -> None:
        self._dscl("-create", _record("Groups", name), "PrimaryGroupID", str(gid))

    def set_members(self, name: str, members: Sequence[str]) -> None:
        now = {*self._named(name).members}
        for member in sorted(now ^ {*members}):
            self._edit(name, "-d" if member in now else "-a", member)

    def remove_group(self, name: str) -> None:
        self._dscl("-delete", _record("Groups", name))

    def _named(self, name: str) -> Group:
        if group := self.group(name):
            return group
        raise Error(f"the group {name} does not exist", hint=group_hint(name))

    def _edit(self, group: str, flag: str, member: str) -> None:
        self.host.run(["dseditgroup", "-o", "edit", flag, member, "-t", "user", group])

    def _records(self, folder: str, *keys: str) -> list[dict[str, list[str]]]:
        listed = plistlib.loads(self.host.run(["dscl", "-plist", ".", "-readall", folder, *keys]).stdout.encode())
        return [{key.rpartition(":")[2]: values for key, values in record.items()} for record in listed]

    def _dscl(self, *words: str) -> None:
        self.host.run(["dscl", ".", *words])


def _record(kind: str, name: str) -> str:
    if not name or "/" in name or name.startswith("-"):
        raise Error(f"{name!r} is not the name of an account")
    return f"/{kind}/{name}"


def _free(taken: Iterable[int], system: bool) -> int:
    return next(number for number in (SYSTEM_IDS if system else ORDINARY_IDS) if number not in taken)
