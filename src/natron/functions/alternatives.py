"""The alternatives system of Debian, SUSE and Red Hat."""

from __future__ import annotations

import os

from natron.drivers import alternatives
from natron.drivers.files.paths import AbsPath
from natron.errors import Error
from natron.host import Host

__all__ = ["auto", "check_exists", "check_installed", "display", "install", "remove", "set_"]
__all__ += ["show_current", "show_link"]


def display(host: Host, name: str) -> str:
    """Return the program's own account of a group.

    Example: editor
    """
    return alternatives.run(host, "--display", name)


def show_link(host: Host, name: str) -> str | bool:
    """Return the link that a group provides, or False if there is no such group.

    Example: editor
    """
    group = alternatives.read(host, name)
    return group.link if group else False


def show_current(host: Host, name: str) -> str | bool:
    """Return the path that is chosen in a group, or False.

    Example: editor
    """
    return alternatives.current(host, name) or False


def check_exists(host: Host, name: str, path: str) -> bool:
    """Tell whether a path is among a group's choices.

    Example: editor /usr/bin/vim.basic
    """
    group = alternatives.read(host, name)
    return group is not None and path in group.priorities


def check_installed(host: Host, name: str, path: str) -> bool:
    """Tell whether a path is the chosen one.

    Example: editor /usr/bin/vim.basic
    """
    return alternatives.current(host, name) == path


def install(host: Host, name: str, link: AbsPath, path: AbsPath, priority: int) -> str:
    """Add a choice to a group.

    Example: editor /usr/bin/editor /usr/bin/vim.basic 50
    """
    if os.path.normpath(link) == os.path.normpath(path):
        raise Error(f"{link} cannot be a link to itself")
    return alternatives.run(host, "--install", link, name, path, str(priority))


def remove(host: Host, name: str, path: str) -> str:
    """Take a choice out of a group.

    Example: editor /usr/bin/vim.basic
    """
    return alternatives.run(host, "--remove", name, path)


def auto(host: Host, name: str) -> str:
    """Let the highest priority decide.

    Example: editor
    """
    return alternatives.run(host, "--auto", name)


def set_(host: Host, name: str, path: str) -> str:
    """Choose a path, whatever the priorities.

    Example: editor /usr/bin/vim.basic
    """
    return alternatives.run(host, "--set", name, path)
