"""A comparison as text for a terminal, as Markdown for a pull request, and as JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from natron.diff.changes import FileChange, StateChange
from natron.diff.effects import Effect, Reaction
from natron.diff.groups import Group
from natron.diff.records import unanswered
from natron.report import Style, printable
from natron.util.data import Data

FORMAT = 1
LONGEST_MARKDOWN = 60_000  # GitHub takes 65,536 characters in a comment
_SHOWN_HOSTS, _SHOWN_VARIANTS, _SHOWN_LINES, _SHOWN_PHRASES = 8, 3, 40, 4
_MARKS = {"added": "+", "removed": "-", "changed": "~", "renamed": "~"}
_COLOURS = {"+": "green", "-": "red", "~": "yellow", "?": "cyan", "!": "red", ">": "blue", "@": "dim"}


class Report(NamedTuple):
    old: str
    new: str
    total: int
    groups: list[Group]

    def hosts(self, which: Data = Effect.is_change) -> list[str]:
        """Return those whose effect is of some kind; by default, all that the change affects or may affect."""
        variants = (variant for group in self.groups for variant in group.variants)
        return sorted(name for effect, names in variants if which(effect) for name in names)


def text(report: Report, style: Style) -> str:
    lines = []
    for group in report.groups:
        lines += [style.paint("bold", printable(_heading(group))), printable(f"  {_some(group.hosts, style)}")]
        lines += [
            f"  {style.paint(colour, printable(line)) if colour else printable(line)}"
            for colour, line in _painted(group, style)
        ]
        lines.append("")
    return "\n".join([*lines, style.paint("bold", printable(_total(report)))])


def markdown(report: Report, style: Style) -> str:
    """All that comes from the tree stands in code, so that it can mention nobody and link nowhere."""
    parts, size = [f"**{_escaped(_total(report))}**"], 0
    for number, group in enumerate(report.groups):
        body = printable("\n".join([_some(group.hosts, style), "", *(line for _, line in _body(group, style, "diff"))]))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        summary = f"<summary><code>{_escaped(_heading(group))}</code></summary>"
        part = f"<details{' open' * (number == 0)}>{summary}\n\n{fence}diff\n{body}\n{fence}\n\n</details>"
        if size + len(part) > LONGEST_MARKDOWN and not style.state_verbose:
            part = f"<p><code>{_escaped(_heading(group))}</code> (too long to show)</p>"
            if size + len(part) > LONGEST_MARKDOWN + 4000:
                parts.append(f"{_count(len(report.groups) - number, 'more group')} did not fit.")
                break
        parts.append(part)
        size += len(part)
    return "\n\n".join(parts)


def as_json(report: Report, style: Style) -> str:
    groups = [
        {"hosts": names, "summary": _summary(effect), **_plain(effect)}
        for group in report.groups
        for effect, names in group.variants
    ]
    counts = {"hosts": report.total, "affected": report.hosts(), "failing": report.hosts(lambda each: each.errors)}
    counts["not_compared"] = report.hosts(is_not_compared)
    return json.dumps({"format": FORMAT, "old": report.old, "new": report.new, **counts, "groups": groups}, indent=2)


FORMATS = {"text": text, "markdown": markdown, "json": as_json}


def is_not_compared(effect: Effect) -> bool:
    return bool(effect.old_errors) and not effect.is_compared


def _plain(value: Data) -> Data:
    if not isinstance(value, tuple):
        return value
    plain = list(map(_plain, value))
    if isinstance(value, StateChange):
        plain[value._fields.index("arguments")] = {key: {"old": old, "new": new} for key, old, new in value.arguments}
    return dict(zip(value._fields, plain)) if hasattr(value, "_fields") else plain


def _total(report: Report) -> str:
    kinds = {
        "change": lambda each: each.states or (each.old_errors and each.is_compared),
        "may change": lambda each: each.unknown and not each.states,
        "fail": lambda each: each.errors,
        "not compared": is_not_compared,
    }
    counts = [f"{word}: {len(names):,}" for word, kind in kinds.items() if (names := report.hosts(kind))]
    found = f"{len(report.hosts()):,} of {_count(report.total, 'host')} affected ({', '.join(counts)})"
    return f"From {report.old} to {report.new}: {found if counts else 'no change on ' + _count(report.total, 'host')}."


def _heading(group: Group) -> str:
    return f"{_count(len(group.hosts), 'host')}: {_summary(group.variants[0][0])}"


def _summary(effect: Effect) -> str:
    if not effect.is_compared:
        return "the tree no longer compiles" if effect.errors else "not compared, as neither revision compiles"
    if effect.old_errors:
        return "the tree compiles again, so all its states are applied"
    files = [each for state in effect.states for each in state.files if each.kind != "left"]
    phrases = [f"{_count(len(effect.errors), 'state')} would fail"] * bool(effect.errors)
    phrases += map(_file_phrase, files) if len(files) < _SHOWN_PHRASES else [f"{len(files)} files change"]
    for kind in _MARKS:
        states = [each for each in effect.states if each.kind == kind and (kind != "changed" or not each.files)]
        phrases += [f"{_count(len(states), 'state')} {kind}"] * bool(states)
    reactions = list(dict.fromkeys(map(_reaction_phrase, effect.reactions)))
    phrases += reactions if len(reactions) < _SHOWN_PHRASES else [f"{len(reactions)} states react"]
    return ", ".join([*phrases, *["some states are unknown"] * bool(effect.unknown)])


def _file_phrase(change: FileChange) -> str:
    name = change.path.rpartition("/")[2]
    if change.kind != "changed":
        return f"{name} is {'no longer managed' if change.kind == 'left' else change.kind}"
    return f"{name} changes{' ' + _count(change.lines, 'line') if change.lines else ''}"


def _reaction_phrase(reaction: Reaction) -> str:
    subject = reaction.name if reaction.function.startswith("service.") else reaction.id
    may = "may " + re.sub(r"s\b", "", reaction.does.replace("is applied", "be applied"))
    return f"{subject} {reaction.does if reaction.is_certain else may}"


def _painted(group: Group, style: Style) -> Iterator[tuple[str | None, str]]:
    return ((_COLOURS.get(mark), line) for mark, line in _body(group, style, "terminal"))


def _body(group: Group, style: Style, form: str) -> Iterator[tuple[str, str]]:
    """Yield lines with the marks that colour them. A forge colours only those that begin with theirs."""
    variants = group.variants if style.state_verbose else group.variants[:_SHOWN_VARIANTS]
    for effect, names in variants:
        if len(group.variants) > 1:
            yield "@", f"@@ on {_some(names, style)}"
        for mark, depth, whole in _lines(effect, style):
            indent = "    " * depth if form == "terminal" or not mark else ""
            yield from ((mark, indent + line) for line in whole.split("\n"))
    if left := len(group.variants) - len(variants):
        yield "@", f"@@ and {left:,} more with other values, which --verbose shows"


def _lines(effect: Effect, style: Style) -> Iterator[tuple[str, int, str]]:
    for error in effect.errors:
        yield "!", 0, f"! {error}"
    for error in effect.old_errors:
        yield "@", 0, f"{'before' if effect.is_compared else 'before and after'}: {error}"
    shown: set[FileChange] = set()  # many states may read one module
    for state in effect.states:
        name = f" {state.name}" if state.name != state.id else ""
        notes = [state.where, *["renamed"] * (state.kind == "renamed"), *["unknown"] * state.unknown]
        yield (mark := _MARKS[state.kind]), 0, f"{mark} {state.id}: {state.function}{name}  ({', '.join(notes)})"
        for key, old, new in state.arguments:
            yield "", 1, f"{key}: {_values(old, new, state.kind)}"
        for change in (*state.files, *state.inputs):
            yield from _file_lines(
                change._replace(diff=None, note="as above") if change in shown else change, state, style
            )
            shown.add(change)
    for reaction in effect.reactions:
        command = f": {reaction.name}" if reaction.does == "runs" and reaction.name != reaction.id else ""
        yield ">", 0, f"> {_reaction_phrase(reaction)}, after {', '.join(reaction.after)}{command}"
    for unknown in effect.unknown:
        states = f"; unknown: {_some(unknown.states, style)}" if unknown.states else ""
        yield "?", 0, f"? {unknown.where}: {unanswered(unknown.what)}, and what it decides may change{states}"


def _values(old: str | None, new: str | None, kind: str) -> str:
    if kind == "added":
        return str(new)
    return (
        f"{old} (changed)"
        if old == new
        else f"{'(none)' if old is None else old} -> {'(none)' if new is None else new}"
    )


def _file_lines(change: FileChange, state: StateChange, style: Style) -> Iterator[tuple[str, int, str]]:
    if change.path != state.name or change.note or not change.diff:
        phrase = change.path + _file_phrase(change).removeprefix(change.path.rpartition("/")[2])
        yield "", 1, f"{phrase}: {change.note}" if change.note else phrase
    lines = change.diff.removesuffix("\n").split("\n") if change.diff else []
    shown = lines if style.state_verbose else lines[:_SHOWN_LINES]
    yield from ((line[0], 1, line) for line in shown)
    if len(shown) < len(lines):
        yield "@", 1, f"@@ and {_count(len(lines) - len(shown), 'more line')}, which --verbose shows"


def _some(names: Data, style: Style) -> str:
    shown = names if style.state_verbose else names[:_SHOWN_HOSTS]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ,.:()/-]|_", lambda mark: f"&#{ord(mark[0])};", printable(text).replace("\n", " "))
