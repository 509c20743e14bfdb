"""Accounts through useradd and its relatives."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from natron.drivers.accounts import Creation, Database, Group, User
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

FLAGS = {"uid": "-u", "gid": "-g", "gecos": "-c", "home": "-d", "shell": "-s", "groups": "-G"}
# The fields of shadow(5) after the password, each with its flag for chage.
AGEING = {"lstchg": "-d", "min": "-m", "max": "-M", "warn": "-W", "inact": "-I", "expire": "-E"}


class Linux(Database):
    def __init__(self, host: Host, root: str | None = None) -> None:
        super().__init__(host)
        self._root = root

    def users(self) -> list[User]:
        if not self._root:
            return super().users()
        return [User(row[0], row[1], int(row[2]), int(row[3]), *row[4:7]) for row in self._rows("passwd", 7)]

    def groups(self) -> list[Group]:
        if not self._root:
            return super().groups()
        rows = self._rows("group", 4)
        return [Group(row[0], row[1], int(row[2]), row[3].split(",") if row[3] else []) for row in rows]

    def user(self, name: str) -> User | None:
        return next((user for user in self.users() if user.name == name), None) if self._root else super().user(name)

    def group(self, key: str | int) -> Group | None:
        if not self._root:
            return super().group(key)
        return next((group for group in self.groups() if key in (group.name, group.gid)), None)

    def add_user(self, name: str, fields: Mapping[str, Data], creation: Creation) -> None:
        if "gid" not in fields and creation.usergroup is not False and self.group(name):
            fields = {**fields, "gid": name}  # useradd would refuse to make the group again
        chosen = {
            "-m": creation.createhome,
            "-M": not creation.createhome,
            "-o": not creation.unique and "uid" in fields,
            "-r": creation.system,
            "-l": creation.nologinit,
            "-U": creation.usergroup and "gid" not in fields,
            "-N": creation.usergroup is False,
        }
        self._run("useradd", [*_options(fields), *(flag for flag, wanted in chosen.items() if wanted)], name)

    def change_user(
        self, name: str, fields: Mapping[str, Data], *, move_home: bool = False, unique: bool = True
    ) -> None:
        old, files = self.user(name), self.host.files
        moving = ["-m"] if move_home and "home" in fields else []
        if moving:
            files.make_folders(os.path.dirname(f"{self._root or ''}{fields['home']}".rstrip("/")))
        try:
            sharing = ["-o"] if "uid" in fields and not unique else []
            self._run("usermod", [*_options(fields), *moving, *sharing], name)
        except BaseException:
            if old:
                self._take_back(old)
            raise

    def _take_back(self, old: User) -> None:
        """usermod edits the account before its files, so after a failure the next run would see nothing left to do."""
        now = self.user(old.name) or old
        keys = ["uid", "gid", *(["home"] if self.host.files.exists(f"{self._root or ''}{old.home}") else [])]
        if back := {key: getattr(old, key) for key in keys if getattr(old, key) != getattr(now, key)}:
            argv = ["usermod", *self._in_root(), *_options(back), *["-o"] * ("uid" in back), "--", old.name]
            self.host.run(argv, check=False)

    def rename_user(self, name: str, new_name: str) -> None:
        self._run("usermod", ["-l", new_name], name)

    def remove_user(self, name: str, *, purge: bool, force: bool) -> None:
        if purge and (user := self.user(name)):
            self._check_home_is_its_own(user, force=force)
        self._run("userdel", [*(["-r"] if purge else []), *(["-f"] if force else [])], name)

    def _check_home_is_its_own(self, user: User, *, force: bool) -> None:
        """With -f, userdel would delete any folder. Without, it would fail, but only after removing the account."""

        def home(account: User) -> str:
            return os.path.join(self.host.files.resolve(f"{self._root or ''}{account.home}"), "")

        if not user.home or not (info := self.host.files.stat(home(user))):
            return
        others = [each for each in self.users() if each.name != user.name and home(each).startswith(home(user))]
        hint = "leave out `purge`, and remove what should go with file.absent"
        if others:
            raise Error(f"{user.home} is not {user.name}'s alone: it holds the home of {others[0].name}", hint=hint)
        if info.st_uid != user.uid and not (force and os.path.basename(user.home.rstrip("/")) == user.name):
            raise Error(f"{user.home} does not belong to {user.name}", hint=hint)

    def add_group(self, name: str, gid: int | None, *, system: bool, unique: bool) -> None:
        number = [] if gid is None else ["-g", str(gid), *([] if unique else ["-o"])]
        self._run("groupadd", [*number, *(["-r"] if system else [])], name)

    def change_gid(self, name: str, gid: int, *, unique: bool) -> None:
        self._run("groupmod", ["-g", str(gid), *([] if unique else ["-o"])], name)

    def set_members(self, name: str, members: Sequence[str]) -> None:
        self._run("gpasswd", ["--members", ",".join(members)], name)

    def remove_group(self, name: str) -> None:
        self._run("groupdel", [], name)

    def shadow(self) -> dict[str, dict[str, Data]]:
        """Return the entries of /etc/shadow by name. An empty number is -1."""
        return {
            row[0]: {"name": row[0], "passwd": row[1], **{key: int(days or -1) for key, days in zip(AGEING, row[2:])}}
            for row in self._rows("shadow", 9)
        }

    def set_password(self, name: str, hashed: str) -> None:
        if {":", "\n"} & {*name, *hashed}:
            raise Error("a password hash cannot hold a colon or a line break")
        if hashed:  # on standard input, where no other user can see it
            self.host.run(["chpasswd", *self._in_root(), "-e"], stdin=f"{name}:{hashed}\n")
        else:
            self._run("usermod", ["-p", ""], name)

    def set_ageing(self, name: str, days: Mapping[str, int]) -> None:
        self._run("chage", [word for key, value in days.items() for word in (AGEING[key], str(value))], name)

    def _run(self, program: str, options: Sequence[str], name: str) -> None:
        self.host.run([program, *self._in_root(), *options, "--", name])

    def _in_root(self) -> list[str]:
        return ["--root", self._root] if self._root else []

    def _rows(self, file: str, width: int) -> list[list[str]]:
        lines = (self.host.files.text(f"{self._root or ''}/etc/{file}") or "").splitlines()
        return [row for line in lines if len(row := line.split(":")) == width and line[0] not in "+-#"]


def _options(fields: Mapping[str, Data]) -> list[str]:
    values = {key: ",".join(value) if key == "groups" else str(value) for key, value in fields.items()}
    return [word for key, value in values.items() for word in (FLAGS[key], value)]


def shadow_database(host: Host, root: str | None = None) -> Linux:
    from natron.drivers.accounts import database

    found = database(host, root)
    if not isinstance(found, Linux):
        raise Error("passwords and their ageing can be managed only on Linux")
    return found
