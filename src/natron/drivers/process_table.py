"""What is running: from /proc on Linux, and from ps elsewhere."""

from __future__ import annotations

import os
import sys
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host
from natron.host.owners import user_name

_STATES = {
    "R": "running",
    "S": "sleeping",
    "D": "disk-sleep",
    "T": "stopped",
    "t": "tracing-stop",
    "Z": "zombie",
    "I": "idle",
}


class Process(NamedTuple):
    pid: int
    ppid: int
    username: str
    status: str
    name: str
    cmdline: list[str]
    cpu_seconds: float | None = None
    rss: int | None = None

    def command(self) -> str:
        return " ".join(self.cmdline) or f"[{self.name}]"


def proc(host: Host, name: str) -> list[list[str]]:
    """Return the words of each line of a file in /proc."""
    if sys.platform != "linux":
        raise Error(f"this needs Linux's /proc/{name}")
    return [line.split() for line in (host.files.text(f"/proc/{name}") or "").splitlines() if line.strip()]


def processes(host: Host) -> list[Process]:
    if sys.platform == "win32":
        raise Error("processes cannot be listed on Windows")
    if sys.platform == "linux":
        return [found for name in os.listdir("/proc") if name.isdigit() and (found := _from_proc(int(name)))]
    listing = host.run(["ps", "-axww", "-o", "pid=,ppid=,user=,state=,command="]).stdout
    running = []
    for line in listing.splitlines():
        pid, parent, user, state, command = line.split(None, 4)
        status, words = _STATES.get(state[0], state), command.split()
        running.append(Process(int(pid), int(parent), user, status, os.path.basename(words[0]), words))
    return running


def others(host: Host) -> list[Process]:
    """Return the live processes but this one and those above it, whose command lines may hold what is looked for."""
    table, pid = {each.pid: each for each in processes(host)}, os.getpid()
    while pid in table and (pid > 1 or pid == os.getpid()):
        pid = table.pop(pid).ppid
    return [each for each in table.values() if each.status != "zombie"]


def boot_time(host: Host) -> int:
    if sys.platform == "linux":
        return next(int(row[1]) for row in proc(host, "stat") if row[0] == "btime")
    text = host.run(["sysctl", "-n", "kern.boottime"]).stdout  # { sec = 1700000000, usec = 0 } ...
    return int(text.partition(",")[0].split()[-1])


def _from_proc(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as cmdline:
            head, _, rest = os.fsdecode(stat.read()).rpartition(") ")
            words, uid = os.fsdecode(cmdline.read()).split("\0")[:-1], os.stat(f"/proc/{pid}").st_uid
    except OSError:  # It has ended, or is hidden from us.
        return None
    fields = rest.split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    status, rss = _STATES.get(fields[0], fields[0]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    return Process(pid, int(fields[1]), str(user_name(uid)), status, head.partition("(")[2], words, seconds, rss)
