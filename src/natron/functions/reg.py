"""The Windows registry. `use_32bit_registry` chooses the view of 32-bit programs."""

from __future__ import annotations

from natron.host import Host, registry
from natron.host.registry import Key, Value
from natron.util.data import Data

__all__ = """
    broadcast_change delete_key_recursive delete_value key_exists list_keys list_values read_value set_value
    value_exists
""".split()


def key_exists(host: Host, hive: str, key: str, use_32bit_registry: bool = False) -> bool:
    """Return whether a key exists.

    Example: HKLM 'SOFTWARE\\Vendor'
    """
    return Key(hive, key, use_32bit_registry).exists()


def value_exists(host: Host, hive: str, key: str, vname: str, use_32bit_registry: bool = False) -> bool:
    """Return whether a key has a value of this name.

    Example: HKLM 'SOFTWARE\\Vendor' Version
    """
    return Key(hive, key, use_32bit_registry).read(vname) is not None


def list_keys(host: Host, hive: str, key: str = "", use_32bit_registry: bool = False) -> list[str]:
    """Return the keys directly below a key.

    Example: HKLM SOFTWARE
    """
    return Key(hive, key, use_32bit_registry).children()


def list_values(host: Host, hive: str, key: str = "", use_32bit_registry: bool = False) -> list[dict[str, Data]]:
    """Return a key's values, each as `reg.read_value` does.

    Example: HKCU Environment
    """
    return [_described(hive, key, *each) for each in Key(hive, key, use_32bit_registry).values().items()]


def read_value(host: Host, hive: str, key: str, vname: str = "", use_32bit_registry: bool = False) -> dict[str, Data]:
    """Return a value's `vdata` and `vtype`; with no `vname`, the key's default value.

    Example: HKCU Environment TEMP
    """
    return _described(hive, key, vname, Key(hive, key, use_32bit_registry).read(vname))


def set_value(
    host: Host,
    hive: str,
    key: str,
    vname: str = "",
    vdata: Data = None,
    vtype: str = "REG_SZ",
    use_32bit_registry: bool = False,
) -> bool:
    """Write a value, and make its key if need be.

    Example: HKLM 'SOFTWARE\\Vendor' Port 8080 REG_DWORD
    """
    Key(hive, key, use_32bit_registry).write(vname, Value.of(vdata, vtype))
    return registry.broadcast_change()


def delete_value(host: Host, hive: str, key: str, vname: str = "", use_32bit_registry: bool = False) -> bool | None:
    """Remove a value. Return None if there was none.

    Example: HKLM 'SOFTWARE\\Vendor' Port
    """
    if not value_exists(host, hive, key, vname, use_32bit_registry):
        return None
    Key(hive, key, use_32bit_registry).delete_value(vname)
    return registry.broadcast_change()


def delete_key_recursive(host: Host, hive: str, key: str, use_32bit_registry: bool = False) -> Data:
    """Remove a key with all below it. Return False if there was none.

    Example: HKLM 'SOFTWARE\\Vendor'
    """
    found = Key(hive, key, use_32bit_registry)
    return found.exists() and {"Deleted": found.delete(), "Failed": []}


def broadcast_change(host: Host) -> bool:
    """Tell running programs to read the environment again."""
    return registry.broadcast_change()


def _described(hive: str, key: str, name: str, value: Value | None) -> dict[str, Data]:
    named = {"hive": hive, "key": key, "vname": name or "(Default)"}
    if value is None:
        return {**named, "vdata": None, "success": False, "comment": f"Cannot find {named['vname']} in {hive}\\{key}"}
    return {**named, "vdata": value.data, "vtype": value.kind, "success": True}
