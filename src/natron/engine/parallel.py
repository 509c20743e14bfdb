"""`parallel: true`: a state runs in a process of its own while the run goes on."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from typing import cast

from natron.plan.result import Outcome

AVAILABLE = "fork" in multiprocessing.get_all_start_methods()


class Background:
    def __init__(self, work: Callable[[], Outcome]) -> None:
        context = multiprocessing.get_context("fork")
        self._receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=lambda: sender.send(work()))
        self._process.start()
        sender.close()

    def wait(self) -> Outcome | None:
        """Return the outcome, or None if the process died without one."""
        try:
            return cast(Outcome, self._receiver.recv())
        except EOFError:
            return None
        except KeyboardInterrupt:
            self._process.terminate()
            raise
        finally:
            self._receiver.close()
            self._process.join()
