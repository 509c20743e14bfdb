"""Events for the master. Without a master there is nobody to tell, and that is no fault."""

from __future__ import annotations

from natron.drivers.events import fire_master, send
from natron.host import Host
from natron.util.data import Data

__all__ = ["fire", "fire_master", "send"]


def fire(host: Host, data: Data, tag: str) -> bool:
    """Log an event on this machine, at the level `info`.

    Example: '{version: 1.2}' myco/deployed
    """
    host.log("info", f"event {tag}: {data}")
    return True
