"""Salt's master and minions on loopback, to measure beside natron's."""

from __future__ import annotations

import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/fleet"))

from rig import until


class SaltFleet(NamedTuple):
    command: list[str]  # the start of the one that sends jobs
    master: int
    minions: list[int]


@contextmanager
def salt_fleet(programs: Path, folder: Path, minions: dict[str, dict], **options: object) -> Iterator[SaltFleet]:
    """Run a master with these options, and minions with theirs."""

    def start(role: str, name: str, **options: object) -> subprocess.Popen[bytes]:
        (folder / name).mkdir(parents=True)
        (folder / name / role).write_text(json.dumps({"root_dir": str(folder / name), **options}))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen([programs / f"salt-{role}", "-c", folder / name], **quiet)

    def all_answer() -> bool:
        return subprocess.run([*command, "*", "test.ping"], capture_output=True).stdout.count(b"True") == len(minions)

    command = [str(programs / "salt"), "-c", str(folder / "master")]
    daemons = [start("master", "master", interface="127.0.0.1", auto_accept=True, **options)]
    try:
        until(lambda: socket.socket().connect_ex(("127.0.0.1", 4506)) == 0, 300)
        for name, own in minions.items():
            daemons.append(start("minion", name, id=name, master="127.0.0.1", acceptance_wait_time=2, **own))
        until(all_answer, 300)
        yield SaltFleet(command, daemons[0].pid, [daemon.pid for daemon in daemons[1:]])
    finally:
        for daemon in daemons:
            daemon.terminate()
        for daemon in daemons:
            daemon.wait()
