"""The processes that still use a program or a library that has since been replaced."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from natron.drivers.process_table import processes
from natron.host import Host

_GONE = " (deleted)"
_OF_PACKAGES = ("/usr/", "/lib", "/bin/", "/sbin/", "/opt/")
_MADE_HERE = r"/locale-archive$|\.cache$|/gschemas\.compiled$"


class Stale(NamedTuple):
    pid: int
    program: str
    files: list[str]
    unit: str | None  # its systemd service


def stale(host: Host) -> Iterator[Stale]:
    for process in processes(host):
        with suppress(OSError):  # it has ended, is the kernel's, or is hidden from us
            folder = f"/proc/{process.pid}"
            program = os.readlink(f"{folder}/exe").removesuffix(_GONE)
            used = re.findall(r"(?m)^\S+ \S+ \S+ \S+ \d+ +(/.*)", host.files.text(f"{folder}/maps") or "")
            gone = {path.removesuffix(_GONE) for path in (*used, *_open_files(folder)) if path.endswith(_GONE)}
            files = sorted(path for path in gone if path.startswith(_OF_PACKAGES) and not re.search(_MADE_HERE, path))
            unit = re.search(r"(?m)/system\.slice/(?:.*/)?([^/]+\.service)", host.files.text(f"{folder}/cgroup") or "")
            if files:
                yield Stale(
                    process.pid, _as_packaged(program), list(map(_as_packaged, files)), unit[1] if unit else None
                )


def _open_files(folder: str) -> Iterator[str]:
    for name in os.listdir(f"{folder}/fd"):
        with suppress(OSError):
            yield os.readlink(f"{folder}/fd/{name}")


def _as_packaged(path: str) -> str:
    """dpkg and rpm rename a file before they replace it."""
    return re.sub(r"(\.dpkg-(new|tmp)|;[0-9a-f]{8})$", "", path)
