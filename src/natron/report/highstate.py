"""Salt's report of a state run, in each of its `state_output` modes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from natron.plan.result import Outcome
from natron.report import Style, is_state_run, printable, unwrapped
from natron.report.plain import nested, nested_lines
from natron.util.data import Data

_RULE = "-" * 10
_MARGIN = 14


def highstate(returns: Data, style: Style) -> str:
    if not isinstance(returns := unwrapped(returns), Mapping):
        return nested(returns, style)
    return "\n".join(line for host, value in returns.items() for line in _host(host, value, style))


def colour_of(outcome: Outcome) -> str:
    if outcome["result"] is False:
        return "red"
    return "yellow" if outcome["result"] is None else "cyan" if outcome["changes"] else "green"


def _host(host: str, value: Data, style: Style) -> Iterator[str]:
    if unwrapped(value) is not value:
        yield highstate(value, style)
    elif isinstance(value, list):
        yield style.paint("red", f"{host}:\n    Data failed to compile:")
        for message in value:
            yield style.paint("red", f"{_RULE}\n    " + printable(str(message)).replace("\n", "\n    "))
    elif value == {} or is_state_run(value):
        failed = any(outcome["result"] is False for outcome in value.values())
        yield style.paint("red" if failed else "green", f"{host}:")
        for tag, outcome in sorted(value.items(), key=lambda item: item[1].get("__run_num__", 0)):
            yield from _state(tag, outcome, style)
        yield from _summary(host, list(value.values()), style)
    else:
        yield nested({host: value}, style)


def _state(tag: str, outcome: Outcome, style: Style) -> Iterator[str]:
    result, changes = outcome["result"], outcome["changes"]
    clean = result is True and not changes
    if (clean and not style.state_verbose) or (style.only_changed and not changes):
        return
    module, state_id, name, function = split_tag(tag)
    mode, _, by = style.state_output.partition("_")
    colour = colour_of(outcome)
    if mode == "terse" or (mode == "mixed" and result is not False) or (mode == "changes" and clean):
        verdict = "Failed" if result is False else "Differs" if result is None else "Changed" if changes else "Clean"
        line = f"  Name: {state_id if by else name} - Function: {module}.{function} - Result: {verdict}"
        if "duration" in outcome:
            line += f" - Started: {outcome['start_time']} - Duration: {outcome['duration']} ms"
        yield style.paint(colour, printable(line))
        return
    comment = str(outcome["comment"]).strip().replace("\n", "\n" + " " * _MARGIN)
    lines = [_RULE, f"          ID: {state_id}", f"    Function: {module}.{function}"]
    if name != state_id:
        lines.append(f"        Name: {name}")
    lines += [f"      Result: {result}", f"     Comment: {comment}"]
    if "duration" in outcome:
        lines += [f"     Started: {outcome['start_time']}", f"    Duration: {outcome['duration']} ms"]
    yield style.paint(colour, printable("\n".join([*lines, "     Changes:   "])))
    if changes and (runs := _inner_runs(changes)):
        yield from (" " * _MARGIN + line for line in highstate(runs, style).split("\n"))
    elif changes:
        yield from nested_lines(changes, style, _MARGIN)
    if outcome.get("warnings"):
        yield style.paint("red", printable(f"    Warnings: {' '.join(map(str, outcome['warnings']))}"))


def _inner_runs(changes: Data) -> Data:
    """Return the state runs that a step of an orchestration has started, if it is one."""
    if not isinstance(changes, Mapping):
        return None
    if changes.get("out") == "highstate":
        return changes.get("ret")
    return changes["return"] if unwrapped(changes.get("return")) is not changes.get("return") else None


def split_tag(tag: str) -> tuple[str, str, str, str]:
    module, state_id, rest = tag.split("_|-", 2)
    name, _, function = rest.rpartition("_|-")
    return module, state_id, name, function


def _summary(host: str, outcomes: list[Outcome], style: Style) -> Iterator[str]:
    failed = sum(outcome["result"] is False for outcome in outcomes)
    unchanged = sum(outcome["result"] is None for outcome in outcomes)
    counts = {"unchanged": unchanged, "changed": sum(bool(outcome["changes"]) for outcome in outcomes)}
    warned = sum(bool(outcome.get("warnings")) for outcome in outcomes)
    detail = ", ".join(f"{label}={count}" for label, count in counts.items() if count)
    width = len(str(max(failed, len(outcomes) - failed)))
    rule = "-" * (11 + width)
    milliseconds = sum(outcome.get("duration", 0) for outcome in outcomes)
    took = f"{milliseconds / 1000:7.3f} s" if milliseconds > 999 else f"{milliseconds:7.3f} ms"
    yield style.paint("cyan", f"\nSummary for {host}\n{rule}")
    yield style.paint("green", f"Succeeded: {len(outcomes) - failed:{width}}" + (f" ({detail})" if detail else ""))
    yield style.paint("red" if failed else "cyan", f"Failed:    {failed:{width}}")
    if warned:
        yield style.paint("red", f"Warnings:  {warned:{width}}")
    yield style.paint("cyan", f"{rule}\nTotal states run: {len(outcomes):{width + 4}}\nTotal run time: {took}")
