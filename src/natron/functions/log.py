"""Write to the log from a template."""

from __future__ import annotations

from natron.host import Host
from natron.util.data import Data

__all__ = ["critical", "debug", "error", "exception", "info", "warning"]


def debug(host: Host, message: Data) -> bool:
    """Log a message at the level debug.

    Example: 'the map is loaded'
    """
    return _log(host, "debug", message)


def info(host: Host, message: Data) -> bool:
    """Log a message at the level info.

    Example: 'the map is loaded'
    """
    return _log(host, "info", message)


def warning(host: Host, message: Data) -> bool:
    """Log a message at the level warning.

    Example: 'the map is loaded'
    """
    return _log(host, "warning", message)


def error(host: Host, message: Data) -> bool:
    """Log a message at the level error.

    Example: 'the map is loaded'
    """
    return _log(host, "error", message)


def critical(host: Host, message: Data) -> bool:
    """Log a message at the level critical.

    Example: 'the map is loaded'
    """
    return _log(host, "critical", message)


exception = error


def _log(host: Host, level: str, message: Data) -> bool:
    host.log(level, f"{level}: {message}")
    return True
