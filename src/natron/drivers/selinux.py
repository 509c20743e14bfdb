"""SELinux's mode, booleans, modules, contexts and ports."""

from __future__ import annotations

import re

from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.tree.fetch import fetch
from natron.util.data import Data

CONFIG = "/etc/selinux/config"
_FILE_TYPES = {
    "a": "all files",
    "f": "regular file",
    "d": "directory",
    "c": "character device",
    "b": "block device",
    "s": "socket",
    "l": "symbolic link",
    "p": "named pipe",
}


def getenforce(host: Host) -> str:
    """Return Enforcing, Permissive or Disabled."""
    return host.run(["getenforce"]).stdout.strip() if host.which("getenforce") else "Disabled"


def getconfig(host: Host) -> str | None:
    """Return the mode that applies at boot."""
    found = re.search(r"(?m)^SELINUX=(\w+)", host.files.text(CONFIG) or "")
    return found[1].title() if found else None


def setenforce(host: Host, mode: str) -> str:
    """Set the mode, now as far as possible and at boot, and return the running one.

    Example: enforcing
    """
    mode = mode_name(mode)
    if getenforce(host) != "Disabled":
        host.run(["setenforce", "1" if mode == "Enforcing" else "0"])
    line = f"SELINUX={mode.lower()}"
    text, count = re.subn(r"(?m)^SELINUX=\w*", line, host.files.text(CONFIG) or "")
    host.files.replace(host.files.follow(CONFIG), Blob.of(text if count else f"{line}\n{text}"))
    return getenforce(host)


def list_sebool(host: Host) -> dict[str, dict[str, str]]:
    """Return each boolean's state, default and description."""
    rows = re.findall(r"(?m)^(\S+) +\((\w+) *, *(\w+)\) *(.*)", host.run(["semanage", "boolean", "-l"]).stdout)
    return {row[0]: dict(zip(("State", "Default", "Description"), row[1:])) for row in rows}


def getsebool(host: Host, boolean: str) -> dict[str, str]:
    """Describe a boolean.

    Example: httpd_can_network_connect
    """
    return list_sebool(host).get(boolean, {})


def setsebool(host: Host, boolean: str, value: bool, persist: bool = False) -> bool:
    """Set a boolean.

    Example: httpd_can_network_connect on persist=True
    """
    host.run(["setsebool", *["-P"] * persist, "--", boolean, "on" if value else "off"])
    return True


def list_semod(host: Host) -> dict[str, dict[str, Data]]:
    """Return whether each module is enabled."""
    rows = [line.split() for line in host.run(["semodule", "-lfull"]).stdout.splitlines() if line.strip()]
    return {row[1]: {"Enabled": row[-1] != "disabled", "Version": None} for row in rows}


def setsemod(host: Host, module: str, state: str) -> bool:
    """Make a module Enabled or Disabled.

    Example: shop Enabled
    """
    if state.lower() not in ("enabled", "disabled"):
        raise Error(f"{state} is not Enabled or Disabled")
    host.run(["semodule", "-e" if state.lower() == "enabled" else "-d", module])
    return True


def install_semod(host: Host, module_path: str) -> bool:
    """Install a module from a file, which may be a salt:// source.

    Example: salt://shop/shop.pp
    """
    host.run(["semodule", "-i", fetch(host, module_path)])
    return True


def remove_semod(host: Host, module: str) -> bool:
    """Remove a module.

    Example: shop
    """
    host.run(["semodule", "-r", module])
    return True


