"""SELinux's mode, booleans, modules, file contexts and ports."""

from __future__ import annotations

from functools import partial

from natron.drivers import prerequisites, selinux
from natron.host import Host
from natron.plan import Change, Diff, Missing, Note, Plan
from natron.states.file.steps import change

__all__ = """
    boolean fcontext_policy_absent fcontext_policy_applied fcontext_policy_present mode module module_install
    module_remove port_policy_absent port_policy_present
""".split()


def mode(host: Host, name: str) -> Plan:
    """Keep the mode enforcing, permissive or disabled. To or from disabled, it takes a reboot.

    Example: {name: enforcing}
    """
    wanted, now = selinux.mode_name(name), selinux.getenforce(host)
    reachable = now if now == "Disabled" else "Permissive" if wanted == "Disabled" else wanted
    if not host.files.exists(selinux.CONFIG):
        yield Missing(selinux.CONFIG, hint="require the package of the policy")
    elif (now, selinux.getconfig(host)) != (reachable, wanted):
        switch = partial(selinux.setenforce, host, wanted)
        yield change(f"make SELinux {wanted.lower()}", switch, {"old": now, "new": wanted}, selinux.CONFIG)
    if reachable != wanted:
        yield Note(f"SELinux will be {wanted.lower()} after a reboot")


def boolean(host: Host, name: str, *, value: bool, persist: bool = False) -> Plan:
    """Keep a boolean's value.

    Example: {name: httpd_can_network_connect, value: true, persist: true}
    """
    if not (yield from prerequisites.installed(host, "semanage")):
        return
    have, word = selinux.getsebool(host, name), "on" if value else "off"
    if not have:
        yield Missing(f"the boolean {name}")
    elif report := {key: Diff(have[key], word) for key in ["State", *["Default"] * persist] if have[key] != word}:
        yield change(f"turn {name} {word}", partial(selinux.setsebool, host, name, value, persist), report)


def module(
    host: Host,
    name: str,
    *,
    module_state: str = "Enabled",
    install: bool = False,
    remove: bool = False,
    source: str | None = None,
) -> Plan:
    """Keep a module Enabled or Disabled.

    install: If it is not there, install it from `source`.
    Example: {name: shop, install: true, source: "salt://shop/shop.pp"}
    """
    if remove:
        yield from module_remove(host, name)
        return
    if not (yield from prerequisites.installed(host, "semodule")):
        return
    if not (have := selinux.list_semod(host).get(name)):
        yield from module_install(host, source or name) if install else [Missing(f"the module {name}")]
    if (not have or have["Enabled"]) != (module_state.lower() == "enabled"):
        switch = partial(selinux.setsemod, host, name, module_state)
        yield change(f"make {name} {module_state.lower()}", switch, {name: module_state})


def module_install(host: Host, name: str) -> Plan:
    """Install the module in the file `name`, in every run.

    Example: {name: "salt://shop/shop.pp"}
    """
    if (yield from prerequisites.installed(host, "semodule")):
        yield change(f"install {name}", partial(selinux.install_semod, host, name), {name: "Installed"})


def module_remove(host: Host, name: str) -> Plan:
    """Remove a module.

    Example: {name: shop}
    """
    if host.which("semodule") and name in selinux.list_semod(host):
        yield change(f"remove {name}", partial(selinux.remove_semod, host, name), {name: "Removed"})


def fcontext_policy_present(
    host: Host,
    name: str,
    *,
    sel_type: str,
    filetype: str = "a",
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> Plan:
    """Keep the policy for a pattern of paths.

    filetype: a for all, or one of f, d, c, b, s, l, p.
    Example: {name: "/srv/www(/.*)?", sel_type: httpd_sys_content_t}
    """
    policy = (name, filetype, sel_type, sel_user, sel_level)
    if (yield from prerequisites.installed(host, "semanage")) and not selinux.fcontext_get_policy(host, *policy):
        add = partial(selinux.fcontext_add_policy, host, *policy)
        yield change(f"give {name} the type {sel_type}", add, {"new": {name: {"sel_type": sel_type}}})


def fcontext_policy_absent(
    host: Host,
    name: str,
    *,
    filetype: str = "a",
    sel_type: str | None = None,
    sel_user: str | None = None,
    sel_level: str | None = None,
) -> Plan:
    """Remove the policy for a pattern of paths.

    Example: {name: "/srv/www(/.*)?"}
    """
    policy = (name, filetype, sel_type, sel_user, sel_level)
    if host.which("semanage") and (old := selinux.fcontext_get_policy(host, *policy)):
        delete = partial(selinux.fcontext_delete_policy, host, name, filetype)
        yield change(f"remove the policy for {name}", delete, {"old": old})


def fcontext_policy_applied(host: Host, name: str, *, recursive: bool = False) -> Plan:
    """Keep files' contexts as the policy names them.

    Example: {name: /srv/www, recursive: true}
    """
    if not host.files.exists(name):
        yield Missing(name)
    elif (yield from prerequisites.installed(host, "restorecon")) and selinux.fcontext_policy_is_applied(
        host, name, recursive
    ):
        yield Change(f"relabel {name}", lambda: selinux.fcontext_apply_policy(host, name, recursive)["changes"], {})


def port_policy_present(
    host: Host,
    name: str,
    *,
    sel_type: str,
    protocol: str | None = None,
    port: str | None = None,
    sel_range: str | None = None,
) -> Plan:
    """Keep a port's type.

    Example: {name: tcp/8080, sel_type: http_port_t}
    """
    if (yield from prerequisites.installed(host, "semanage")) and not selinux.port_get_policy(
        host, name, sel_type, protocol, port
    ):
        add = partial(selinux.port_add_policy, host, name, sel_type, protocol, port, sel_range)
        yield change(f"give {name} the type {sel_type}", add, {"new": {name: sel_type}})


def port_policy_absent(
    host: Host, name: str, *, sel_type: str | None = None, protocol: str | None = None, port: str | None = None
) -> Plan:
    """Remove the policy for a port.

    Example: {name: tcp/8080}
    """
    if host.which("semanage") and (old := selinux.port_get_policy(host, name, sel_type, protocol, port)):
        delete = partial(selinux.port_delete_policy, host, name, protocol, port)
        yield change(f"remove the policy for {name}", delete, {"old": old})
