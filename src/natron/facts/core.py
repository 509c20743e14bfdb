"""The core grains. The table names each one's collector, so that reading a grain imports and runs no other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from natron.facts import Collector, Facts, in_time
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host import Host

COLLECTORS = {
    "system.kernel": "kernel kernelrelease kernelversion cpuarch nodename",
    "system.kernel_parameters": "kernelparams",
    "system.machine_id": "machine_id",
    "system.init": "init",
    "system.systemd": "systemd",
    "system.security": "selinux efi efi-secure-boot",
    "distro.distribution": "os os_family osfullname osrelease oscodename osrelease_info osmajorrelease osfinger"
    " osbuild osversion osmanufacturer",
    "distro.lsb": "lsb_distrib_id lsb_distrib_release lsb_distrib_codename lsb_distrib_description",
    "distro.architecture": "osarch",
    "distro.conventions": "ps transactional",
    "hardware.processor": "num_cpus cpu_model cpu_flags",
    "hardware.memory": "mem_total swap_total",
    "hardware.firmware": "manufacturer productname serialnumber uuid biosvendor biosversion biosreleasedate boardname",
    "hardware.disks": "disks ssds",
    "hardware.graphics": "gpus num_gpus",
    "hardware.virtualization": "virtual virtual_subtype",
    "names.names": "localhost host domain fqdn",
    "names.name_addresses": "fqdn_ip4 fqdn_ip6",
    "network.reverse_names": "fqdns",
    "names.resolver": "dns",
    "network.addresses": "ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces hwaddr_interfaces",
    "network.gateways": "ip_gw ip4_gw ip6_gw",
    "process.configured": "id master configured_options",
    "process.server_id": "server_id",
    "process.runtime": "saltversion saltversioninfo saltpath natronversion pythonexecutable pythonpath pythonversion",
    "process.surroundings": "cwd pid path systempath shell",
    "process.account": "username groupname uid gid",
    "process.locale_info": "locale_info",
}
COLLECTOR_OF = {grain: name for name, grains in COLLECTORS.items() for grain in grains.split()}


def load(name: str) -> Collector[Facts]:
    module, _, function = name.partition(".")
    found: Collector[Facts] = getattr(import_module(f"natron.facts.{module}"), function)
    return found


class Core(Mapping[str, Data]):
    """Each collector runs at most once. One that fails or hangs costs only the facts that come from it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._values: dict[Collector[Any], Data] = {}
        self._failed: set[Collector[Any]] = set()

    def __getitem__(self, grain: str) -> Data:
        collector = load(COLLECTOR_OF[grain])
        if not self._collect(collector):
            raise KeyError(grain)
        return self._values[collector][grain]

    def __iter__(self) -> Iterator[str]:
        return (grain for grain in COLLECTOR_OF if grain in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _collect(self, collector: Collector[Any]) -> bool:
        if collector not in self._values and collector not in self._failed and all(map(self._collect, collector.needs)):
            needed = [self._values[need] for need in collector.needs]
            try:
                self._values[collector] = in_time(lambda: collector.read(self._host, *needed))
            except Exception as error:
                self._failed.add(collector)
                self._host.warn(f"the facts of {collector.name} are left out: {error}")
        return collector in self._values


def explain(collector: Collector[Any]) -> list[str]:
    """Return a line for a collector, and below it those of what it needs."""
    return [
        f"{collector.name}: {collector.source}",
        *(f"  {line}" for need in collector.needs for line in explain(need)),
    ]