def fcontext_get_policy(
    host: Host,
    name: str,
    filetype: str = "a",
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> dict[str, str] | None:
    """Return the policy for a pattern of paths, if it has the given parts.

    Example: '/srv/www(/.*)?'
    """
    if filetype not in _FILE_TYPES:
        raise Error(f"filetype: {filetype} is not one of {', '.join(_FILE_TYPES)}")
    pattern = rf"(?m)^{re.escape(name)} +{_FILE_TYPES[filetype]} +([^:\s]+):([^:\s]+):([^:\s]+):?(\S*)"
    for row in re.findall(pattern, host.run(["semanage", "fcontext", "-l"]).stdout)[-1:]:
        if sel_user in (None, row[0]) and sel_type in (None, row[2]) and sel_level in (None, row[3]):
            context = dict(zip(("sel_user", "sel_role", "sel_type", "sel_level"), row))
            return {"filespec": name, "filetype": _FILE_TYPES[filetype], **context}
    return None


def fcontext_add_policy(
    host: Host,
    name: str,
    filetype: str = "a",
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> bool:
    """Add or change the policy for a pattern of paths.

    Example: '/srv/www(/.*)?' sel_type=httpd_sys_content_t
    """
    given = {"ftype": filetype, "type": sel_type, "seuser": sel_user, "range": sel_level}
    verb = "--modify" if fcontext_get_policy(host, name, filetype) else "--add"
    host.run(["semanage", "fcontext", verb, *(f"--{key}={value}" for key, value in given.items() if value), "--", name])
    return True


def fcontext_delete_policy(host: Host, name: str, filetype: str = "a") -> bool:
    """Delete the policy for a pattern of paths.

    Example: '/srv/www(/.*)?'
    """
    host.run(["semanage", "fcontext", "--delete", f"--ftype={filetype}", "--", name])
    return True


def fcontext_policy_is_applied(host: Host, name: str, recursive: bool = False) -> str:
    """Return what restorecon would change, which is "" if the policy is applied.

    Example: /srv/www
    """
    return host.run(["restorecon", "-n", "-v", *["-R"] * recursive, "--", name]).stdout.strip()


def fcontext_apply_policy(host: Host, name: str, recursive: bool = False) -> dict[str, Data]:
    """Give files the contexts that the policy names, and return what changed.

    Example: /srv/www recursive=True
    """
    text = host.run(["restorecon", "-v", "-F", *["-R"] * recursive, "--", name]).stdout
    rows = re.findall(r"(?m)^Relabeled (.+) from (\S+) to (\S+)$", text)
    return {"changes": {path: {"old": old, "new": new} for path, old, new in rows}}


def port_get_policy(
    host: Host, name: str, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> dict[str, str] | None:
    """Return the policy for a port.

    Example: tcp/8080 http_port_t
    """
    protocol, port = _port(name, protocol, port)
    for line in host.run(["semanage", "port", "-l"]).stdout.splitlines():
        row = line.replace(",", " ").split()
        if row[1:2] == [protocol] and port in row[2:] and sel_type in (None, row[0]):
            return {"sel_type": row[0], "protocol": protocol, "port": port}
    return None


def port_add_policy(
    host: Host,
    name: str,
    sel_type: str,
    protocol: str | None = None,
    port: str | None = None,
    sel_range: str | None = None,
) -> bool:
    """Give a port a type.

    Example: tcp/8080 http_port_t
    """
    protocol, port = _port(name, protocol, port)
    verb = "--modify" if port_get_policy(host, name, None, protocol, port) else "--add"
    level = [f"--range={sel_range}"] if sel_range else []
    host.run(["semanage", "port", verb, f"--type={sel_type}", f"--proto={protocol}", *level, port])
    return True


def port_delete_policy(host: Host, name: str, protocol: str | None = None, port: str | None = None) -> bool:
    """Delete the policy for a port.

    Example: tcp/8080
    """
    protocol, port = _port(name, protocol, port)
    host.run(["semanage", "port", "--delete", f"--proto={protocol}", port])
    return True


def mode_name(mode: str) -> str:
    name = {"1": "Enforcing", "0": "Permissive"}.get(mode, mode.title())
    if name not in ("Enforcing", "Permissive", "Disabled"):
        raise Error(f"{mode} is not enforcing, permissive or disabled")
    return name


def _port(name: str, protocol: str | None, port: str | None) -> tuple[str, str]:
    text = f"{protocol}/{port}" if protocol and port else name
    if not (found := re.fullmatch(r"(tcp|udp|dccp|sctp)/(\d+(?:-\d+)?)", text)):
        raise Error(f"{text} is not a protocol and a port, such as tcp/8080")
    return found[1], found[2]
