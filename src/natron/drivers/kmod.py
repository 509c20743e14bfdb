"""Kernel modules, loaded now and at boot."""

from __future__ import annotations

import os
import re

from natron.drivers.files.documents import Document
from natron.drivers.files.edits import ended
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def lsmod(host: Host) -> list[dict[str, Data]]:
    """Return the loaded modules, with their sizes and the modules that use them."""
    rows = (line.split() for line in (host.files.text("/proc/modules") or "").splitlines())
    return [
        {"module": name, "size": size, "depcount": count, "deps": re.findall(r"(\w+),", users)}
        for name, size, count, users, *_ in rows
    ]


def mod_list(host: Host, only_persist: bool = False) -> list[str]:
    """Return the names of the loaded modules.

    only_persist: Return those that are listed for the next boot instead.
    Example: only_persist=True
    """
    if only_persist:
        return sorted({name for line in boot_list(host).text.split("\n") if (name := _listed(line))})
    return sorted(module["module"] for module in lsmod(host))


def is_loaded(host: Host, mod: str) -> bool:
    """Tell whether a module is loaded.

    Example: kvm
    """
    return canonical(mod) in mod_list(host)


def load(host: Host, mod: str, persist: bool = False) -> list[str]:
    """Load a module, and return those that came with it.

    persist: Load it at each boot too.
    Example: kvm
    """
    before = mod_list(host)
    host.run(["modprobe", "--", mod])
    added = set(mod_list(host)).difference(before)
    return sorted(added | {mod} if persist and remember(host, mod) else added)


def remove(host: Host, mod: str, persist: bool = False, comment: bool = True) -> list[str]:
    """Unload a module, and return those that went.

    persist: Take it off the list for the next boot too.
    comment: Do that by commenting its line out.
    Example: kvm
    """
    before = mod_list(host)
    if canonical(mod) in before:
        host.run(["rmmod", "--", mod])
    gone = set(before).difference(mod_list(host))
    return sorted(gone | {mod} if persist and forget(host, mod, comment) else gone)


def canonical(mod: str) -> str:
    if not re.fullmatch(r"\w[\w:.-]*", mod):
        raise Error(f"{mod!r} is not the name of a module")
    return mod.replace("-", "_")


def built_in(host: Host) -> set[str]:
    return indexed(host, "modules.builtin")


def boot_list(host: Host) -> Document:
    systemd = host.files.is_dir("/run/systemd/system")
    return Document.load(host, "/etc/modules-load.d/salt_managed.conf" if systemd else "/etc/modules")


def remember(host: Host, mod: str) -> bool:
    if canonical(mod) in mod_list(host, only_persist=True):
        return False
    document = boot_list(host)
    text, found = re.subn(rf"(?m)^#[ \t]*{re.escape(mod)}[ \t]*$", mod, document.text, count=1)
    host.files.make_folders(os.path.dirname(document.path))
    document.save(host, text if found else f"{ended(text)}{mod}\n")
    return True


def forget(host: Host, mod: str, comment: bool) -> bool:
    document = boot_list(host)
    lines = document.text.splitlines(keepends=True)
    text = "".join(line if _listed(line) != canonical(mod) else f"#{line}" if comment else "" for line in lines)
    if text != document.text:
        document.save(host, text)
    return text != document.text


def _listed(line: str) -> str:
    found = re.match(r"\s*([^\s#;]+)", line)
    return found[1].replace("-", "_") if found else ""


def indexed(host: Host, index: str) -> set[str]:
    text = host.files.text(f"/lib/modules/{host.grains['kernelrelease']}/{index}") or ""
    return {name.replace("-", "_") for name in re.findall(r"(?m)^(?:[^:\n]*/)?([^/:\n]+)\.ko", text)}
