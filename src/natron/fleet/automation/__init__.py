"""What the master does with the tree's engine: orchestrations, reactions and Thorium's rules.

None of it runs in the master's process. It asks the master over its socket, as a command does.
"""

from __future__ import annotations

from collections.abc import Sequence

from natron.config.master import MasterOptions
from natron.fleet.automation.master_link import MasterLink
from natron.host.link import RunnerReply
from natron.util.data import Data


def connect(options: MasterOptions, user: str, chain: Sequence[str] = (), *, waits: bool = True) -> MasterLink:
    return MasterLink(options, user, _perform, chain, waits=waits)


def _perform(link: MasterLink, call: Sequence[Data], live: bool) -> RunnerReply:
    from natron.fleet.automation.tree_runners import perform  # which loads the engine, and most runners need none

    return perform(link, call, live)
