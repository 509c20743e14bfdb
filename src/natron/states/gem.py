"""Ruby's packages."""

from __future__ import annotations

import re
from functools import partial

from natron.drivers import gem, prerequisites
from natron.drivers.gem import Options, Ruby
from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_id
from natron.plan import Plan
from natron.states.file.steps import change, missing_user

__all__ = ["installed", "removed", "sources_add", "sources_remove"]


def installed(
    host: Host,
    name: str,
    *,
    ruby: str | None = None,
    gem_bin: str | None = None,
    user: str | None = None,
    options: Options,
) -> Plan:
    """Keep a gem.

    Example: {name: rake, version: 13.0.6}
    """
    whose = Ruby(ruby, gem_bin, user)
    if not (yield from _ready(host, whose)):
        return
    wanted = [f"--version={options.version}"] if options.version else []
    try:
        whose.gem(host, "list", "--installed", *wanted, f"^{re.escape(name)}$")
    except Error:  # It says so by its status.
        install = partial(gem.install, host, [name], whose, options)
        yield change(f"install the gem {name}", install, {name: "Installed"}, predicted={})


def removed(
    host: Host, name: str, *, ruby: str | None = None, gem_bin: str | None = None, user: str | None = None
) -> Plan:
    """Remove every version of a gem.

    Example: {name: rake}
    """
    whose = Ruby(ruby, gem_bin, user)
    if not list(_ready(host, whose)) and name in gem.list_(host, name, ruby=whose):
        remove = partial(gem.uninstall, host, [name], whose)
        yield change(f"remove the gem {name}", remove, {name: "Removed"}, predicted={})


def sources_add(
    host: Host, name: str, *, ruby: str | None = None, gem_bin: str | None = None, user: str | None = None
) -> Plan:
    """Keep a source of gems.

    Example: {name: "https://gems.example.com"}
    """
    whose = Ruby(ruby, gem_bin, user)
    if (yield from _ready(host, whose)) and name not in gem.sources_list(host, whose):
        add = partial(gem.sources_add, host, name, whose)
        yield change(f"add the source {name}", add, {name: "Installed"}, predicted={})


def sources_remove(
    host: Host, name: str, *, ruby: str | None = None, gem_bin: str | None = None, user: str | None = None
) -> Plan:
    """Remove a source of gems.

    Example: {name: "https://gems.example.com"}
    """
    whose = Ruby(ruby, gem_bin, user)
    if not list(_ready(host, whose)) and name in gem.sources_list(host, whose):
        remove = partial(gem.sources_remove, host, name, whose)
        yield change(f"remove the source {name}", remove, {name: "Removed"}, predicted={})


def _ready(host: Host, whose: Ruby) -> prerequisites.Ready:
    if whose.runas and user_id(host, whose.runas) is None:
        yield missing_user(whose.runas)
        return False
    manager = "rvm" if host.which("rvm") else "rbenv"
    return (yield from prerequisites.installed(host, whose.gem_bin or (manager if whose.ruby else "gem")))
