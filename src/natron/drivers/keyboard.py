"""The keyboard's layout."""

from __future__ import annotations

import re

from natron.drivers.files.documents import Document
from natron.drivers.settings import with_line
from natron.errors import Error
from natron.facts.distro import parse_assignments
from natron.host import Host


def checked(layout: str) -> str:
    if not re.fullmatch(r"\w[\w,.()-]*", layout, re.ASCII):
        raise Error(f"{layout!r} is not a keyboard layout", hint='Norway\'s is "no", in quotes')
    if layout in ("True", "False"):
        raise Error("YAML has read the layout as a flag", hint='write "no", in quotes')
    return layout


def setting(host: Host) -> tuple[str, str]:
    """Return the file that has the system's layout, and its variable there."""
    if host.grains["kernel"] != "Linux":
        raise Error("the keyboard can be managed only on Linux")
    is_debian = host.grains["os_family"] == "Debian"
    return ("/etc/default/keyboard", "XKBLAYOUT") if is_debian else ("/etc/vconsole.conf", "KEYMAP")


def get_sys(host: Host) -> str:
    """Return the system's layout, or ""."""
    path, key = setting(host)
    return parse_assignments(Document.load(host, path).text).get(key, "")


def set_sys(host: Host, layout: str) -> str:
    """Set the system's layout, from the next boot.

    Example: de
    """
    path, key = setting(host)
    document = Document.load(host, path)
    document.save(host, with_line(document.text, re.compile(rf"\s*{key}=").match, f'{key}="{checked(layout)}"'))
    return layout


def get_x(host: Host) -> str:
    """Return the layout of the X server that DISPLAY names."""
    return "".join(re.findall(r"(?m)^layout:\s*(\S+)", host.run(["setxkbmap", "-query"], harmless=True).stdout))


def set_x(host: Host, layout: str) -> str:
    """Set the layout of the X server that DISPLAY names.

    Example: de
    """
    host.run(["setxkbmap", "-layout", checked(layout)])
    return layout
