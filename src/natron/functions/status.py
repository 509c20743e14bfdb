"""How the machine is doing."""

from __future__ import annotations

import os
import re
import sys
import time

from natron.drivers import process_table
from natron.drivers.process_table import proc, processes
from natron.host import Host
from natron.util.data import Data

__all__ = """
    all_status cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats nproc pid procs time_ uptime version
    vmstats w
""".split()

CPU_TIMES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
_DISK = (
    "reads_issued",
    "reads_merged",
    "sectors_read",
    "ms_spent_reading",
    "writes_completed",
    "writes_merged",
    "sectors_written",
    "ms_spent_writing",
    "io_in_progress",
    "ms_spent_in_io",
    "weighted_ms_spent_in_io",
)
_TRAFFIC = [f"rx_{key}" for key in ("bytes", "packets", "errs", "drop", "fifo", "frame", "compressed", "multicast")]
_TRAFFIC += [f"tx_{key}" for key in ("bytes", "packets", "errs", "drop", "fifo", "colls", "carrier", "compressed")]


def uptime(host: Host) -> dict[str, Data]:
    """Return when the machine started, how long ago that is, and how many users are logged in."""
    since = process_table.boot_time(host)
    seconds = int(time.time()) - since
    return {
        "seconds": seconds,
        "since_t": since,
        "since_iso": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since)),
        "days": seconds // 86400,
        "time": f"{seconds // 3600 % 24}:{seconds // 60 % 60}",
        "users": len(host.run(["who"]).stdout.splitlines()),
    }


def loadavg(host: Host) -> dict[str, float]:
    """Return the load averages."""
    return dict(zip(("1-min", "5-min", "15-min"), os.getloadavg()))


def nproc(host: Host) -> int | None:
    """Return the number of processors."""
    return os.cpu_count()


def procs(host: Host) -> dict[str, dict[str, str]]:
    """Return each process's user and command."""
    return {str(each.pid): {"user": each.username, "cmd": each.command()} for each in processes(host)}


def pid(host: Host, sig: str) -> str:
    """Return the IDs, one a line, of the other processes whose command matches a regular expression.

    Example: sshd
    """
    others = (each for each in processes(host) if each.pid != os.getpid())
    return "\n".join(str(each.pid) for each in others if re.search(sig, each.command()))


def cpustats(host: Host) -> dict[str, Data]:
    """Return the kernel's processor counters."""
    found: dict[str, Data] = {}
    for key, *values in proc(host, "stat"):
        numbers = [int(value) for value in values]
        if key == "cpu":
            found[key] = dict(zip(CPU_TIMES, numbers))
        elif key in ("intr", "softirq"):
            found[key] = {"total": numbers[0], "irqs" if key == "intr" else "softirqs": numbers[1:]}
        else:
            found[key] = numbers[0]
    return found


def meminfo(host: Host) -> dict[str, dict[str, str]]:
    """Return the kernel's memory counters, each with its unit."""
    return {key.rstrip(":"): dict(zip(("value", "unit"), rest)) for key, *rest in proc(host, "meminfo")}


def cpuinfo(host: Host) -> dict[str, Data]:
    """Describe the last processor."""
    pairs = [" ".join(row).partition(":") for row in proc(host, "cpuinfo")]
    return {key.strip(): value.split() if key.strip() == "flags" else value.strip() for key, _, value in pairs}


def diskstats(host: Host) -> dict[str, dict[str, Data]]:
    """Return each disk's counters."""
    return {
        row[2]: {"major": int(row[0]), "minor": int(row[1]), "device": row[2], **dict(zip(_DISK, map(int, row[3:])))}
        for row in proc(host, "diskstats")
    }


def diskusage(host: Host, *args: str) -> dict[str, dict[str, int]]:
    """Return the total and available bytes of paths, or of the file systems of some types, or of all.

    Example: / ext4
    """
    from fnmatch import fnmatch
    from shutil import disk_usage

    paths = [str(arg) for arg in args if os.path.isabs(str(arg))]
    if kinds := [str(arg) for arg in args if arg not in paths] or ["*"] * (not args):
        points = (point for _, point, kind, _ in mounts(host) if any(fnmatch(kind, each) for each in kinds))
        paths += [point for point in points if os.access(point, os.F_OK)]
    return {path: {"available": (usage := disk_usage(path)).free, "total": usage.total} for path in paths}


def vmstats(host: Host) -> dict[str, int]:
    """Return the kernel's paging counters."""
    return {key: int(value) for key, value in proc(host, "vmstat")}


def netstats(host: Host) -> dict[str, dict[str, int]]:
    """Return the kernel's protocol counters."""
    rows = proc(host, "net/netstat")
    pairs = zip(rows[::2], rows[1::2])
    return {keys[0].rstrip(":"): dict(zip(keys[1:], map(int, values[1:]))) for keys, values in pairs}


def netdev(host: Host) -> dict[str, dict[str, Data]]:
    """Return each interface's counters."""
    rows = [" ".join(row).rpartition(":") for row in proc(host, "net/dev")[2:]]
    return {name: {"iface": name, **dict(zip(_TRAFFIC, map(int, numbers.split())))} for name, _, numbers in rows}


def w(host: Host) -> list[dict[str, str]]:
    """Return who is logged in."""
    rows = [line.split() for line in host.run(["who"]).stdout.splitlines()]
    return [{"user": row[0], "tty": row[1], "login": " ".join(row[2:])} for row in rows]


def version(host: Host) -> str:
    """Return the kernel's description of itself."""
    return " ".join(proc(host, "version")[0]) if sys.platform == "linux" else host.run(["uname", "-v"]).stdout.strip()


def time_(host: Host, format: str = "%A, %d. %B %Y %I:%M%p") -> str:
    """Return the local time.

    Example: format=%s
    """
    return time.strftime(format)


def all_status(host: Host) -> dict[str, Data]:
    """Return all of the counters at once."""
    parts = (cpuinfo, cpustats, diskstats, diskusage, loadavg, meminfo, netdev, netstats, uptime, vmstats, w)
    return {part.__name__: part(host) for part in parts}


def mounts(host: Host) -> list[list[str]]:
    """Return each mount's device, folder, type and options."""
    escape = re.compile(r"\\([0-7]{3})")
    return [[escape.sub(lambda code: chr(int(code[1], 8)), word) for word in row[:4]] for row in proc(host, "mounts")]
