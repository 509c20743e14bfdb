"""Change who owns a file, a folder or a registry key, and who may use it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from natron.drivers.files.windows_access import WindowsAccess
from natron.errors import Error, did_you_mean
from natron.host import Host
from natron.host.registry import Key
from natron.plan import Change, Diff, Missing, Plan, Report
from natron.util.data import Data, as_list
from natron.util.windows import security
from natron.util.windows.security import ALLOW, DENY, FULL_CONTROL, INHERITED, Entry, Security

Edit = Callable[[Security], Security]
# From winnt.h.
_READ_CONTROL, _SYNCHRONIZE = 0x20000, 0x100000
_FILE_RIGHTS = {
    "full_control": FULL_CONTROL,
    "modify": 0x1301BF,
    "read_execute": 0x1200A9,
    "read": 0x120089,
    "write": 0x100116,
    "list_folder": 0x1,
    "read_data": 0x1,
    "create_files": 0x2,
    "write_data": 0x2,
    "create_folders": 0x4,
    "append_data": 0x4,
    "read_ea": 0x8,
    "write_ea": 0x10,
    "traverse_folder": 0x20,
    "execute_file": 0x20,
    "delete_subfolders_files": 0x40,
    "read_attributes": 0x80,
    "write_attributes": 0x100,
    "delete": 0x10000,
    "read_permissions": 0x20000,
    "change_permissions": 0x40000,
    "take_ownership": 0x80000,
    "synchronize": _SYNCHRONIZE,
}
_KEY_RIGHTS = {
    "full_control": 0xF003F,
    "read": 0x20019,
    "write": 0x20006,
    "query_value": 0x1,
    "set_value": 0x2,
    "create_subkey": 0x4,
    "enum_subkeys": 0x8,
    "notify": 0x10,
    "create_link": 0x20,
    "delete": 0x10000,
    "read_control": 0x20000,
    "write_dac": 0x40000,
    "write_owner": 0x80000,
}
_REACHES = {  # the first of each is the default
    "file": {"this_file_only": 0},
    "directory": {
        "this_folder_subfolders_files": 0x3,
        "this_folder_only": 0,
        "this_folder_subfolders": 0x2,
        "this_folder_files": 0x1,
        "subfolders_files": 0xB,
        "subfolders_only": 0xA,
        "files_only": 0x9,
    },
    "registry": {"this_key_subkeys": 0x2, "this_key_only": 0, "subkeys_only": 0xA},
}
_HIVES = {"HKLM": "MACHINE", "HKCU": "CURRENT_USER", "HKU": "USERS", "HKCR": "CLASSES_ROOT"}
_REGISTRY_KEY_32 = 12


class Target(NamedTuple):
    path: str
    kind: str  # file, directory or registry
    in_32bit_view: bool = False

    @classmethod
    def of(cls, path: str, kind: str) -> Target:
        return cls(path, _chosen(kind, {each: each for each in _REACHES}))

    def exists(self, host: Host) -> bool:
        hive, _, below = self.path.partition("\\")
        return Key(hive.rstrip(":"), below).exists() if self.kind == "registry" else host.files.exists(self.path)

    def read(self) -> Security:
        """A file that only a plan has made has no entries of its own."""
        if self.kind != "registry" and not os.path.lexists(self.path):
            return Security("", [], True)
        return security.read(*self._object())

    def apply(self, edit: Edit) -> Report:
        new = edit(old := self.read())
        path, kind = self._object()
        if new.owner != old.owner:
            security.set_owner(path, new.owner, kind)
        if ({*new.own_entries()}, new.inherits) != ({*old.own_entries()}, old.inherits):
            security.set_entries(path, new.own_entries(), inherits=new.inherits, kind=kind)
        return self.differences(old, new)

    def plan(self, edit: Edit, old: Security | None = None) -> Plan:
        """`old` stands for what is yet to be made. What `WindowsAccess.permit` has done ahead is still reported."""
        if report := self.differences(before := old or self.read(), edit(before)):
            yield Change(f"change the permissions of {self.path}", lambda: self.apply(edit) or report, report)

    def entry(self, kind: int, account: str, rights: Data, reach: str | None) -> Entry:
        mask = 0
        for right in as_list(rights):
            bits = _chosen(str(right), self._rights())
            # Reading a key asks for READ_CONTROL too, so that to deny writing would deny reading.
            mask |= bits & ~_READ_CONTROL if kind == DENY and bits == _KEY_RIGHTS["write"] else bits
        if self.kind != "registry" and mask != FULL_CONTROL:  # every opening of a file asks for SYNCHRONIZE
            mask = mask & ~_SYNCHRONIZE if kind == DENY else mask | _SYNCHRONIZE
        reaches = _REACHES[self.kind]
        flags = _chosen(reach, reaches) if reach and self.kind != "file" else next(iter(reaches.values()))
        return Entry(kind, flags, mask, account)

    def describe(self, entry: Entry) -> str:
        names, left = [], entry.rights
        for name, bits in self._rights().items():
            if bits & left and not bits & ~entry.rights & ~_SYNCHRONIZE:
                names.append(name)
                left &= ~bits
        flags = entry.flags & ~INHERITED
        reach = next((name for name, each in _REACHES[self.kind].items() if each == flags), hex(flags))
        rights = "+".join([*names, *[hex(left)] * bool(left)])
        return f"{'deny' if entry.kind == DENY else 'allow'} {security.name_of(entry.account)} {rights} on {reach}"

    def differences(self, old: Security, new: Security) -> Report:
        before, after = old.own_entries(), new.own_entries()
        report = {
            "owner": new.owner != old.owner and Diff(security.name_of(old.owner), security.name_of(new.owner)),
            "inheritance": new.inherits != old.inherits and Diff(old.inherits, new.inherits),
            "added": [self.describe(entry) for entry in after if entry not in before],
            "removed": [self.describe(entry) for entry in before if entry not in after],
        }
        return {key: value for key, value in report.items() if value}

    def _rights(self) -> Mapping[str, int]:
        return _KEY_RIGHTS if self.kind == "registry" else _FILE_RIGHTS

    def _object(self) -> tuple[str, int]:
        if self.kind != "registry":
            return self.path, security.FILE
        hive, _, below = self.path.partition("\\")
        hive = hive.rstrip(":").upper()
        hive = _HIVES.get(hive) or hive.removeprefix("HKEY_").removeprefix("LOCAL_")
        return f"{hive}\\{below}", _REGISTRY_KEY_32 if self.in_32bit_view else security.REGISTRY_KEY


def plan_declared(target: Target, access: WindowsAccess, *, is_new: bool) -> Plan:
    """Each account that is named gets exactly the entry that is declared for it."""
    owner, allow, deny, inherits, reset = access
    declared: list[Entry] = []
    for kind, given in ((ALLOW, allow or {}), (DENY, deny or {})):
        if not isinstance(given, Mapping):
            raise Error("expected permissions by account", hint="write `{Users: {perms: read}}`")
        for name, settings in given.items():
            if (
                not isinstance(settings, Mapping)
                or not settings.get("perms")
                or settings.keys() - {"perms", "applies_to"}
            ):
                raise Error(f"the permissions of {name} must have `perms`, and may have `applies_to`")
            if not (account := security.sid_of(str(name))):
                yield missing(name)
            declared.append(target.entry(kind, account or "", settings["perms"], settings.get("applies_to")))
    if not (owner_sid := owner and security.sid_of(owner)) and owner:
        yield missing(owner)

    def edit(old: Security) -> Security:
        named = {(entry.kind, entry.account) for entry in declared}
        kept = [entry for entry in old.own_entries() if not reset and (entry.kind, entry.account) not in named]
        new = Security(owner_sid or old.owner, kept + declared, old.inherits if inherits is None else inherits)
        if not new.inherits and not any(entry.kind == ALLOW for entry in new.entries):
            raise Error(f"nobody could use {target.path}", hint="without inheritance, win_perms must admit someone")
        return new._replace(entries=[entry for entry in new.entries if entry.account])

    yield from target.plan(edit, Security("", [], True) if is_new else None)


def missing(account: str) -> Missing:
    return Missing(f"account {account}", hint="require the state that creates it")


def adding(entry: Entry) -> Edit:
    return lambda old: old if has(old.own_entries(), entry) else old._replace(entries=[*old.entries, entry])


def dropping(target: Target, account: str, rights: str | None, acetype: str | None, reach: str | None) -> Edit:
    """What is not given fits every entry."""

    def fits(entry: Entry) -> bool:
        asked = target.entry(kind_of(acetype) if acetype else entry.kind, account, rights or [], reach)
        flags, mask = asked.flags if reach else entry.flags, asked.rights if rights else entry.rights
        return has([entry], entry._replace(kind=asked.kind, flags=flags, rights=mask, account=account), exactly=True)

    return lambda old: old._replace(entries=[entry for entry in old.own_entries() if not fits(entry)])


def inheriting(*, clear: bool) -> Edit:
    return lambda old: old if old.inherits else Security(old.owner, [] if clear else old.entries, True)


def disinheriting(*, copy: bool) -> Edit:
    def edit(old: Security) -> Security:
        copies = [entry._replace(flags=entry.flags & ~INHERITED) for entry in old.entries if copy]
        return Security(old.owner, list(dict.fromkeys([*old.own_entries(), *copies])), False)

    return edit


def has(entries: Sequence[Entry], wanted: Entry, *, exactly: bool = False) -> bool:
    """Windows may have merged the entry into one with more rights."""
    alike = (each.rights for each in entries if each._replace(rights=wanted.rights) == wanted)
    return any(not (rights ^ wanted.rights if exactly else wanted.rights & ~rights) & ~_SYNCHRONIZE for rights in alike)


def kind_of(acetype: str) -> int:
    return int(_chosen(acetype, {"allow": ALLOW, "deny": DENY}))


def _chosen(word: str, choices: Mapping[str, Data]) -> Data:
    """`FOLDER&FILES` of win_dacl is `this_folder_files` of the file states."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalpha, text.lower())).removeprefix("this").removesuffix("only")

    for name, value in choices.items():
        if plain(name) == plain(word):
            return value
    raise Error(f"{word} is not known", hint=did_you_mean(word, choices) or f"use one of {', '.join(choices)}")
