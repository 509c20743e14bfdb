"""The network's configuration: ifupdown, netplan, NetworkManager's keyfiles and Red Hat's ifcfg files."""

from __future__ import annotations

from natron.drivers.network.backend import Backend
from natron.errors import Error
from natron.host import Host

PROVIDERS = ("debian_ip", "netplan_ip", "nm_ip", "rh_ip")


def backend(host: Host) -> Backend:
    choice = host.providers.get("ip") or _detect(host)
    if choice == "debian_ip":
        from natron.drivers.network.ifupdown import Ifupdown

        return Ifupdown(host)
    if choice == "netplan_ip":
        from natron.drivers.network.netplan import Netplan

        return Netplan(host)
    if choice == "nm_ip":
        from natron.drivers.network.keyfiles import Keyfiles

        return Keyfiles(host)
    if choice == "rh_ip":
        from natron.drivers.network.ifcfg import Ifcfg

        return Ifcfg(host)
    hint = f"name one of {', '.join(PROVIDERS)} in the config, as in `providers: {{ip: nm_ip}}`"
    raise Error("it is not known how this machine's network is configured", hint=hint)


def _detect(host: Host) -> str | None:
    files, has_ifupdown = host.files, host.which("ifquery")
    in_use = any(name.endswith(".yaml") for name in files.names("/etc/netplan"))
    if host.which("netplan") and (in_use or not has_ifupdown):
        return "netplan_ip"
    if files.exists("/etc/sysconfig/network-scripts/ifup-eth"):
        return "rh_ip"
    if not has_ifupdown and host.which("nmcli") and files.is_dir("/run/NetworkManager"):
        return "nm_ip"
    return "debian_ip" if host.grains["os_family"] == "Debian" else None
