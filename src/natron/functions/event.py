"""Events for the master. Without a master there is nobody to tell, and that is no fault."""

from __future__ import annotations

from natron.drivers import local_events
from natron.drivers.events import fire_master, send
from natron.host import Host
from natron.util.data import Data

__all__ = ["fire", "fire_master", "send"]


def fire(host: Host, data: Data, tag: str) -> bool:
    """Raise an event on this machine, for `state.event` and for the log at the level `info`.

    Example: '{version: 1.2}' myco/deployed
    """
    host.log("info", f"event {tag}: {data}")
    local_events.tell(host, tag, data)
    return True
