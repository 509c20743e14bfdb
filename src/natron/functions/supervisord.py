"""Supervisor's programs. A name may be a process, a group as in `web:*`, or `all`."""

from __future__ import annotations

import shlex

from natron.drivers.supervisor import Control, group_of
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

__all__ = ["add", "custom", "options", "remove", "reread", "restart", "start", "status", "status_bool", "status_raw"]
__all__ += ["stop", "update"]

_USUAL = Control()


def start(host: Host, name: str = "all", control: Control = _USUAL) -> str:
    """Start processes."""
    return control.run(host, "start", name)


def restart(host: Host, name: str = "all", control: Control = _USUAL) -> str:
    """Restart processes."""
    return control.run(host, "restart", name)


def stop(host: Host, name: str = "all", control: Control = _USUAL) -> str:
    """Stop processes."""
    return control.run(host, "stop", name)


def add(host: Host, name: str, control: Control) -> str:
    """Activate a group that `supervisord.reread` has found.

    Example: web
    """
    return control.run(host, "add", group_of(name))


def remove(host: Host, name: str, control: Control) -> str:
    """Deactivate a group that is stopped.

    Example: web
    """
    return control.run(host, "remove", group_of(name))


def reread(host: Host, control: Control) -> str:
    """Read the configuration again, and say what differs, without acting on it."""
    return control.run(host, "reread")


def update(host: Host, control: Control, name: str | None = None) -> str:
    """Add, remove and restart groups, or this one, as the configuration now says."""
    return control.run(host, "update", *([group_of(name)] if name else []))


def status(host: Host, name: str | None = None, control: Control = _USUAL) -> dict[str, dict[str, str]]:
    """Return the state of processes."""
    return control.status(host, name)


def status_raw(host: Host, name: str | None = None, control: Control = _USUAL) -> str:
    """Return what `supervisorctl status` prints."""
    return control.run(host, "status", *([name] if name else []), check=False)


def status_bool(host: Host, name: str, expected_state: str | None = None, control: Control = _USUAL) -> bool:
    """Tell whether a process is running, or in another state.

    Example: web
    """
    return {each["state"] for each in control.status(host, name).values()} == {(expected_state or "RUNNING").upper()}


def custom(host: Host, command: str, control: Control) -> str:
    """Run any command of supervisorctl.

    Example: "signal HUP web"
    """
    return control.run(host, *shlex.split(command) or [""])


def options(host: Host, name: str, conf_file: str | None = None) -> dict[str, Data]:
    """Return a program's section of the configuration, with the included files.

    Example: web
    """
    import configparser
    import glob
    import os

    usual = ("/etc/supervisor/supervisord.conf", "/etc/supervisord.conf")
    path = conf_file or next(filter(host.files.is_file, usual), usual[0])
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=(";", "#"))
    try:
        parser.read(path, "utf-8-sig")
        for pattern in parser.get("include", "files", fallback="").split():
            parser.read(sorted(glob.glob(os.path.join(os.path.dirname(path), pattern))), "utf-8-sig")
        section = parser.items(f"program:{name}")
    except configparser.Error as error:
        raise Error(f"{path}: {error}") from None
    return {key: {"true": True, "false": False}.get(value.lower(), value) for key, value in section}
