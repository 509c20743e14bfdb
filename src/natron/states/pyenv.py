"""Versions of Python that pyenv builds: in /usr/local/pyenv for root, in ~/.pyenv for others, or in `pyenv.root`."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites
from natron.drivers.pyenv import Pyenv, version_in
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Plan, Undo
from natron.states.file.steps import assumed, change, missing_user
from natron.util.data import Data

__all__ = ["absent", "install_pyenv", "installed"]


def install_pyenv(host: Host, name: str, *, user: str | None = None) -> Plan:
    """Keep pyenv itself installed, as a clone of its repository."""
    if user and user_id(host, user) is None:
        yield missing_user(user)
        yield assumed("clone pyenv")
    elif not (pyenv := Pyenv(host, user)).is_installed():
        yield from prerequisites.installed(host, "git")
        yield change(f"clone pyenv into {pyenv.root}", pyenv.install, {"pyenv": "Installed"}, predicted={})


def installed(host: Host, name: Data, *, default: bool = False, user: str | None = None) -> Plan:
    """Keep a version built, and pyenv installed. The compiler and libraries that it needs must be there.

    default: Make it the default.
    Example: {name: python-3.12.4, default: true}
    """
    version = _version(name)
    yield from install_pyenv(host, name, user=user)
    if user and user_id(host, user) is None:
        return
    pyenv = Pyenv(host, user)
    if not (found := pyenv.find(version)):
        yield change(f"build Python {version}", partial(pyenv.build, version), {version: "Installed"}, predicted={})
    if default and (old := pyenv.default()) not in (version, found):
        back = Undo(old, "default", "pyenv.installed", arguments={"default": True, "user": user})
        act = partial(pyenv.run, "global", version)
        undo = back if old in pyenv.versions() else None
        yield change(f"make {version} the default", act, {"default": version}, predicted={}, undo=undo)


def absent(host: Host, name: Data, *, user: str | None = None) -> Plan:
    """Remove a version, which is named in full.

    Example: {name: python-3.8.20}
    """
    version = _version(name)
    if not (user and user_id(host, user) is None) and version in (pyenv := Pyenv(host, user)).versions():
        act = partial(pyenv.run, "uninstall", "--force", version)
        yield change(f"remove Python {version}", act, {version: "Uninstalled"}, predicted={})


def _version(name: Data) -> str:
    if isinstance(name, float):
        raise Error("the version is a number, and to YAML 3.10 is 3.1", hint="put it in quotes")
    return version_in(str(name))
