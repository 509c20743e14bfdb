"""Processes that render pillars and reactions, so that a slow template holds up nothing else."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from natron.errors import Error

RENDER_S = 120
T = TypeVar("T")


def start(size: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(size or os.cpu_count(), multiprocessing.get_context("spawn"), _begin)


def limited(function: Callable[..., T], *arguments: object) -> T:
    """In a worker, call the function for no longer than a template may take."""
    signal.alarm(RENDER_S)
    try:
        return function(*arguments)
    finally:
        signal.alarm(0)


def _begin() -> None:
    def out_of_time(number: int, frame: object) -> None:
        raise Error(f"rendering took more than {RENDER_S} seconds")

    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGALRM, out_of_time)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_the_parent, daemon=True).start()
