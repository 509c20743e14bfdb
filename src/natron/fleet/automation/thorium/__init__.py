"""Thorium: a tree of rules that the state engine runs over each batch of events. The modules here are its states."""

from __future__ import annotations

from functools import cached_property

from natron.compile import graph
from natron.engine.apply import from_top
from natron.engine.run import Run
from natron.errors import Error
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.automation.session import Pillarless, open_host
from natron.fleet.automation.thorium._memory import NOT_MET, memory
from natron.remote import portable
from natron.runtime.lookup import States
from natron.util.data import Data


class _Vocabulary(States):
    package, folder = __name__, "thorium"


class _Rules(Pillarless):
    @cached_property
    def states(self) -> States:
        return _Vocabulary(self)


def turn(
    link: MasterLink, events: list[tuple[str, dict[str, Data]]], registers: dict[str, Data]
) -> tuple[dict[str, Data], list[str]]:
    """Return the registers as the rules leave them, and what went wrong."""
    options = link.options
    roots = options.thorium_roots or {"base": ["/srv/thorium"]}
    tree: dict[str, Data] = {"file_roots": roots, "gitfs_remotes": [], "saltenv": options.thoriumenv}
    host = open_host(link, _Rules, **tree, state_top=options.thorium_top, failhard=False)
    memory(host).events, memory(host).registers = events, registers
    host.secrets.learn([data for _, data in events])
    try:
        nodes = graph.build(from_top(host), host.options.disabled_requisites)
        for node in nodes:  # wheel.cmd takes `fun`, which is a state's own word
            if "fun" in node.declaration.arguments:
                node.low["func"] = node.declaration.arguments["fun"]
        outcomes = Run(host, nodes).complete()
    except Error as error:
        return registers, [host.secrets.hide(error.describe())]
    failed = [each for each in outcomes.values() if each["result"] is False and each.get("__state_ran__", True)]
    return portable(registers), [each["comment"] for each in failed if NOT_MET not in each["comment"]]
