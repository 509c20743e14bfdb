"""Thousands of simulated minions, and the cost of the daemons that serve them.

Each has its own keys, TLS connection and grains, and opens and verifies every job. For a state run it asks for its
pillar and for the files that it lacks, as a real minion does. It keeps no journal and starts no process.
"""

from __future__ import annotations

import asyncio
import gc
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/fleet"))

import uvloop
from rig import NATRON, Rig, until

from natron.fleet import wire
from natron.fleet.keys import Keypair
from natron.fleet.minion.uplink import Uplink, UplinkHandler
from natron.util.ipc import Client

LOGINS_AT_ONCE = 16
CORES = multiprocessing.cpu_count()
ROLES, STATES = 20, 40
_FILES_AT_ONCE = 50  # about a formula's


def own_grains(number: int) -> dict[str, object]:
    name, address = f"sim{number}", f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
    return {
        **dict.fromkeys(("id", "host", "localhost", "nodename"), name),
        **{key: str(uuid.uuid4()) for key in ("machine_id", "uuid", "serialnumber")},
        **{key: [address] for key in ("ipv4", "fqdn_ip4")},
        **{key: {"lo": ["127.0.0.1"], "eth0": [address]} for key in ("ip_interfaces", "ip4_interfaces")},
        "fqdn": f"{name}.example.com",
        "role": f"role{number % ROLES}",
        "server_id": number,
    }


def _outcome(number: int, result: bool | None) -> dict[str, object]:
    changes = {} if result else {"diff": "--- \n+++ \n@@ -1 +1 @@\n-port = 80\n+port = 443\n"}
    timing = {"start_time": f"12:00:{number:02}.000000", "duration": 900.0, "__run_num__": number}
    return {"__id__": f"conf{number}", "result": result, "comment": "As declared", "changes": changes, **timing}


class Simulated(UplinkHandler):
    """Of a hundred, one fails its last state and four have drifted."""

    def __init__(self, number: int, master: str, keys: Keypair, grains: dict[str, object]) -> None:
        self.uplink = Uplink({"id": f"sim{number}", "master": master}, None, self, keys)
        self.grains = {**grains, **own_grains(number)}
        self._last = False if number % 100 == 0 else None if number % 20 == 0 else True
        self._tree = None
        self._begun: set[str] = set()
        self._stored = asyncio.Event()

    async def take_job(self, job: wire.Job) -> None:
        if job.calls[0][0] == "test.ping":
            await self.uplink.send("return", wire.Return(job.jid, True, 0))
            return
        await self.uplink.send("note", wire.Note(job.jid))
        if job.jid not in self._begun:
            self._begun.add(job.jid)
            await self._return(await self._run(job))

    async def stored(self, jid: str) -> None:
        if jid in self._begun:
            self._stored.set()

    async def _run(self, job: wire.Job) -> wire.Return:
        reply = await self.uplink.ask("sync", {"tree": self._tree, "snapshot": "", "pillar": {"grains": self.grains}})
        if "errors" in reply["pillar"]:
            return wire.Return(job.jid, reply["pillar"]["errors"], 1)
        if job.calls[0][0] == "pillar.items":
            return wire.Return(job.jid, reply["pillar"]["pillar"], 0, secrets=reply["pillar"]["secrets"])
        if tree := reply["tree"]:
            self._tree, files = tree["digest"], tree["environments"].get("base", {}).get("files", {})
            digests = [entry[0] for entry in files.values()]
            for start in range(0, len(digests), _FILES_AT_ONCE):
                await self.uplink.ask("files", {"digests": digests[start : start + _FILES_AT_ONCE], "snapshot": ""})
        results = enumerate([True] * (STATES - 1) + [self._last])
        states = {f"file_|-conf{n}_|-/etc/conf{n}_|-managed": _outcome(n, result) for n, result in results}
        return wire.Return(job.jid, states, int(self._last is False))

    async def _return(self, returned: wire.Return) -> None:
        self._stored.clear()
        while not self._stored.is_set():
            await self.uplink.send("return", returned)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stored.wait(), 30)


def _simulate(master: str, folder: str, numbers: range, connected: multiprocessing.synchronize.Event) -> None:
    grains = json.loads(subprocess.check_output([*NATRON, "call", "--local", "--out=json", "grains.items"]))["local"]

    async def main() -> None:
        logins, keeping = asyncio.Semaphore(LOGINS_AT_ONCE), []

        async def join(number: int) -> None:
            async with logins:
                keys = Keypair()
                await asyncio.to_thread(
                    Client(folder, "master").ask, "preseed", minion_id=f"sim{number}", key=str(keys.public)
                )
                minion = Simulated(number, master, keys, grains)
                keeping.append(asyncio.create_task(minion.uplink.keep()))
                await minion.uplink.up.wait()
                await minion.uplink.ask("grains", {"grains": minion.grains})

        await asyncio.gather(*map(join, numbers))
        gc.freeze()
        gc.set_threshold(1_000_000)  # a real minion never has thousands of others to search for cycles
        connected.set()
        await asyncio.Event().wait()

    uvloop.run(main())  # they share the machine with what is measured, so they should take little of it


@contextmanager
def crowd(rig: Rig) -> Iterator[Callable[[int], None]]:
    """Yield a function that connects more minions, until there are so many."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    processes, count = [], 0

    def grow(size: int) -> None:
        nonlocal count
        connected = [multiprocessing.Event() for _ in range(CORES)]
        for core, event in enumerate(connected):
            arguments = (f"127.0.0.1:{rig.port}", str(rig.master.state), range(count + core, size, CORES), event)
            processes.append(multiprocessing.Process(target=_simulate, args=arguments))
            processes[-1].start()
        until(lambda: all(event.is_set() for event in connected) or any(each.exitcode for each in processes), 1800)
        count = size

    try:
        yield grow
    finally:
        for process in processes:
            process.kill()


def family(pid: int) -> list[int]:
    """Return a process and all that descend from it."""
    with suppress(OSError):
        children = [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]
        return [pid, *(each for child in children for each in family(int(child)))]
    return []


def megabytes(pids: list[int]) -> float:
    """Return their proportional set size."""
    total = 0
    for pid in pids:
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return total / 1024


def processor_seconds(pids: list[int]) -> float:
    """Return their time so far, with that of the children that have ended."""
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def exec_command(rig: Rig) -> list[str]:
    return [str(Path(sys.executable).with_name("natron")), "exec", "-c", str(rig.master.folder)]
