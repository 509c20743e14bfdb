"""Processes, memory and counters, in the shapes that psutil gives them."""

from __future__ import annotations

import os
import re
import time

from natron.drivers import process_table
from natron.drivers.process_table import proc, processes
from natron.errors import Error
from natron.functions import status as counters
from natron.host import Host
from natron.util.data import Data

__all__ = """
    boot_time cpu_percent cpu_times disk_partition_usage disk_partitions disk_usage get_pid_list kill_pid
    network_io_counters num_cpus pgrep pkill proc_info status swap_memory top total_physical_memory virtual_memory
""".split()


def get_pid_list(host: Host) -> list[int]:
    """Return the processes' IDs."""
    return sorted(each.pid for each in processes(host))


def proc_info(host: Host, pid: int, attrs: list[str] | None = None) -> dict[str, Data]:
    """Describe a process.

    Example: 1
    """
    if not (found := next((each._asdict() for each in processes(host) if each.pid == pid), None)):
        raise Error(f"there is no process {pid}")
    if unknown := set(attrs or ()) - found.keys():
        raise Error(f"a process has no attribute {min(unknown)}", hint=f"use {', '.join(found)}")
    return {key: found[key] for key in attrs or found}


def pgrep(
    host: Host, pattern: str, user: str | None = None, full: bool = False, pattern_is_regex: bool = False
) -> list[int] | None:
    """Return the IDs of the other processes whose name has a text in it.

    full: Look in the whole command line.
    Example: sshd
    """
    if not pattern:
        raise Error("the pattern is empty, so it would match every process")
    search = re.compile(pattern if pattern_is_regex else re.escape(pattern)).search
    others = [each for each in processes(host) if each.pid != os.getpid() and user in (None, each.username)]
    return [each.pid for each in others if search(each.command() if full else each.name)] or None


def kill_pid(host: Host, pid: int, signal: int = 15) -> bool:
    """Send a process a signal, and return whether it was there.

    Example: 4242 signal=9
    """
    if pid < 1:
        raise Error(f"{pid} is not the ID of one process")
    try:
        os.kill(pid, signal)
    except ProcessLookupError:
        return False
    return True


def pkill(
    host: Host, pattern: str, user: str | None = None, signal: int = 15, full: bool = False
) -> dict[str, list[int]] | None:
    """Send a signal to the processes that `pgrep` finds.

    Example: worker user=shop
    """
    killed = [pid for pid in pgrep(host, pattern, user, full) or () if kill_pid(host, pid, signal)]
    return {"killed": killed} if killed else None


def status(host: Host, status: str) -> list[dict[str, Data]]:
    """Return the processes that are in a state such as running or zombie.

    Example: zombie
    """
    return [{"pid": each.pid, "name": each.name} for each in processes(host) if each.status == status]


def top(host: Host, num_processes: int = 5, interval: float = 3) -> list[dict[str, Data]]:
    """Return the processes that use the most processor time in an interval of seconds."""
    proc(host, "stat")  # Only Linux tells the times.
    before = {each.pid: each.cpu_seconds or 0 for each in processes(host)}
    time.sleep(interval)
    busiest = sorted(processes(host), key=lambda each: before.get(each.pid, 0) - (each.cpu_seconds or 0))
    return [
        {
            "cmd": each.cmdline or each.name,
            "user": each.username,
            "status": each.status,
            "pid": each.pid,
            "cpu": {"total": each.cpu_seconds},
            "mem": {"rss": each.rss},
        }
        for each in busiest[:num_processes]
    ]


def cpu_times(host: Host, per_cpu: bool = False) -> Data:
    """Return the seconds that the processors have spent in each mode."""
    rows = [row[1:] for row in proc(host, "stat") if row[0].startswith("cpu")]
    per_second = os.sysconf("SC_CLK_TCK")
    whole, *each = ({key: int(ticks) / per_second for key, ticks in zip(counters.CPU_TIMES, row)} for row in rows)
    return each if per_cpu else whole


def cpu_percent(host: Host, interval: float = 0.1, per_cpu: bool = False) -> Data:
    """Return how busy the processors are in an interval of seconds."""
    before = cpu_times(host, per_cpu=True)
    time.sleep(interval)
    spent = [{key: new[key] - old[key] for key in new} for old, new in zip(before, cpu_times(host, per_cpu=True))]
    shares = [_percent(sum(each.values()) - each["idle"] - each["iowait"], sum(each.values())) for each in spent]
    return shares if per_cpu else round(sum(shares) / len(shares), 1)


def virtual_memory(host: Host) -> dict[str, float]:
    """Return the memory's use, in bytes."""
    sizes = _memory(host)
    names = {
        "total": "MemTotal",
        "available": "MemAvailable",
        "free": "MemFree",
        "active": "Active",
        "inactive": "Inactive",
        "buffers": "Buffers",
        "cached": "Cached",
        "shared": "Shmem",
        "slab": "Slab",
    }
    used = sizes["MemTotal"] - sizes["MemAvailable"]
    reported = {key: sizes.get(name, 0) for key, name in names.items()}
    return {**reported, "used": used, "percent": _percent(used, sizes["MemTotal"])}


def swap_memory(host: Host) -> dict[str, float]:
    """Return the swap's use, in bytes."""
    sizes = _memory(host)
    total, free = sizes["SwapTotal"], sizes["SwapFree"]
    return {"total": total, "free": free, "used": total - free, "percent": _percent(total - free, total)}


def total_physical_memory(host: Host) -> int:
    """Return the memory's size in bytes."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


num_cpus = counters.nproc


def boot_time(host: Host, time_format: str | None = None) -> int | str:
    """Return when the machine started, in seconds since 1970 or in a format."""
    since = process_table.boot_time(host)
    return time.strftime(time_format, time.localtime(since)) if time_format else since


def disk_partitions(host: Host, all: bool = False) -> list[dict[str, str]]:
    """Return the mounted devices, or all mounts."""
    fields = ("device", "mountpoint", "fstype", "opts")
    return [dict(zip(fields, row)) for row in counters.mounts(host) if all or row[0].startswith("/")]


def disk_usage(host: Host, path: str) -> dict[str, float]:
    """Return the use of a path's file system, in bytes.

    Example: /var
    """
    import shutil

    usage = shutil.disk_usage(path)
    return {**usage._asdict(), "percent": _percent(usage.used, usage.used + usage.free)}


def disk_partition_usage(host: Host, all: bool = False) -> list[dict[str, Data]]:
    """Return the mounted devices and their use."""
    return [{**each, **disk_usage(host, each["mountpoint"])} for each in disk_partitions(host, all)]


def network_io_counters(host: Host, interface: str | None = None) -> dict[str, int] | bool:
    """Return the traffic of an interface, or of all together."""
    rows = [row for name, row in counters.netdev(host).items() if interface in (None, name)]
    names = {
        "bytes_sent": "tx_bytes",
        "bytes_recv": "rx_bytes",
        "packets_sent": "tx_packets",
        "packets_recv": "rx_packets",
        "errin": "rx_errs",
        "errout": "tx_errs",
        "dropin": "rx_drop",
        "dropout": "tx_drop",
    }
    return bool(rows) and {key: sum(row[name] for row in rows) for key, name in names.items()}


def _memory(host: Host) -> dict[str, int]:
    return {key: int(each["value"]) * 1024 for key, each in counters.meminfo(host).items()}


def _percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 1) if whole else 0.0
