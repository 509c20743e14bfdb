"""The network's configuration. The arguments are those of the `network` states."""

from __future__ import annotations

from natron.drivers import network
from natron.drivers.network import texts as wanted
from natron.drivers.network.backend import Backend, Texts
from natron.drivers.network.interface import device_name, read_routes
from natron.host import Host
from natron.util.data import Data

__all__ = ["apply_network_settings", "build_interface", "build_network_settings", "build_routes", "down"]
__all__ += ["get_interface", "get_network_settings", "get_routes", "restart", "up"]


def get_interface(host: Host, iface: str) -> list[str]:
    """Return the lines that configure an interface.

    Example: eth0
    """
    return network.backend(host).interface_text(device_name(iface)).splitlines(True)


def get_routes(host: Host, iface: str) -> list[str]:
    """Return the lines that configure an interface's routes.

    Example: eth0
    """
    return network.backend(host).route_text(device_name(iface)).splitlines(True)


def get_network_settings(host: Host) -> list[str]:
    """Return the lines of /etc/sysconfig/network, or else the host's name as one."""
    name = (host.files.text(wanted.HOSTNAME) or "").strip()
    return (host.files.text(wanted.SYSCONFIG) or f"HOSTNAME={name}\n").splitlines(True)


def build_interface(
    host: Host, iface: str, iface_type: str, enabled: bool, *, test: bool = False, **settings: Data
) -> list[str]:
    """Write an interface's configuration, and return its lines.

    test: Write nothing, and return the lines of the files that would change.
    Example: eth0 eth True proto=dhcp
    """
    backend = network.backend(host)
    _, texts = wanted.interface_texts(backend, iface, enabled, {**settings, "type": iface_type})
    backend.check(iface, texts)
    return _saved(backend, texts, test) or get_interface(host, iface)


def build_routes(host: Host, iface: str, *, routes: Data, test: bool = False) -> list[str]:
    """Write an interface's routes, and return their lines.

    Example: eth0 routes='[{ipaddr: 10.2.0.0/16, gateway: 192.0.2.1}]'
    """
    backend = network.backend(host)
    backend.check(iface, texts := backend.route_texts(device_name(iface), read_routes(routes)))
    return _saved(backend, texts, test) or get_routes(host, iface)


def build_network_settings(host: Host, *, test: bool = False, **settings: Data) -> list[str]:
    """Write the settings of `network.system`, and return their lines.

    Example: hostname=web1.example.com
    """
    backend = network.backend(host)
    return _saved(backend, wanted.system_texts(backend, settings), test) or get_network_settings(host)


def _saved(backend: Backend, texts: Texts, test: bool) -> list[str]:
    if test:
        return "".join(text or "" for text in texts.values()).splitlines(True)
    backend.save(texts)
    return []


def apply_network_settings(
    host: Host,
    *,
    hostname: str | None = None,
    apply_hostname: bool = False,
    require_reboot: bool = False,
    **ignored: Data,
) -> bool:
    """Put the configuration into force. Under ifupdown, that brings up the interfaces that are not up.

    apply_hostname: Also rename the host to `hostname`.
    require_reboot: Leave the interfaces alone.
    """
    backend = network.backend(host)
    if apply_hostname and hostname:
        host.run(["hostname", wanted.host_name(backend, hostname)])
    if not require_reboot:
        backend.reload()
    return True


def up(host: Host, iface: str, iface_type: str | None = None) -> bool:
    """Bring an interface up. A slave is left to its bond.

    Example: eth0
    """
    if iface_type != "slave":
        network.backend(host).up(device_name(iface))
    return True


def down(host: Host, iface: str, iface_type: str | None = None) -> bool:
    """Take an interface down. A slave is left to its bond.

    Example: eth1
    """
    if iface_type != "slave":
        network.backend(host).down(device_name(iface))
    return True


def restart(host: Host, iface: str) -> str:
    """Give an interface that is up the settings in its files. One that is down stays down.

    Example: eth0
    """
    backend = network.backend(host)
    if not backend.is_up(device_name(iface)):
        return f"{iface} is down"
    if backend.restarts:
        backend.down(iface)
    backend.up(iface)
    return f"restarted {iface}"
