"""Windows services, through the service manager's own interface: `sc` prints in the system's language."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from natron.drivers.services import Manager
from natron.host.registry import Key
from natron.util.data import Data
from natron.util.windows import failure, library

SERVICES = r"SYSTEM\CurrentControlSet\Services"
# From winsvc.h.
CONNECT, QUERY_CONFIG, CHANGE_CONFIG, QUERY_STATUS, START, STOP = 0x1, 0x1, 0x2, 0x4, 0x10, 0x20
CREATE, DELETE, OWN_PROCESS, ERROR_NORMAL, FAILURE_ACTIONS, RESTART = 0x2, 0x10000, 0x10, 1, 2, 1
STOPPED, START_PENDING, RUNNING = 1, 2, 4
AUTO_START, DEMAND_START, DISABLED = 2, 3, 4
CONTROL_STOP, NO_CHANGE, WIN32_SERVICE, LARGEST_CONFIG = 1, 0xFFFFFFFF, 0x30, 8192


class Windows(Manager):
    def names(self) -> list[str]:
        kinds = {name: Key("HKLM", rf"{SERVICES}\{name}").read("Type") for name in Key("HKLM", SERVICES).children()}
        return sorted(name for name, kind in kinds.items() if kind and kind.data & WIN32_SERVICE)

    def exists(self, name: str) -> bool:
        return Key("HKLM", rf"{SERVICES}\{name}").read("Type") is not None

    def is_running(self, name: str) -> bool:
        return _state(name) == RUNNING

    def is_stopped(self, name: str) -> bool:
        return _state(name) == STOPPED

    def is_enabled(self, name: str) -> bool:
        return _start_type(name) <= AUTO_START

    def start(self, name: str) -> None:
        if _start_type(name) == DISABLED:
            _set_start_type(name, DEMAND_START)
        if _state(name) == STOPPED:
            with _opened(name, START) as service:
                _call("StartServiceW", name, service, 0, None)
        self._await(lambda: _state(name) != START_PENDING, f"{name} did not start")

    def stop(self, name: str) -> None:
        if _state(name) != STOPPED:
            with _opened(name, STOP) as service:
                _call("ControlService", name, service, CONTROL_STOP, (ctypes.c_uint32 * 7)())
        self._await(lambda: _state(name) == STOPPED, f"{name} did not stop")

    def set_enabled(self, name: str, enabled: bool) -> None:
        _set_start_type(name, AUTO_START if enabled else DISABLED)


def create(name: str, command: str, title: str, start_type: int = DEMAND_START) -> None:
    """Make a service that runs as SYSTEM."""
    database = ctypes.c_void_p(_call("OpenSCManagerW", name, None, None, CREATE))
    try:
        kind = OWN_PROCESS, start_type, ERROR_NORMAL
        made = _call("CreateServiceW", name, database, name, title, QUERY_STATUS, *kind, command, *[None] * 5)
        library("advapi32").CloseServiceHandle(ctypes.c_void_p(made))
    finally:
        library("advapi32").CloseServiceHandle(database)


def register(name: str, command: str, title: str) -> None:
    """Have a service, new or not, run this command, and start again after a crash."""
    same = ctypes.c_uint32(NO_CHANGE)
    if not Key("HKLM", rf"{SERVICES}\{name}").read("Type"):
        create(name, command, title)
    with _opened(name, CHANGE_CONFIG | START) as service:
        _call("ChangeServiceConfigW", name, service, same, same, same, command, *[None] * 6)
        restart = (ctypes.c_uint32 * 2)(RESTART, 10_000)
        actions = struct.pack("IPPIP", 86400, 0, 0, 1, ctypes.addressof(restart))
        _call("ChangeServiceConfig2W", name, service, FAILURE_ACTIONS, actions)


def unregister(name: str) -> None:
    with _opened(name, DELETE) as service:
        _call("DeleteService", name, service)


def _state(name: str) -> int:
    status = (ctypes.c_uint32 * 7)()
    with _opened(name, QUERY_STATUS) as service:
        _call("QueryServiceStatus", name, service, status)
    return int(status[1])


def _start_type(name: str) -> int:
    config = (ctypes.c_uint32 * (LARGEST_CONFIG // 4))()
    with _opened(name, QUERY_CONFIG) as service:
        _call("QueryServiceConfigW", name, service, config, LARGEST_CONFIG, ctypes.byref(ctypes.c_uint32()))
    return int(config[1])


def _set_start_type(name: str, start_type: int) -> None:
    same = ctypes.c_uint32(NO_CHANGE)
    with _opened(name, CHANGE_CONFIG) as service:
        _call("ChangeServiceConfigW", name, service, same, start_type, same, *[None] * 7)


@contextmanager
def _opened(name: str, access: int) -> Iterator[ctypes.c_void_p]:
    database = ctypes.c_void_p(_call("OpenSCManagerW", name, None, None, CONNECT))
    try:
        service = ctypes.c_void_p(_call("OpenServiceW", name, database, name, access))
        try:
            yield service
        finally:
            library("advapi32").CloseServiceHandle(service)
    finally:
        library("advapi32").CloseServiceHandle(database)


def _call(function: str, name: str, *arguments: Data) -> Data:
    result = getattr(library("advapi32"), function)(*arguments)
    if not result:
        raise failure(f"the service {name}")
    return result
