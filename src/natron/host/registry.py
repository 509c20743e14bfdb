"""The Windows registry."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.util.data import Data

HIVES = {
    "HKLM": "HKEY_LOCAL_MACHINE",
    "HKCU": "HKEY_CURRENT_USER",
    "HKU": "HKEY_USERS",
    "HKCR": "HKEY_CLASSES_ROOT",
    "HKCC": "HKEY_CURRENT_CONFIG",
}
KINDS = {
    "REG_NONE": 0,
    "REG_SZ": 1,
    "REG_EXPAND_SZ": 2,
    "REG_BINARY": 3,
    "REG_DWORD": 4,
    "REG_MULTI_SZ": 7,
    "REG_QWORD": 11,
}
_KIND_NAMES = {number: name for name, number in KINDS.items()}


class Value(NamedTuple):
    data: Data
    kind: str

    @classmethod
    def of(cls, data: Data, kind: str) -> Value:
        """Convert what the user wrote to what the registry gives back for this kind."""
        if kind not in KINDS:
            raise Error(f"{kind} is not a registry type", hint=did_you_mean(kind, KINDS))
        if kind in ("REG_DWORD", "REG_QWORD"):
            try:
                number = int(data, 16) if str(data).lower().startswith("0x") else int(data or 0)
            except (TypeError, ValueError):
                raise Error(f"{data!r} is not a number, which {kind} needs") from None
            if not 0 <= number < 1 << (32 if kind == "REG_DWORD" else 64):
                raise Error(f"{number} does not fit in a {kind}")
            return cls(number, kind)
        if kind == "REG_MULTI_SZ":
            return cls([str(item) for item in (data if isinstance(data, list) else [data] if data else [])], kind)
        text = "" if data is None else str(data)
        if kind in ("REG_BINARY", "REG_NONE"):
            return cls((data if isinstance(data, bytes) else text.encode()) or None, kind)
        return cls(text, kind)


class Key(NamedTuple):
    hive: str
    path: str
    in_32bit_view: bool = False

    def __str__(self) -> str:
        return f"{self.hive}\\{self.path}"

    def exists(self) -> bool:
        try:
            self._open().Close()
        except FileNotFoundError:
            return False
        return True

    def values(self) -> dict[str, Value]:
        if not self.exists():
            return {}
        with self._open() as handle:
            found = [_winreg().EnumValue(handle, index) for index in range(_winreg().QueryInfoKey(handle)[1])]
        return {name: Value(data, _KIND_NAMES.get(kind, str(kind))) for name, data, kind in found}

    def children(self) -> list[str]:
        with self._open() as handle:
            return [_winreg().EnumKey(handle, index) for index in range(_winreg().QueryInfoKey(handle)[0])]

    def read(self, name: str) -> Value | None:
        """The empty name stands for the key's default value."""
        return next((value for other, value in self.values().items() if other.lower() == name.lower()), None)

    def write(self, name: str, value: Value, permit: Callable[[], None] | None = None) -> None:
        """`permit` sets the key's permissions first. The key is open by then, so they may even shut us out."""
        with _winreg().CreateKeyEx(self._root(), self.path, 0, _winreg().KEY_WRITE | self._view()) as handle:
            if permit:
                permit()
            _winreg().SetValueEx(handle, name, 0, KINDS[value.kind], value.data)

    def delete_value(self, name: str) -> None:
        with self._open("KEY_SET_VALUE") as handle:
            _winreg().DeleteValue(handle, name)

    def delete(self) -> list[str]:
        """Remove the key with all below it, and return what was removed."""
        if "\\" not in self.path.strip("\\") and self.path.strip("\\").upper() in (
            "",
            "SOFTWARE",
            "SYSTEM",
            "SAM",
            "SECURITY",
        ):
            raise Error(f"{self} is a whole hive, and is never removed")
        below = [key for name in self.children() for key in self._replace(path=f"{self.path}\\{name}").delete()]
        _winreg().DeleteKeyEx(self._root(), self.path, self._view())
        return [*below, str(self)]

    def _open(self, access: str = "KEY_READ") -> Data:
        return _winreg().OpenKey(self._root(), self.path, 0, getattr(_winreg(), access) | self._view())

    def _root(self) -> Data:
        name = HIVES.get(self.hive.upper(), self.hive.upper())
        if name not in HIVES.values():
            raise Error(f"{self.hive} is not a registry hive", hint=f"use one of {', '.join(HIVES)}")
        return getattr(_winreg(), name)

    def _view(self) -> Data:
        return _winreg().KEY_WOW64_32KEY if self.in_32bit_view else _winreg().KEY_WOW64_64KEY


def broadcast_change() -> bool:
    """Tell running programs, such as Explorer, to read the environment again."""
    if sys.platform != "win32":
        return False
    import ctypes

    every_window, setting_change, abort_if_hung = ctypes.c_void_p(0xFFFF), 0x1A, 0x02
    send = ctypes.windll.user32.SendMessageTimeoutW
    return bool(send(every_window, setting_change, None, "Environment", abort_if_hung, 5000, None))


def _winreg() -> Data:
    if sys.platform != "win32":
        raise Error("the registry exists only on Windows")
    import winreg

    return winreg
