"""The Windows registry. A name is a hive and a key, such as `HKLM\\SOFTWARE\\Vendor`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from natron.drivers.files.windows_access import WindowsAccess
from natron.host import Host
from natron.host.registry import Key, Value, broadcast_change
from natron.plan import Change, Plan
from natron.util.data import Data

__all__ = ["absent", "key_absent", "present"]


def present(
    host: Host,
    name: str,
    *,
    vname: str = "",
    vdata: Data = None,
    vtype: str = "REG_SZ",
    use_32bit_registry: bool = False,
    windows: WindowsAccess,
) -> Plan:
    """Keep a value in a key.

    vname: The value's name; by default the key's default value.
    vtype: REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD or REG_BINARY.
    Example: {name: 'HKLM\\SOFTWARE\\Vendor', vname: Port, vdata: 8080, vtype: REG_DWORD}
    """
    key, value = _key(name, use_32bit_registry), Value.of(vdata, vtype)
    if key.read(vname) != value:
        entry = {"Key": name, "Entry": vname or "(Default)", "Value": vdata}
        permit = partial(windows.permit, name, "registry", in_32bit_view=use_32bit_registry)
        action = partial(_announced, partial(key.write, vname, value, permit))
        yield Change(f"set {entry['Entry']} in {name}", action, {"reg": {"Added": entry}})
    yield from windows.plan(name, "registry", is_new=not key.exists(), in_32bit_view=use_32bit_registry)


def absent(host: Host, name: str, *, vname: str = "", use_32bit_registry: bool = False) -> Plan:
    """Keep a value out of a key.

    Example: {name: 'HKLM\\SOFTWARE\\Vendor', vname: Port}
    """
    key = _key(name, use_32bit_registry)
    if key.read(vname):
        entry = {"Key": name, "Entry": vname or "(Default)"}
        action = partial(_announced, partial(key.delete_value, vname))
        yield Change(f"remove {entry['Entry']} from {name}", action, {"reg": {"Removed": entry}})


def key_absent(host: Host, name: str, *, use_32bit_registry: bool = False) -> Plan:
    """Remove a key with all below it.

    Example: {name: 'HKLM\\SOFTWARE\\Vendor'}
    """
    key = _key(name, use_32bit_registry)
    if key.exists():
        yield Change(f"remove {name}", partial(_announced, key.delete), {"reg": {"Removed": {"Key": name}}})


def _key(name: str, in_32bit_view: bool) -> Key:
    hive, _, path = name.partition("\\")
    return Key(hive.rstrip(":"), path, in_32bit_view)


def _announced(action: Callable[[], object]) -> None:
    action()
    broadcast_change()
