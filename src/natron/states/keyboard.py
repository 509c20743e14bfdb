"""The keyboard's layout."""

from __future__ import annotations

from functools import partial

from natron.drivers import keyboard
from natron.drivers.prerequisites import installed
from natron.host import Host
from natron.plan import Plan, Undo
from natron.states.file.steps import change

__all__ = ["system", "xorg"]


def system(host: Host, name: str) -> Plan:
    """Keep the system's layout, which counts from the next boot.

    Example: {name: de}
    """
    if keyboard.get_sys(host) != keyboard.checked(name):
        act, path = partial(keyboard.set_sys, host, name), keyboard.setting(host)[0]
        yield change(f"set the keyboard's layout to {name}", act, {"layout": name}, path, predicted={})


def xorg(host: Host, name: str) -> Plan:
    """Keep the layout of the X server that DISPLAY names.

    Example: {name: de}
    """
    old = keyboard.get_x(host) if (yield from installed(host, "setxkbmap")) else ""
    if old != keyboard.checked(name):
        act, back = partial(keyboard.set_x, host, name), Undo(old, "X layout", "keyboard.xorg") if old else None
        yield change(f"set X's layout to {name}", act, {"layout": name}, predicted={}, undo=back)
