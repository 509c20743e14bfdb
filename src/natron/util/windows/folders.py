"""Keep natron's own files from other users of Windows, where anyone may make a folder in ProgramData."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cache

from natron.errors import Error
from natron.util.windows import security
from natron.util.windows.security import ADMINISTRATORS, ALLOW, FULL_CONTROL, SYSTEM, Entry

KEY = r"SOFTWARE\natron"  # the installer writes the value Home
_TRUSTED_INSTALLER = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
_CHANGING = 0x500D0006  # to write, append, delete, and change the permissions or the owner


def home() -> str:
    """Administrators share the service's folder, and so its lock, its keys and its history."""
    if sys.platform == "win32" and security.is_administrator():
        import winreg

        with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, KEY) as key:
            return str(winreg.QueryValueEx(key, "Home")[0])
    return os.path.join(os.environ.get("LOCALAPPDATA") or os.path.expanduser("~"), "natron")


@cache
def close(folder: str) -> None:
    found = security.read(folder)
    if found.owner not in _trusted():
        raise Error(f"{folder} belongs to another user", hint="remove it, or set NATRON_HOME to your own folder")
    if any(entry.kind == ALLOW and entry.account not in _trusted() for entry in found.entries):
        admitted = [SYSTEM, ADMINISTRATORS, *([] if security.is_administrator() else [security.own_sid()])]
        below = security.TO_FILES | security.TO_FOLDERS
        security.set_entries(folder, [Entry(ALLOW, below, FULL_CONTROL, each) for each in admitted], inherits=False)


def refuse_shared(path: str) -> None:
    if not security.is_administrator() or not os.path.exists(path):
        return
    found = security.read(path)
    granted = (entry for entry in found.entries if entry.kind == ALLOW and not entry.flags & security.NOT_ITSELF)
    writers = {found.owner, *(entry.account for entry in granted if entry.rights & _CHANGING)}
    if others := writers - _trusted():
        hint = "give the file to Administrators, and let only them and SYSTEM write it"
        raise Error(
            f"an administrator does not read {path}, since {security.name_of(min(others))} can write it", hint=hint
        )


def _trusted() -> set[str]:
    owner_rights, creator = "S-1-3-4", "S-1-3-0"  # which stand for the owner
    return {SYSTEM, ADMINISTRATORS, _TRUSTED_INSTALLER, owner_rights, creator, security.own_sid()}
