"""The addresses of a network that answer on an SSH port."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from natron.config.master import MasterOptions
from natron.errors import Error
from natron.ssh.rosters import Request, Roster
from natron.ssh.target import checked

MAX_PROBES = 65_536  # addresses times ports
_AT_ONCE = 200


def read(request: Request, paths: Sequence[str]) -> Roster:
    options = MasterOptions(request.host.options)
    try:
        network = ipaddress.ip_network(request.target, strict=False)
    except ValueError:
        raise Error(f"{request.target} is not a network to scan", hint="write it as 192.0.2.0/24") from None
    given = options.ssh_scan_ports or 22
    ports = [checked("port", port) for port in (given if isinstance(given, list) else str(given).split(","))]
    if network.num_addresses * len(ports) > MAX_PROBES:
        raise Error(f"the scan would take more than {MAX_PROBES:,} probes", hint="scan a smaller block, or fewer ports")
    if not (seconds := str(options.ssh_scan_timeout or 1)).replace(".", "", 1).isdecimal():
        raise Error("ssh_scan_timeout must be a number of seconds")

    def open_port(address: str) -> int | None:
        for port in ports:
            with socket.socket(socket.AF_INET if network.version == 4 else socket.AF_INET6) as probe:
                probe.settimeout(float(seconds))
                if not probe.connect_ex((address, port)):
                    return int(port)
        return None

    addresses = [str(address) for address in network.hosts()]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        found = zip(addresses, pool.map(open_port, addresses))
        return Roster({address: {"port": port} for address, port in found if port}, matched=True)
