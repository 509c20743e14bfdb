"""Owners and access lists of files and registry keys. An account is its SID, as text."""

from __future__ import annotations

import ctypes
import re
import struct
from collections.abc import Sequence
from ctypes import byref, c_uint32, c_void_p
from functools import cache
from typing import NamedTuple

from natron.util.windows import failure, last_error, library

SYSTEM, ADMINISTRATORS, EVERYONE = "S-1-5-18", "S-1-5-32-544", "S-1-1-0"
# From winnt.h and accctrl.h.
FILE, REGISTRY_KEY = 1, 4
ALLOW, DENY = 0, 1
TO_FILES, TO_FOLDERS, ONE_LEVEL, NOT_ITSELF, INHERITED = 0x1, 0x2, 0x4, 0x8, 0x10
FULL_CONTROL = 0x1F01FF
_OWNER, _DACL, _PROTECT, _UNPROTECT, _IS_PROTECTED = 0x1, 0x4, 0x80000000, 0x20000000, 0x1000
_OF_A_DOMAIN = "S-1-5-21-"  # or of a computer
_NONE_MAPPED, _TOKEN_USER, _TOKEN_QUERY, _TOKEN_ADJUST, _PRIVILEGE_ON = 1332, 1, 0x8, 0x20, 0x2


class Entry(NamedTuple):
    kind: int
    flags: int
    rights: int
    account: str
    rest: bytes = b""  # of a kind that has more, such as a condition


class Security(NamedTuple):
    owner: str
    entries: list[Entry]
    inherits: bool

    def own_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.flags & INHERITED]


def read(path: str, kind: int = FILE) -> Security:
    advapi, owner, acl, whole = library("advapi32"), c_void_p(), c_void_p(), c_void_p()
    parts = byref(owner), None, byref(acl), None, byref(whole)
    if code := advapi.GetNamedSecurityInfoW(path, kind, _OWNER | _DACL, *parts):
        raise failure(f"cannot read the permissions of {path}", code)
    try:
        control = ctypes.c_uint16()
        advapi.GetSecurityDescriptorControl(whole, byref(control), byref(c_uint32()))
        entries = [Entry(ALLOW, 0, FULL_CONTROL, EVERYONE)]  # which is what having no list means
        if acl:
            entries = unpack(ctypes.string_at(acl, int.from_bytes(ctypes.string_at(acl, 4)[2:], "little")))
        return Security(sid_at(owner) if owner else "", entries, not control.value & _IS_PROTECTED)
    finally:
        library("kernel32").LocalFree(whole)


def set_entries(path: str, entries: Sequence[Entry], *, inherits: bool, kind: int = FILE) -> None:
    """Windows adds the inherited entries, and hands the new ones down."""
    what = c_uint32(_DACL | (_UNPROTECT if inherits else _PROTECT))
    if code := library("advapi32").SetNamedSecurityInfoW(path, kind, what, None, None, pack(entries), None):
        raise failure(f"cannot set the permissions of {path}", code)


def set_owner(path: str, owner: str, kind: int = FILE) -> None:
    for privilege in ("SeTakeOwnershipPrivilege", "SeRestorePrivilege"):  # to take it, and to give it to another
        _enable(privilege)
    if code := library("advapi32").SetNamedSecurityInfoW(path, kind, _OWNER, sid_bytes(owner), None, None, None):
        raise failure(f"cannot set the owner of {path}", code)


def unpack(acl: bytes) -> list[Entry]:
    entries, start = [], 8
    for _ in range(struct.unpack_from("<H", acl, 4)[0]):
        kind, flags, size, rights = struct.unpack_from("<BBHI", acl, start)
        account = sid_text(body := acl[start + 8 : start + size])
        entries.append(Entry(kind, flags, rights, account, body[len(sid_bytes(account)) :] if kind > DENY else b""))
        start += size
    return entries


