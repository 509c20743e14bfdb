"""The `win_*` arguments. Every file state loads this module, so it imports nothing of Windows until they are used."""

from __future__ import annotations

import os
from typing import NamedTuple

from natron.plan import Change, Plan
from natron.util.data import Data


class WindowsAccess(NamedTuple):
    """The owner and permissions on Windows. Elsewhere they do nothing.

    win_perms: What each account may do, as `{Users: {perms: read}}`. `perms` is full_control, modify, read_execute,
        read, write or a list of finer rights. Beside it, `applies_to` says how far down they reach.
    win_deny_perms: Likewise, what each may not do.
    win_inheritance: Whether the parent's permissions apply too; by default that is left alone.
    win_perms_reset: Remove the permissions that are neither declared nor inherited.
    """

    win_owner: str | None = None
    win_perms: Data = None
    win_deny_perms: Data = None
    win_inheritance: bool | None = None
    win_perms_reset: bool = False

    def applies(self) -> bool:
        return os.name == "nt" and self != WindowsAccess()

    def permit(self, path: str, kind: str = "file", *, in_32bit_view: bool = False) -> None:
        """Set them at once, ahead of the contents. The state's own plan has found them sound, and reports them."""
        for step in self.plan(path, kind, is_new=False, in_32bit_view=in_32bit_view):
            if isinstance(step, Change):
                step.action()

    def plan(self, path: str, kind: str, *, is_new: bool, in_32bit_view: bool = False) -> Plan:
        if self.applies():
            from natron.drivers.windows.permissions import Target, plan_declared

            yield from plan_declared(Target(path, kind, in_32bit_view), self, is_new=is_new)
