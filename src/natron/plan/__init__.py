"""What a state yields. A state reads the host and describes changes; only the engine performs them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Union

from natron.errors import Error
from natron.util.data import Data

Report = dict[str, Data]  # Salt's `changes`
JID = "__jid__"  # in a report: the job that the state has started, which goes beside its changes


class Diff(NamedTuple):
    """A before and an after in a report. Two blobs are shown as a unified diff, other values as old and new."""

    old: Data
    new: Data


class Undo(NamedTuple):
    """The state that reverses a change which is not to a file. Of a run's changes to one aspect, the first counts."""

    name: str
    aspect: str
    state: str
    before_files: bool = False
    triggered: bool = False
    arguments: dict[str, Data] | None = None  # for the state; plain data, as the journal keeps it in JSON


class Change(NamedTuple):
    """One thing to do."""

    summary: str  # imperative; becomes the comment in both modes
    action: Callable[[], Report | None]  # a returned report replaces `expected`; {} means that nothing changed
    expected: Report
    paths: tuple[str, ...] = ()  # the files that the action touches; a plan performs such an action, in memory
    quiet: bool = False  # reported, but no reason for `watch` or `onchanges` to fire
    undo: Undo | None = None


class Missing(NamedTuple):
    """What an earlier state may yet provide. A dry run assumes it; a real run fails before its first write."""

    what: str
    hint: str | None = None
    is_path: bool = False  # a plan would have seen an earlier state make it; a service made by a file, it would not


class Note(NamedTuple):
    """A line for the comment. It changes nothing, though it may have something to report."""

    text: str
    report: Report | None = None


class Failure(NamedTuple):
    """A part that cannot be done. The other steps still are, and then the state fails."""

    error: Error


Step = Union[Change, Missing, Note, Failure]
Plan = Iterator[Step]


def nested(key: str, plan: Plan) -> Plan:
    """Report the changes of `plan` below `key`."""
    for step in plan:
        yield _nest(key, step) if isinstance(step, Change) else step


def _nest(key: str, change: Change) -> Change:
    def action() -> Report | None:
        report = change.action()
        return {key: report} if report else report

    return change._replace(action=action, expected={key: change.expected} if change.expected else {})