def pack(entries: Sequence[Entry]) -> bytes:
    """Denials come first, as Windows goes by the first entry that fits."""
    packed = b""
    for entry in sorted(entries, key=lambda entry: entry.kind != DENY):
        body = sid_bytes(entry.account) + entry.rest
        packed += struct.pack("<BBHI", entry.kind, entry.flags, 8 + len(body), entry.rights) + body
    return struct.pack("<BxHHxx", 2, 8 + len(packed), len(entries)) + packed


def sid_text(sid: bytes) -> str:
    return "-".join(
        map(str, ["S", sid[0], int.from_bytes(sid[2:8], "big"), *struct.unpack_from(f"<{sid[1]}I", sid, 8)])
    )


def sid_bytes(sid: str) -> bytes:
    revision, authority, *parts = map(int, sid.split("-")[1:])
    return bytes([revision, len(parts)]) + authority.to_bytes(6, "big") + struct.pack(f"<{len(parts)}I", *parts)


def sid_at(address: c_void_p) -> str:
    return sid_text(ctypes.string_at(address, 8 + 4 * ctypes.string_at(address, 2)[1]))


def sid_of(account: str) -> str | None:
    """Look up `NAME`, `.\\NAME`, `DOMAIN\\NAME` or `NAME@DOMAIN`. A SID stands for itself."""
    if re.fullmatch(r"(?i)S-1(-\d+)+", account):
        return account.upper()
    sid, domain = ctypes.create_string_buffer(68), ctypes.create_unicode_buffer(256)
    rest = sid, byref(c_uint32(68)), domain, byref(c_uint32(256)), byref(c_uint32())
    if library("advapi32").LookupAccountNameW(None, account.removeprefix(".\\"), *rest):
        # The search goes on into the domain, where `.\NAME` must not end.
        is_elsewhere = (found := sid_text(sid.raw)).startswith(_OF_A_DOMAIN) and domain.value.upper() != _computer()
        return None if account.startswith(".\\") and is_elsewhere else found
    if last_error() != _NONE_MAPPED:
        raise failure(f"cannot look up the account {account}")
    return None


def name_of(sid: str, *, qualified: bool = False) -> str:
    """An account that is gone has only its SID."""
    name, domain = ctypes.create_unicode_buffer(257), ctypes.create_unicode_buffer(256)
    rest = name, byref(c_uint32(257)), domain, byref(c_uint32(256)), byref(c_uint32())
    if not sid or not library("advapi32").LookupAccountSidW(None, sid_bytes(sid), *rest):
        return sid
    return f"{domain.value}\\{name.value}" if qualified and domain.value else str(name.value)


@cache
def own_sid() -> str:
    user = (c_void_p * 32)()
    token = _token(_TOKEN_QUERY)
    if not library("advapi32").GetTokenInformation(token, _TOKEN_USER, user, ctypes.sizeof(user), byref(c_uint32())):
        raise failure("cannot tell which account this is")
    return sid_at(c_void_p(user[0]))


@cache
def is_administrator() -> bool:
    member = c_uint32()
    library("advapi32").CheckTokenMembership(None, sid_bytes(ADMINISTRATORS), byref(member))
    return bool(member.value)


def _computer() -> str:
    name = ctypes.create_unicode_buffer(256)
    library("kernel32").GetComputerNameW(name, byref(c_uint32(256)))
    return str(name.value).upper()


def _enable(privilege: str) -> None:
    """If we lack it, the call that needs it says so."""
    number = ctypes.create_string_buffer(8)
    library("advapi32").LookupPrivilegeValueW(None, privilege, number)
    wanted = struct.pack("<I8sI", 1, number.raw, _PRIVILEGE_ON)
    library("advapi32").AdjustTokenPrivileges(_token(_TOKEN_ADJUST), False, wanted, 0, None, None)


@cache
def _token(access: int) -> c_void_p:
    token = c_void_p()
    if not library("advapi32").OpenProcessToken(
        c_void_p(library("kernel32").GetCurrentProcess()), access, byref(token)
    ):
        raise failure("cannot tell which account this is")
    return token
