"""Turn a host's Ansible variables into its SSH settings."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from natron.errors import Error
from natron.ssh.rosters.ansible.documents import Encrypted, Verbatim
from natron.ssh.target import checked
from natron.util.data import Data

if TYPE_CHECKING:
    from jinja2 import Template

# The names of each setting after `ansible_`. As in Ansible, the last one that is set wins.
_NAMES = {
    "host": "host ssh_host",
    "user": "user ssh_user",
    "port": "port ssh_port",
    "passwd": "password ssh_pass ssh_password",
    "priv": "private_key_file ssh_private_key_file",
    "priv_passwd": "private_key_passphrase ssh_private_key_passphrase",
    "sudo": "sudo become",
    "sudo_user": "become_user sudo_user",
    "sudo_passwd": "become_password become_pass sudo_pass",
    "timeout": "timeout ssh_timeout",
    "python": "python_interpreter",
}
_MORE_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_OVER_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")
_MAX_NESTING = 20


def settings(name: str, variables: Mapping[str, Data]) -> dict[str, Data]:
    """What is wrong with one host's variables is that host's `problem`, and stops no other."""
    known = {"inventory_hostname": name, "inventory_hostname_short": name.partition(".")[0], **variables}
    try:
        return _settings(known)
    except Error as error:
        return {"problem": f"In the inventory, {error.message}"}


def _settings(variables: Mapping[str, Data]) -> dict[str, Data]:
    found = {}
    for key, names in _NAMES.items():
        given = [f"ansible_{name}" for name in names.split() if variables.get(f"ansible_{name}") not in (None, "")]
        if given:
            found[key] = checked(key, _value(given[-1], variables))
    if found.get("python", "").startswith("auto"):
        del found["python"]
    elif "python" in found:
        found["python"] = found["python"].removeprefix("/usr/bin/env ")
    for key in filter(variables.get, _MORE_ARGUMENTS):
        found["ssh_args"] = [*found.get("ssh_args", ()), *checked("ssh_args", _value(key, variables))]
    for key in filter(variables.__contains__, ("ansible_host_key_checking", "ansible_ssh_host_key_checking")):
        if str(_value(key, variables)).lower() in ("false", "no", "0"):
            found["ssh_options"] = ["StrictHostKeyChecking=accept-new"]
    if str(way := _value("ansible_connection", variables) or "ssh").rpartition(".")[2] not in _OVER_SSH:
        raise Error(f"ansible_connection is {way}, and only ssh is supported")
    method = str(_value("ansible_become_method", variables) or "sudo")
    if found.get("sudo") and method.rpartition(".")[2] != "sudo":
        raise Error(f"ansible_become_method is {method}, and only sudo is supported")
    return found


def _value(key: str, variables: Mapping[str, Data], depth: int = 0) -> Data:
    value = variables.get(key)
    if isinstance(value, Encrypted):
        raise Error(f"{key} is in Ansible Vault, which is not supported")
    if not isinstance(value, str) or isinstance(value, Verbatim) or not ("{{" in value or "{%" in value):
        return value
    if depth > _MAX_NESTING:
        raise Error(f"{key} refers to itself")
    try:
        template, needed = _compile(value)
        return template.render({each: _value(each, variables, depth + 1) for each in needed if each in variables})
    except Error:
        raise
    except Exception as error:  # a template can raise anything
        raise Error(f"{key} cannot be rendered: {error}") from None


@cache
def _compile(text: str) -> tuple[Template, set[str]]:
    import jinja2.meta
    import jinja2.sandbox

    environment = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined)
    environment.globals["lookup"] = _lookup
    return environment.from_string(text), jinja2.meta.find_undeclared_variables(environment.parse(text))


def _lookup(plugin: str, name: str) -> str:
    if plugin.rpartition(".")[2] != "env":
        raise Error(f"the lookup {plugin} is not supported")
    return os.environ.get(name, "")
