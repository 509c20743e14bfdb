"""Users and groups. They are read through the system's name service, and changed by its own tools."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from natron.arguments.values import items
from natron.errors import Error
from natron.facts.system import kernel
from natron.host import Host
from natron.util.data import Data

WINDOWS = ("Windows", "win_useradd", "win_groupadd")
GECOS_FIELDS = ("fullname", "roomnumber", "workphone", "homephone", "other")


class User(NamedTuple):
    name: str
    passwd: str
    uid: int
    gid: int
    gecos: str
    home: str
    shell: str

    def details(self) -> dict[str, str]:
        return dict(zip(GECOS_FIELDS, [*self.gecos.split(",", 4), "", "", "", ""]))


class Group(NamedTuple):
    name: str
    passwd: str
    gid: int
    members: list[str]


class Creation(NamedTuple):
    """How a new account is made.

    unique: Refuse a uid that another account has.
    system: Choose a uid from the range for system accounts.
    createhome: Make the home folder if it is missing.
    nologinit: Leave the account out of lastlog and faillog.
    usergroup: Whether it gets a group of its own name; by default as the system is configured.
    """

    unique: bool = True
    system: bool = False
    createhome: bool = True
    nologinit: bool = False
    usergroup: bool | None = None


class Database(ABC):
    """`fields` are some of uid, gid, gecos, home, shell and groups (the supplementary ones)."""

    def __init__(self, host: Host) -> None:
        self.host = host

    def users(self) -> list[User]:
        import pwd

        return [User(*entry) for entry in pwd.getpwall()]

    def groups(self) -> list[Group]:
        import grp

        return [Group(*entry) for entry in grp.getgrall()]  # type: ignore[arg-type]

    def user(self, name: str) -> User | None:
        import pwd

        try:
            return User(*pwd.getpwnam(name))
        except KeyError:
            return None

    def group(self, key: str | int) -> Group | None:
        import grp

        try:
            return Group(*(grp.getgrgid(key) if isinstance(key, int) else grp.getgrnam(key)))  # type: ignore[arg-type]
        except (KeyError, OverflowError):
            return None

    def memberships(self, user: User) -> list[str]:
        """Return the names of a user's groups, the primary one included."""
        return sorted({group.name for group in self.groups() if user.name in group.members} | self.primary(user.gid))

    def supplementary(self, name: str) -> list[str]:
        return [group.name for group in self.groups() if name in group.members]

    def as_member(self, name: str) -> str:
        """Return a name as a group's members spell it."""
        return name

    def can_be_member(self, name: str) -> bool:
        return bool(self.user(name))

    def primary(self, gid: int) -> set[str]:
        group = self.group(gid)
        return {group.name} if group else set()

    def existing_user(self, name: str) -> User:
        if user := self.user(name):
            return user
        raise Error(f"the user {name} does not exist")

    def existing_group(self, name: str) -> Group:
        if group := self.group(name):
            return group
        raise Error(f"the group {name} does not exist")

    def describe(self, user: User) -> dict[str, Data]:
        """Return what Salt's `user.info` does."""
        plain = {key: value for key, value in user._asdict().items() if key != "gecos"}
        return {**plain, "groups": self.memberships(user), **user.details()}

    @abstractmethod
    def add_user(self, name: str, fields: Mapping[str, Data], creation: Creation) -> None: ...

    @abstractmethod
    def change_user(
        self, name: str, fields: Mapping[str, Data], *, move_home: bool = False, unique: bool = True
    ) -> None: ...

    @abstractmethod
    def rename_user(self, name: str, new_name: str) -> None: ...

    @abstractmethod
    def remove_user(self, name: str, *, purge: bool, force: bool) -> None: ...

    @abstractmethod
    def add_group(self, name: str, gid: int | None, *, system: bool, unique: bool) -> None: ...

    @abstractmethod
    def change_gid(self, name: str, gid: int, *, unique: bool) -> None: ...

    @abstractmethod
    def set_members(self, name: str, members: Sequence[str]) -> None: ...

    @abstractmethod
    def remove_group(self, name: str) -> None: ...


def provider(host: Host) -> str:
    return str(host.providers.get("user") or host.providers.get("group") or host.once(kernel)["kernel"])


def database(host: Host, root: str | None = None) -> Database:
    """Return the machine's accounts, or those of the system whose files are below `root`."""
    choice = provider(host)
    if choice in ("Linux", "useradd", "groupadd"):
        from natron.drivers.accounts.linux import Linux

        return Linux(host, root)
    if choice in ("Darwin", "mac_user", "mac_group") and not root:
        from natron.drivers.accounts.macos import MacOS

        return MacOS(host)
    if choice in WINDOWS and not root:
        from natron.drivers.accounts.windows import Windows

        return Windows(host)
    raise Error(f"accounts cannot be managed with {choice}", hint="the providers are useradd, mac_user and win_useradd")


def gecos(details: Mapping[str, str]) -> str:
    for field in GECOS_FIELDS[:-1]:
        if "," in details.get(field, ""):
            raise Error(f"{field} cannot hold a comma, which parts the fields of an account's comment")
    return ",".join(details.get(field, "") for field in GECOS_FIELDS).rstrip(",")


def names(value: Data) -> list[str]:
    """Read a list of accounts, which may be written with commas."""
    words = items(value) if isinstance(value, (list, tuple, set)) else str(value or "").split(",")
    found = list(dict.fromkeys(word.strip() for word in words if word.strip()))
    if value and not found:
        raise Error("a list of accounts holds only empty names", hint="for none, write []")
    return found
