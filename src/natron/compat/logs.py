"""Send what the tree's modules log to the run's log, where secrets are hidden."""

from __future__ import annotations

import logging
from functools import partial

from natron.config import LOG_LEVELS
from natron.host import Host

_LEVELS = {"garbage": 1, "trace": 5, "debug": 10, "profile": 15, "info": 20, "warning": 30, "error": 40, "critical": 50}


class _Forwarder(logging.Handler):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def emit(self, record: logging.LogRecord) -> None:
        level = record.levelname.lower() if record.levelname.lower() in LOG_LEVELS else "trace"
        try:
            message = record.getMessage()
        except (TypeError, ValueError):  # A slip in a log line must not fail the state.
            message = str(record.msg)
        self._host.log(level, f"{level}: {message}")


def forward(host: Host, name: str) -> None:
    logger = logging.getLogger(name)
    logger.handlers, logger.propagate = [_Forwarder(host)], False
    logger.setLevel(1)
    for method, number in _LEVELS.items():
        setattr(logger, method, partial(_log, logger, number))


def _log(logger: logging.Logger, level: int, msg: object, *args: object, **manner: object) -> None:
    """Salt's loggers take more keywords than Python's. All are about tracebacks, which the run's log leaves out."""
    logger.log(level, msg, *args)
