"""The kernel's parameters, in force and in their files."""

from __future__ import annotations

import os
import re
import sys

from natron.drivers.files.documents import Document
from natron.drivers.settings import with_line
from natron.errors import Error
from natron.host import Host

SETTING = r"[ \t]*-?([^\s#;=][^=\n]*?)[ \t]*=[ \t]*(.*)"


def default_config(host: Host) -> str:
    """Return the file in which settings are kept unless another is named."""
    return "/etc/sysctl.d/99-salt.conf" if host.files.is_dir("/run/systemd/system") else "/etc/sysctl.conf"


def assign(host: Host, name: str, value: str) -> dict[str, str]:
    """Change a setting until the next boot.

    Example: net.ipv4.ip_forward 1
    """
    if in_force(host, name) is None:
        raise Error(f"the kernel has no setting {name}")
    if sys.platform != "linux":
        host.run(["sysctl", "-w", f"{name}={value}"])
        return {name: value}
    host.executor.leaving_files()
    try:
        with open(f"/proc/sys/{_place(name)}", "wb", buffering=0) as setting:
            setting.write(f"{value}\n".encode())
    except OSError as error:
        raise Error(f"the kernel refuses {name} = {value}: {error.strerror}") from None
    return {name: value}


def persist(host: Host, name: str, value: str, config: str | None = None) -> str:
    """Change a setting, now and in a file. Return "Updated" or "Already set".

    Example: net.ipv4.ip_forward 1
    """
    document, text = edited(host, name, value, config)
    differs = not is_set(host, name, value)
    if differs:
        assign(host, name, value)  # first, so that a value which the kernel refuses is not kept for the next boot
    if text != document.text:
        host.files.make_folders(os.path.dirname(document.path))
        document.save(host, text)
    return "Updated" if differs or text != document.text else "Already set"


def in_force(host: Host, name: str) -> str | None:
    place = _place(name)
    if sys.platform != "linux":
        done = host.run(["sysctl", "-n", name], check=False)
        return None if done.retcode else done.stdout.strip()
    try:
        text = host.files.text(f"/proc/sys/{place}")
    except OSError:  # Some can only be written.
        return ""
    return text and text.strip()


def is_set(host: Host, name: str, value: str) -> bool:
    present = in_force(host, name)
    return present is not None and present.split() == value.split()


def edited(host: Host, name: str, value: str, config: str | None) -> tuple[Document, str]:
    """Return the file of settings, and its text with this one in it."""
    if "\n" in value.strip():
        raise Error(f"the value of {name} has more than one line")
    place, document = _place(name), load(host, config or default_config(host))

    def setting(line: str) -> re.Match[str] | None:
        found = re.match(SETTING, line)
        return found if found and _slashed(found[1]) == place else None

    held = [found[2].split() for found in map(setting, document.text.split("\n")) if found]
    if held and held[-1] == value.split():
        return document, document.text
    return document, with_line(document.text, setting, f"{name} = {value.strip()}")


def load(host: Host, path: str) -> Document:
    return Document.load(host, os.path.abspath(path))


def _slashed(name: str) -> str:
    """As in sysctl.d(5): if the first separator is a dot, dots and slashes change places."""
    return name if re.match(r"[^./]*/", name) else name.translate(str.maketrans("./", "/."))


def _place(name: str) -> str:
    place = _slashed(name)
    if not re.fullmatch(r"\w[^\s=]*", name) or ".." in place.split("/"):
        raise Error(f"{name!r} is not the name of a kernel setting")
    return place
