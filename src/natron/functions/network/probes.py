"""Reaching other machines."""

from __future__ import annotations

import re
import socket
import sys

from natron.drivers.dig import operand
from natron.drivers.ports import connect as connect
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def ping(host_: Host, host: str, timeout: int = 0, return_boolean: bool = False) -> str | bool:
    """Send four pings, and return the output.

    timeout: Seconds to wait for an answer.
    return_boolean: Return only whether one came.
    Example: db.example.com return_boolean=True
    """
    count, wait, unit = {"win32": ("-n", "-w", 1000), "darwin": ("-c", "-W", 1000)}.get(sys.platform, ("-c", "-W", 1))
    argv = ["ping", count, "4", *([wait, str(timeout * unit)] if timeout else []), operand(host)]
    done = host_.run(argv, check=False, merge_stderr=True)
    return not done.retcode if return_boolean else done.stdout.rstrip()


def dig(host_: Host, host: str) -> str:
    """Return what `dig` prints for a name.

    Example: example.com
    """
    return host_.run(["dig", operand(host)], check=False, merge_stderr=True).stdout.rstrip()


def traceroute(host_: Host, host: str) -> list[dict[str, Data]]:
    """Return the hops to a machine.

    Example: example.com
    """
    hops: list[dict[str, Data]] = []
    printed = host_.run(["traceroute", operand(host)], env={"LC_ALL": "C"}).stdout
    for count, rest in re.findall(r"^ *(\d+) +(.*)", printed, re.MULTILINE):
        if router := re.search(r"(\S+) \((\S+)\)", rest):
            times = {f"ms{n}": float(time) for n, time in enumerate(re.findall(r"([\d.]+) ms", rest), 1)}
            hops.append({"count": count, "hostname": router[1], "ip": router[2], **times})
        else:
            hops.append({"count": count, "hostname": "*"})
    return hops


def wol(host: Host, mac: str, bcast: str = "255.255.255.255", destport: int = 9) -> bool:
    """Send a Wake-on-LAN packet.

    Example: 08-00-27-13-69-77
    """
    digits = re.sub("[-:.]", "", mac)
    if not re.fullmatch("[0-9a-fA-F]{12}", digits):
        raise Error(f"{mac} is not a hardware address")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        link.sendto(b"\xff" * 6 + bytes.fromhex(digits) * 16, (bcast, destport))
    return True
