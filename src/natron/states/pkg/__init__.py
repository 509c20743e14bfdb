"""Packages, with the machine's own manager."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from natron.util.data import Data

PARTS = {"present": "downloaded group_installed installed latest uptodate", "others": "held purged removed unheld"}

JOINED = ("installed", "latest", "removed", "purged")
NOT_OPTIONS = ("name", "version", "pkgs", "order", "aggregate", "require", "require_in", "watch_in", "onchanges_in")


def aggregate(low: Mapping[str, Data], others: Sequence[Mapping[str, Data]]) -> Mapping[str, Data]:
    """Take on the packages of the states that differ from this one in nothing else."""

    def options(state: Mapping[str, Data]) -> dict[str, Data]:
        return {key: value for key, value in state.items() if key not in NOT_OPTIONS and not key.startswith("__")}

    def packages(state: Mapping[str, Data]) -> list[Data]:
        if (listed := state.get("pkgs")) is not None:
            return listed if isinstance(listed, list) else [listed]
        return [{state["name"]: state["version"]} if state.get("version") else state["name"]]

    if low["fun"] not in JOINED or low.get("sources"):
        return low
    alike = [other for other in others if options(other) == options(low)]
    if not alike:
        return low
    # Its own come last, so that its own versions win.
    pkgs = [package for state in (*alike, low) for package in packages(state)]
    return {**{key: value for key, value in low.items() if key != "version"}, "pkgs": pkgs}
