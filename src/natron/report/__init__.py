"""Outputters: a function's return value as text."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.util.data import Data

_CODES = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36, "bold": 1, "dim": 2}
_STATE_RUNS = {
    *("apply", "high", "highstate", "single", "sls", "sls_id", "template", "template_str", "test", "top"),
    *("plan", "apply_plan", "request", "run_request", "orchestrate", "orchestrate_high", "orchestrate_single"),
}


class Style(NamedTuple):
    colour: bool = False
    indent: int | None = None
    state_output: str = "full"
    state_verbose: bool = True
    only_changed: bool = False

    def paint(self, colour: str, text: str) -> str:
        return f"\033[{_CODES[colour]}m{text}\033[0m" if self.colour and text else text


Outputter = Callable[[Data, Style], str]  # takes return values by host, or what a function of the master returned


def outputter(name: str) -> Outputter:
    from natron.report import plain

    if name == "highstate":
        from natron.report.highstate import highstate

        return highstate
    if name not in plain.OUTPUTTERS:
        known = ["highstate", *plain.OUTPUTTERS]
        raise Error(f"there is no outputter {name}", hint=did_you_mean(name, known) or f"use {', '.join(known)}")
    return plain.OUTPUTTERS[name]


def is_state_function(function: str) -> bool:
    return function == "history.undo" or (
        function.startswith("state.") and function.removeprefix("state.") in _STATE_RUNS
    )


def is_state_run(value: Data) -> bool:
    return isinstance(value, dict) and bool(value) and all(str(tag).count("_|-") >= 3 for tag in value)


def unwrapped(value: Data) -> Data:
    """Return the state runs by host that an orchestration's return holds; any other value as it is."""
    is_envelope = isinstance(value, dict) and value.get("outputter") == "highstate" and "data" in value
    return value["data"] if is_envelope else value


def printable(text: str) -> str:
    """Keep what a command or file put into a report from steering the terminal."""
    return text if text.replace("\n", "").isprintable() else text.translate(_CONTROLS)


_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}
