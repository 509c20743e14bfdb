"""Start a runner."""

from __future__ import annotations

from typing import Literal

from natron.arguments.command_line import split_arguments
from natron.drivers.events import own_master
from natron.host import Host
from natron.plan import JID, Change, Plan, Report
from natron.util.data import Data

__all__ = ["cmd"]


def cmd(host: Host, name: str, func: str | None = None, arg: Data = (), **keywords: Data) -> Plan:
    return started(host, "run", func or name, arg, keywords)


def started(host: Host, family: Literal["run", "wheel"], function: str, arg: Data, keywords: dict[str, Data]) -> Plan:
    positionals, named = split_arguments(arg, keywords.pop("kwargs", None) or keywords.pop("kwarg", None))

    def start() -> Report:
        reply = own_master(host).ask(family, call=(function, positionals, {**keywords, **named}), detached=True)
        return {JID: reply["jid"], "started": function}

    yield Change(f"start {function}", start, {})
