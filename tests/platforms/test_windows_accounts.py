"""Accounts on Windows. Wine keeps none, so netapi32 is scripted from Microsoft's reference, pointers and all."""

import ctypes
import struct

import pytest

from natron.util import windows
from natron.util.windows import security

LEVELS = {0: "name", 1003: "password", 1006: "home", 1007: "comment", 1008: "flags", 1011: "full", 1017: "expires"}
OFFSETS = {"name": 0, "home": 24, "comment": 32, "full": 64, "flags": 40, "expires": 104, "rid": 152}  # USER_INFO_3


class Machine:
    def __init__(self):
        self.users, self.groups, self.buffers = {}, {"Users": set(), "Administrators": {"S-1-5-21-9-500"}}, []
        self.sids = {"CORP\\Ops": "S-1-5-21-9-500", "BUILTIN\\Users": "S-1-5-32-545"}
        self.sids["BUILTIN\\Administrators"] = "S-1-5-32-544"

    def sid_of(self, name):
        spellings = ((each.lower(), each.lower().partition("\\")[2], sid) for each, sid in self.sids.items())
        return next((sid for *names, sid in spellings if name.lower() in names), None)

    def name_of(self, sid, qualified):
        return next(name for name, other in self.sids.items() if other == sid)

    def address(self, value):
        make = ctypes.create_string_buffer if isinstance(value, bytes) else ctypes.create_unicode_buffer
        self.buffers.append(make(value))
        return ctypes.addressof(self.buffers[-1])

    def give(self, out, data):
        ctypes.cast(out, ctypes.POINTER(ctypes.c_void_p))[0] = self.address(bytes(data))
        return 0

    def give_list(self, items, out, most, count, *rest):
        count._obj.value = len(items)
        return self.give(out, b"".join(struct.pack("P", self.address(item)) for item in items))

    def register(self, name):
        self.sids[f"PC\\{name}"] = f"S-1-5-21-1-{1000 + len(self.buffers)}"
        return 0

    def __getattr__(self, function):
        return lambda server, *arguments: self.answer(function.removeprefix("Net"), *arguments)

    def answer(self, function, *given):
        users, groups = self.users, self.groups
        if function == "UserAdd":
            name, password = ctypes.cast(given[1], ctypes.POINTER(ctypes.c_wchar_p))[:2]
            if len(password) < 8:
                return 2245
            users[name] = {"name": name, "password": password, "flags": 0x201, "expires": 0xFFFFFFFF, "rid": 1001}
            return self.register(name)
        if function == "UserGetInfo":
            if given[0] not in users:
                return 2221
            info = bytearray(184)
            for field in OFFSETS.keys() & users[given[0]].keys():
                value = users[given[0]][field]
                packed = ("I", value) if isinstance(value, int) else ("P", self.address(value))
                struct.pack_into(packed[0], info, OFFSETS[field], packed[1])
            return self.give(given[2], info)
        if function == "UserSetInfo":
            users[given[0]][LEVELS[given[1]]] = given[2]._obj.value
        elif function == "UserEnum":
            return self.give_list(list(users), *given[2:])
        elif function == "UserGetLocalGroups":
            return self.give_list([name for name in groups if self.sid_of(given[0]) in groups[name]], *given[3:])
        elif function == "LocalGroupGetInfo":
            return 0 if given[0] in groups else 2220
        elif function == "LocalGroupGetMembers":
            return self.give_list([security.sid_bytes(sid) for sid in groups[given[0]]], *given[2:])
        elif function == "LocalGroupAdd":
            groups[given[1]._obj.value] = set()
            self.register(given[1]._obj.value)
        elif function.endswith("Members"):
            sid = security.sid_at(ctypes.cast(given[2]._obj, ctypes.c_void_p))
            (groups[given[0]].add if "Add" in function else groups[given[0]].remove)(sid)
        elif function.endswith("Del"):
            del (users if function == "UserDel" else groups)[given[0]]
        return 0

    def LogonUserW(self, name, domain, password, *rest):
        return self.users[name]["password"] == password


@pytest.fixture
def machine(box, monkeypatch):
    machine = Machine()
    box.options["providers"] = {"user": "win_useradd"}
    monkeypatch.setattr(windows, "library", lambda name: machine)
    monkeypatch.setattr(windows, "last_error", lambda: 1326)
    monkeypatch.setattr(security, "sid_of", machine.sid_of)
    monkeypatch.setattr(security, "name_of", machine.name_of)
    return machine


def test_users_and_groups(box, machine):
    box.check(r"""
        state user.present name=ada password=short => {result: false, comment: ~ policy, ...}
        converges user.present name=ada password=Tulip-4711 fullname='Byron, Ada' groups=[Users] win_description=poet
        converges user.present name=ada password=Orchid-4711 => {password: XXX-REDACTED-XXX}
        state user.present name=ada password=Other-4711 enforce_password=False => {changes: {}, ...}
        converges user.present name=ada password_lock=True expire=20000
        user.update ada password_never_expires=True
        user.info ada => {fullname: 'Byron, Ada', description: poet, account_disabled: true, groups: [Users], ...}
        user.setpassword ada Violet-4711
        converges group.present name=Deploy members=[ADA,corp\\ops]
        converges group.present name=Administrators addusers=[ada] delusers=[ops]
        group.info Administrators => {members: ['PC\ada'], ...}
        group.deluser Deploy ada
        user.chgroups ada Deploy append=True
        user.list_groups ada => [Administrators, Deploy, Users]
        converges user.present name=ada groups=[Users]
        converges group.absent name=Deploy
        user.add bob
        user.list_users => [ada, bob]
        converges user.absent name=bob
    """)
    ada = machine.users["ada"]
    assert (ada["password"], ada["flags"], ada["expires"]) == ("Violet-4711", 0x10203, 20000 * 86400)
    assert machine.groups["Administrators"] == set()
