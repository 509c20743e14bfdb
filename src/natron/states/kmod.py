"""Linux's modules."""

from __future__ import annotations

from functools import partial

from natron.drivers import kmod
from natron.host import Host
from natron.plan import Missing, Plan
from natron.states.file.steps import change

__all__ = ["absent", "present"]


def present(host: Host, name: str, *, persist: bool = False, mods: list[str] | None = None) -> Plan:
    """Keep a module loaded. One that is built into the kernel counts as loaded.

    persist: Load it at each boot too.
    mods: Several modules, in place of `name`.
    Example: {name: br_netfilter, persist: true}
    """
    for mod in mods or [name]:
        if kmod.canonical(mod) in kmod.built_in(host):
            continue
        if not kmod.is_loaded(host, mod):
            yield from _plan_load(host, mod)
        if persist and kmod.canonical(mod) not in kmod.mod_list(host, only_persist=True):
            act, path = partial(kmod.remember, host, mod), kmod.boot_list(host).path
            yield change(f"list {mod} in {path}", act, {mod: "loaded"}, path, predicted={})


def _plan_load(host: Host, mod: str) -> Plan:
    """Ask modprobe what it would do, since `mod` may be an alias of a module that is loaded."""
    if not host.which("modprobe"):
        yield Missing("the program modprobe", hint="require the package kmod")
    elif (trial := host.run(["modprobe", "--dry-run", "--verbose", "--", mod], check=False)).retcode:
        yield Missing(f"the kernel module {mod}", hint="check its name, or require the package that has it")
    elif not trial.stdout.strip():
        return
    yield change(f"load {mod}", partial(kmod.load, host, mod), {mod: "loaded"}, predicted={})


def absent(
    host: Host, name: str, *, persist: bool = False, comment: bool = True, mods: list[str] | None = None
) -> Plan:
    """Keep a module unloaded.

    persist: Take it off the list for the next boot too.
    comment: Do that by commenting its line out.
    mods: Several modules, in place of `name`.
    Example: {name: pcspkr, persist: true}
    """
    for mod in mods or [name]:
        if kmod.is_loaded(host, mod):
            yield change(f"unload {mod}", partial(kmod.remove, host, mod), {mod: "removed"}, predicted={})
        if persist and kmod.canonical(mod) in kmod.mod_list(host, only_persist=True):
            act, path = partial(kmod.forget, host, mod, comment), kmod.boot_list(host).path
            yield change(f"take {mod} out of {path}", act, {mod: "removed"}, path, predicted={})
