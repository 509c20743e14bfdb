"""Whether Windows waits for a restart, and why."""

from __future__ import annotations

import sys

from natron.host.registry import Key

_WINDOWS, _CONTROL = r"SOFTWARE\Microsoft\Windows\CurrentVersion", r"SYSTEM\CurrentControlSet\Control"
_WITNESSED = Key("HKLM", r"SOFTWARE\natron-restart-required")  # volatile, so that the restart removes it
ACTIVE_NAME = Key("HKLM", rf"{_CONTROL}\ComputerName\ActiveComputerName")
NEXT_NAME = Key("HKLM", rf"{_CONTROL}\ComputerName\ComputerName")
TCPIP = Key("HKLM", r"SYSTEM\CurrentControlSet\Services\Tcpip\Parameters")


def note_required() -> None:
    if sys.platform == "win32":
        import ctypes

        from natron.util.windows import failure, library

        machine, volatile, read, made = ctypes.c_void_p(-0x7FFFFFFE), 1, 0x20119, ctypes.c_void_p()
        rest = 0, None, volatile, read, None, ctypes.byref(made), None
        if code := library("advapi32").RegCreateKeyExW(machine, _WITNESSED.path, *rest):
            raise failure("cannot note that a restart is required", code)
        library("advapi32").RegCloseKey(made)


def is_noted() -> bool:
    return _WITNESSED.exists()


def pending_name() -> str | None:
    """Return the name that the computer will have after a restart, if that is another."""
    if text(NEXT_NAME, "ComputerName").lower() != text(ACTIVE_NAME, "ComputerName").lower():
        return text(TCPIP, "NV Hostname") or text(NEXT_NAME, "ComputerName")
    coming = text(TCPIP, "NV Hostname")  # which may differ only past the 15 letters of the short name
    return coming if coming and coming.lower() != text(TCPIP, "Hostname").lower() else None


def reasons() -> dict[str, bool]:
    def has(path: str, *names: str) -> bool:
        return any(Key("HKLM", rf"{path}\{name}").exists() or text(Key("HKLM", path), name) for name in names)

    renames = "PendingFileRenameOperations", "PendingFileRenameOperations2"
    return {
        "Pending Component Servicing": has(rf"{_WINDOWS}\Component Based Servicing", "RebootPending"),
        "Pending Computer Rename": pending_name() is not None,
        "Pending File Rename": has(rf"{_CONTROL}\Session Manager", *renames),
        "Pending Join Domain": has(r"SYSTEM\CurrentControlSet\Services\Netlogon", "JoinDomain", "AvoidSpnSet"),
        "Pending ServerManager": has(r"SOFTWARE\Microsoft\ServerManager", "CurrentRebootAttempts"),
        "Pending Windows Update": has(rf"{_WINDOWS}\WindowsUpdate\Auto Update", "RebootRequired"),
        "Reboot Required Witnessed": is_noted(),
    }


def text(key: Key, name: str) -> str:
    value = key.read(name)
    return str(value.data) if value and value.data else ""
