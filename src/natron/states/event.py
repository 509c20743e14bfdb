"""Events for the master."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from natron.drivers import events as event
from natron.host import Host
from natron.plan import Note, Plan
from natron.states.file.steps import change
from natron.util.data import Data

__all__ = ["fire_master", "send", "wait"]


class Event(NamedTuple):
    """
    preload: Keys that stand beside `data` in the event.
    with_env, with_grains, with_pillar: Add all of these, or the keys in a list.
    """

    data: Data = None
    preload: Data = None
    with_env: Data = False
    with_grains: Data = False
    with_pillar: Data = False


def send(host: Host, name: str, *, content: Event, show_changed: bool = True) -> Plan:
    """Send an event with the tag `name`.

    show_changed: Report the event as a change.
    Example: {name: myco/deployed, data: {version: 2}}
    """
    report = {"tag": name, "data": content.data} if show_changed else {}
    yield change(f"send the event {name}", partial(event.send, host, name, *content), report)
    if not host.master:
        yield Note("there is no master to hear it")


def wait(host: Host, name: str, *, content: Event, show_changed: bool = True, triggered: bool = False) -> Plan:
    """Send an event only when a watched state has changed.

    Example: {name: myco/reconfigured, watch: [{file: /etc/app.conf}]}
    """
    if triggered:
        yield from send(host, name, content=content, show_changed=show_changed)


fire_master = send
