"""The kernel's sets of addresses and ports. Only `new_set` needs `family`, as the families share their names."""

from __future__ import annotations

from natron.drivers.firewall.ipset import (
    add,
    check,
    check_set,
    delete,
    delete_set,
    flush,
    list_sets,
    new_set,
    rename_set,
    test,
    version,
)

__all__ = ["add", "check", "check_set", "delete", "delete_set", "flush", "list_sets", "new_set", "rename_set"]
__all__ += ["test", "version"]
