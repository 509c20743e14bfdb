"""Versions of Python that pyenv builds. `runas` is the account whose pyenv it is."""

from __future__ import annotations

import shlex

from natron.drivers.pyenv import Pyenv, version_in
from natron.host import Host

__all__ = ["default", "do", "do_with_python", "install", "install_python", "is_installed", "list_", "rehash"]
__all__ += ["uninstall_python", "update", "versions"]


def install(host: Host, runas: str | None = None, path: str | None = None) -> bool:
    """Clone pyenv."""
    Pyenv(host, runas, path).install()
    return True


def update(host: Host, runas: str | None = None, path: str | None = None) -> bool:
    """Update pyenv's clone."""
    Pyenv(host, runas, path).update()
    return True


def is_installed(host: Host, runas: str | None = None) -> bool:
    """Tell whether pyenv is installed."""
    return Pyenv(host, runas).is_installed()


def install_python(host: Host, python: str, runas: str | None = None) -> bool:
    """Build a version.

    Example: 3.12.4
    """
    Pyenv(host, runas).build(version_in(python))
    return True


def uninstall_python(host: Host, python: str, runas: str | None = None) -> bool:
    """Remove a version.

    Example: 3.12.4
    """
    Pyenv(host, runas).run("uninstall", "--force", version_in(python))
    return True


def versions(host: Host, runas: str | None = None) -> list[str]:
    """Return the installed versions."""
    return Pyenv(host, runas).versions()


def default(host: Host, python: str | None = None, runas: str | None = None) -> str | bool:
    """Return the default version, or set it."""
    if not python:
        return Pyenv(host, runas).default()
    Pyenv(host, runas).run("global", version_in(python))
    return True


def list_(host: Host, runas: str | None = None) -> list[str]:
    """Return the versions that can be built."""
    return [line.strip() for line in Pyenv(host, runas).run("install", "--list", harmless=True).splitlines()[1:]]


def rehash(host: Host, runas: str | None = None) -> bool:
    """Make the shims again."""
    Pyenv(host, runas).run("rehash")
    return True


def do(host: Host, cmdline: str, runas: str | None = None) -> str:
    """Run a command with the default version.

    Example: "pip list"
    """
    return Pyenv(host, runas).within(shlex.split(cmdline))


def do_with_python(host: Host, python: str, cmdline: str, runas: str | None = None) -> str:
    """Run a command with a version.

    Example: 3.12.4 "pip list"
    """
    return Pyenv(host, runas).within(shlex.split(cmdline), PYENV_VERSION=version_in(python))
