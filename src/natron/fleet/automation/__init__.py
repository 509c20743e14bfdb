"""What the master does with the tree's engine: orchestrations, reactions and Thorium's rules.

None of it runs in the master's process. It asks the master over its socket, as a command does.
"""

from __future__ import annotations

from collections.abc import Sequence

from natron.config.master import MasterOptions
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.client import MasterSocket
from natron.host.link import RunnerReply
from natron.util.data import Data


def connect(
    options: MasterOptions, user: str, chain: Sequence[str] = (), *, master: MasterSocket | None = None
) -> MasterLink:
    return MasterLink(options, user, _perform, chain, master=master)


def _perform(link: MasterLink, call: Sequence[Data], live: bool) -> RunnerReply:
    from natron.fleet.automation.tree_runners import perform  # which loads the engine, and most runners need none

    return perform(link, call, live)
