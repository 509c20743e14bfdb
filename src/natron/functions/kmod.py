"""Linux's modules. A dash in a name is the same as an underscore."""

from __future__ import annotations

from natron.drivers.kmod import built_in, canonical, indexed, is_loaded, load, lsmod, mod_list, remove
from natron.host import Host

__all__ = ["available", "check_available", "is_loaded", "load", "lsmod", "mod_list", "remove"]


def available(host: Host) -> list[str]:
    """Return the modules that the running kernel has, built in or not."""
    return sorted(indexed(host, "modules.dep") | built_in(host))


def check_available(host: Host, mod: str) -> bool:
    """Tell whether the running kernel has a module.

    Example: kvm
    """
    return canonical(mod) in available(host)
