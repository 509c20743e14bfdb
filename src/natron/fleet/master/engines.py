"""Keep the master's engines running, each in a process of its own."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import signal
from functools import partial

from natron.config.master import MasterOptions
from natron.fleet import automation, engines
from natron.fleet.automation.session import open_host
from natron.fleet.engines import Engine
from natron.fleet.master.standby import BUILT_IN, Standby, inherited_engines


async def keep(options: MasterOptions, standby: Standby) -> None:
    async def keep_one(engine: Engine) -> None:
        work = partial(engines.supervise, engine.name, partial(_in_process, options, engine))
        await (standby.run_outside(work) if engine.name in inherited_engines(options) else work())

    await asyncio.gather(*(keep_one(each) for each in engines.configured(options.engines) if each.name not in BUILT_IN))


async def _in_process(options: MasterOptions, engine: Engine) -> None:
    process = multiprocessing.get_context("spawn").Process(target=_main, args=(options, engine, os.getpid()))
    process.start()
    try:
        while process.is_alive():
            await asyncio.sleep(0.5)
    finally:
        process.kill()
        process.join()


def _main(options: MasterOptions, engine: Engine, master: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    engines.end_with(master)
    engine.run(open_host(automation.connect(options, f"engine:{engine.name}", (f"engine:{engine.name}",))))
