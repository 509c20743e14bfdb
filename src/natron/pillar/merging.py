"""How one source of pillar is laid over another."""

from __future__ import annotations

from collections.abc import Mapping

from natron.host import Host
from natron.util.data import Data, merge_into


class Merger:
    def __init__(self, host: Host) -> None:
        self.strategy = host.options.pillar_source_merging_strategy
        self._lists = host.options.pillar_merge_lists

    def __call__(self, target: dict[str, Data], new: Mapping[str, Data]) -> dict[str, Data]:
        return merge_into(target, new, self.strategy, self._lists)
