"""Interfaces, routes and the host's name: for ifupdown, netplan, NetworkManager and Red Hat's network-scripts."""

from __future__ import annotations

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from natron.drivers import network
from natron.drivers.network import texts as wanted
from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import device_name, read_routes
from natron.drivers.prerequisites import installed
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.plan import Change, Diff, Note, Plan, Report, Undo
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["managed", "routes", "system"]


def managed(
    host: Host,
    name: str,
    *,
    enabled: bool = True,
    noifupdown: bool = False,
    require_reboot: bool = False,
    **settings: Data,
) -> Plan:
    """Keep an interface configured, and up or down. If it does not come up, its old configuration is put back.

    The other arguments, such as `type`, `proto`, `ipaddr`, `netmask`, `gateway` and `dns`, are on the manual's page
    about the network.

    enabled: Whether it is up, now and at boot.
    noifupdown, require_reboot: Only write the files.
    Example: {name: eth0, proto: static, ipaddr: 192.0.2.7, netmask: 255.255.255.0, gateway: 192.0.2.1}
    """
    backend = network.backend(host)
    interface, texts = wanted.interface_texts(backend, name, enabled, settings)
    yield from installed(host, backend.program)
    was, old = backend.interface_text(name), {path: backend.text(path) for path in texts}
    if texts:
        yield _write(backend, name, texts, "interface", None if was else "Added network interface.")
    if noifupdown or require_reboot or interface.kind == "slave":
        if texts:
            yield Note(f"This counts once {interface.bond or name} is next brought up")
        return
    is_up = backend.is_up(name)
    takes_down = is_up and (not enabled or bool(texts and backend.restarts))
    if takes_down:
        act, report = partial(backend.down, name, was), {"status": f"Interface {name} down"}
        yield change(f"take {name} down", act, {} if enabled else report, undo=_undo(name, "up"))
    if enabled and (texts or not is_up):

        def put_back() -> None:
            if backend.restarts:
                with suppress(Error):
                    backend.down(name)
            backend.save(old)
            if is_up:
                backend.up(name)
            elif not backend.restarts:
                backend.reload()

        act = partial(_or_else, partial(backend.up, name), put_back if texts else None)
        back = _undo(name, "down" if takes_down or not is_up else "up")
        yield change(f"bring {name} up", act, {"status": f"Interface {name} is up"}, undo=back)


def routes(host: Host, name: str, *, routes: Data, require_reboot: bool = False) -> Plan:
    """Keep an interface's static routes. If one cannot be added, the old ones are put back.

    routes: All of them. Each has `ipaddr`, and may have `netmask`, `gateway`, `metric` and a `name`.
    require_reboot: Only write the files.
    Example: {name: eth0, routes: [{name: office, ipaddr: 10.2.0.0, netmask: 255.255.0.0, gateway: 192.0.2.1}]}
    """
    backend = network.backend(host)
    if not (texts := backend.route_texts(device_name(name), read_routes(routes))):
        return
    was, old = backend.route_text(name), {path: backend.text(path) for path in texts}
    yield from installed(host, backend.program)
    yield _write(backend, name, texts, "network_routes", None if was else f"Added interface {name} routes.")

    def put_back() -> None:
        failed = backend.route_text(name)
        backend.save(old)
        backend.apply_routes(name, failed)

    if not require_reboot and backend.is_up(name):
        act = partial(_or_else, partial(backend.apply_routes, name, was), put_back)
        back = Undo(name, "routes", "module.run", arguments={"ip.restart": [name]})
        yield change(f"put the routes of {name} into force", act, {}, undo=back)


def system(
    host: Host,
    name: str,
    *,
    hostname: str | None = None,
    apply_hostname: bool = False,
    require_reboot: bool = False,
    **settings: Data,
) -> Plan:
    """Keep the host's name, and the settings that are not those of one interface.

    The other arguments are `search`, `domainname` and `enabled`; and for network-scripts `gateway`, `gatewaydev`,
    `nozeroconf`, `nisdomain`, `networkdelay`, `enable_ipv6` and `retain_settings`.

    apply_hostname: Rename the host now, and not only from the next boot.
    require_reboot: Do not restart network-scripts for a new gateway.
    Example: {name: system, hostname: web1.example.com, apply_hostname: true}
    """
    backend = network.backend(host)
    if texts := wanted.system_texts(backend, {**settings, "hostname": hostname}):
        report = {"network_settings": _difference(backend, texts)}
        yield change(f"edit {', '.join(texts)}", partial(backend.save, texts), report, *texts)
    if hostname and apply_hostname and (old := socket.gethostname()) != (new := wanted.host_name(backend, hostname)):
        back = Undo("host name", "now", "module.run", arguments={"cmd.run": [["hostname", old]]})
        yield change(
            f"rename the host to {new}", partial(host.run, ["hostname", new]), {"hostname": Diff(old, new)}, undo=back
        )
    if wanted.changes_gateway(backend, texts) and not require_reboot:
        yield change("restart the network", backend.reload, {})


def _difference(backend: Backend, texts: Texts) -> Diff:
    return Diff(*(Blob.of("".join(text or "" for text in side)) for side in (map(backend.text, texts), texts.values())))


def _write(backend: Backend, name: str, texts: Texts, key: str, added: str | None) -> Change:
    def write() -> None:
        backend.check(name, texts)
        backend.save(texts)

    report: Report = {key: added or _difference(backend, texts)}
    return change(f"edit {', '.join(texts)}", write, report, *texts)


def _or_else(action: Callable[[], None], put_back: Callable[[], None] | None) -> None:
    try:
        action()
    except Error as error:
        if not put_back:
            raise
        try:
            put_back()
        except Error as second:
            raise Error(f"{error.message}\nThe old configuration failed too: {second.message}") from None
        raise Error(f"{error.message}\nThe old configuration was put back") from None


def _undo(name: str, way: str) -> Undo:
    """An interface goes down while its new files are still there, and comes up once the old ones are back."""
    return Undo(f"{name} {way}", "link", "module.run", before_files=way == "down", arguments={f"ip.{way}": [name]})
