"""Engines: long-running Python of the tree or an extension. Each has a process, which is started again if it ends."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from natron.errors import Error, as_error
from natron.fleet.daemon import log
from natron.util.data import Data, as_list

if TYPE_CHECKING:
    from natron.runtime import Session

_LONGEST_PAUSE_S = 60


class Engine(NamedTuple):
    name: str
    settings: dict[str, Data]

    def run(self, host: Session) -> None:
        """Call its `start`, in its own process."""
        from natron.compat.runners import Runners

        settings = dict(self.settings)
        module = settings.pop("engine_module", self.name)
        host.dunders["__runners__"] = Runners(host).callables if host.options["__role"] == "master" else {}
        try:
            if not (start := host.extension("engines", f"{module}.start")):
                hint = f"put it into the tree's _engines, or run `natron extension add {module}`"
                raise Error(f"there is no engine {module}", hint=hint)
            start(**settings)
        except Exception as exception:
            host.log("error", as_error(exception).describe())


def configured(listed: Data) -> Iterator[Engine]:
    for entry in as_list(listed or []):
        for name, settings in entry.items() if isinstance(entry, Mapping) else [(entry, None)]:
            if not isinstance(settings or {}, Mapping):
                raise Error(f"the settings of the engine {name} must be a mapping")
            yield Engine(str(name), dict(settings or {}))


async def supervise(name: str, run: Callable[[], Awaitable[object]]) -> None:
    pause = 1.0
    while True:
        begun = time.monotonic()
        try:
            await run()
        except (Error, OSError) as exception:
            log.error("%s", as_error(exception).describe())
        pause = 1 if time.monotonic() - begun > _LONGEST_PAUSE_S else min(2 * pause, _LONGEST_PAUSE_S)
        log.warning("the engine %s has ended, and starts again in %.0f seconds", name, pause)
        await asyncio.sleep(pause)


def end_with(daemon: int) -> None:
    """Have this process end with its parent, however that ends, or the next daemon's engine would be a second one."""

    def watch() -> None:
        if sys.platform == "win32":  # where a process keeps its parent's number
            from natron.fleet.minion.windows.processes import wait_for

            wait_for(daemon)
        else:
            while os.getppid() == daemon:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
