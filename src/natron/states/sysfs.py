"""The attributes of the kernel's objects, in /sys."""

from __future__ import annotations

from functools import partial

from natron.drivers import sysfs
from natron.host import Host
from natron.plan import Missing, Plan, Undo
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["present"]


def present(host: Host, name: str, *, value: Data) -> Plan:
    """Keep an attribute's value, until the next boot.

    Example: {name: kernel/mm/transparent_hugepage/enabled, value: never}
    """
    new, back = sysfs.as_text(value), None
    if not host.files.exists(path := sysfs.path_of(name)):
        yield Missing(f"the attribute {path}", hint="check its name, or require the module that provides it")
    elif sysfs.agrees(old := sysfs.current(host, name), new):
        return
    else:
        back = Undo(path, "value", "sysfs.present", arguments={"value": old})
    yield change(f"set {name} to {new}", partial(sysfs.write, host, name, new), {name: value}, predicted={}, undo=back)
