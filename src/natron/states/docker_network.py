"""Docker's networks."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from natron.drivers import docker
from natron.errors import Error
from natron.host import Host
from natron.plan import Plan
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["absent", "present"]

_POOL = {"subnet": ("subnet", "Subnet"), "gateway": ("gateway", "Gateway"), "iprange": ("ip-range", "IPRange")}


class Network(NamedTuple):
    """A network's settings.

    ipam_pools: Several address pools, each a mapping of subnet, gateway and iprange.
    """

    driver: str | None = None
    driver_opts: Data = None
    labels: Data = None
    internal: bool | None = None
    attachable: bool | None = None
    enable_ipv6: bool | None = None
    subnet: str | None = None
    gateway: str | None = None
    iprange: str | None = None
    ipam_pools: Data = None

    def pools(self) -> list[dict[str, Data]]:
        pools = self.ipam_pools or [{key: getattr(self, key) for key in _POOL if getattr(self, key)}]
        if not all(isinstance(pool, dict) and pool.keys() <= _POOL.keys() for pool in pools):
            raise Error("ipam_pools: expected mappings of subnet, gateway and iprange")
        return list(filter(None, pools))

    def flags(self) -> list[str]:
        switches = {"internal": self.internal, "attachable": self.attachable, "ipv6": self.enable_ipv6}
        flags = [f"--driver={self.driver or 'bridge'}", *(f"--{key}" for key, is_on in switches.items() if is_on)]
        flags += [f"--{_POOL[key][0]}={value}" for pool in self.pools() for key, value in pool.items()]
        return flags + docker.repeated("opt", self.driver_opts) + docker.repeated("label", self.labels)

    def differs(self, old: Mapping[str, Data]) -> bool:
        plain = {
            "Driver": self.driver,
            "Internal": self.internal,
            "Attachable": self.attachable,
            "EnableIPv6": self.enable_ipv6,
        }
        maps = {"Options": self.driver_opts, "Labels": self.labels}
        pools = [{_POOL[key][1]: value for key, value in pool.items()} for pool in self.pools()]
        return not (
            all(value in (None, old[key]) for key, value in plain.items())
            and all(docker.pairs(value).items() <= (old[key] or {}).items() for key, value in maps.items())
            and all(any(pool.items() <= have.items() for have in old["IPAM"]["Config"] or ()) for pool in pools)
        )


def present(
    host: Host, name: str, *, network: Network, containers: list[str] | None = None, reconnect: bool = True
) -> Plan:
    """Keep a network, and replace it when its settings change.

    containers: Containers to connect to it.
    reconnect: Connect the old network's containers to the new one.
    Example: {name: backend, subnet: 10.8.0.0/24}
    """
    if not (yield from docker.reached(host)):
        return
    old = docker.find(host, "network", name)
    members, wanted = _members(old), containers or []
    if not old or network.differs(old):
        yield from absent(host, name)
        create = partial(docker.run, host, "network", "create", *network.flags(), "--", name)
        yield change(f"create the network {name}", create, {"created": True})
        members, wanted = [], wanted + members * reconnect
    for container in dict.fromkeys(wanted):
        if container not in members:
            connect = partial(docker.run, host, "network", "connect", "--", name, container)
            yield change(f"connect {container} to {name}", connect, {"connected": {container: True}})


def absent(host: Host, name: str) -> Plan:
    """Disconnect a network's containers, and remove it.

    Example: {name: backend}
    """
    if (yield from docker.reached(host)) and (old := docker.find(host, "network", name)):
        for container in _members(old):
            disconnect = partial(docker.run, host, "network", "disconnect", "--", name, container)
            yield change(f"disconnect {container}", disconnect, {"disconnected": {container: True}})
        remove = partial(docker.run, host, "network", "rm", "--", name)
        yield change(f"remove the network {name}", remove, {"removed": True})


def _members(network: Mapping[str, Data]) -> list[str]:
    return [each["Name"] for each in (network.get("Containers") or {}).values()]
