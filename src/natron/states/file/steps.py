"""Changes that many states are made of."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from natron.drivers.files.paths import refuse_root
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Missing, Plan, Report, Undo
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.drivers.files.documents import Document


def change(
    summary: str,
    action: Callable[[], object],
    report: Report,
    *paths: str,
    predicted: Report | None = None,
    undo: Undo | None = None,
) -> Change:
    """Describe an action whose report is known beforehand. A dry run reports `predicted`, where Salt's differs."""

    def act() -> Report | None:
        action()
        return None if predicted is None else report

    return Change(summary, act, report if predicted is None else predicted, paths, undo=undo)


def missing_user(user: str) -> Missing:
    return Missing(f"user {user}", hint="require the state that makes the user")


def assumed(summary: str) -> Change:
    """Stand for what cannot be planned until something missing is there. It follows a Missing, so it never runs."""
    return Change(summary, dict, {})


def removal(host: Host, path: str, report: Report, predicted: Report | None = None) -> Change:
    refuse_root(host, path)
    if os.path.basename(path) in (os.curdir, os.pardir):  # it could be emptied, and then not removed
        raise Error(f"refusing to remove {path}", hint="name the folder itself")
    return change(f"remove {path}", partial(host.files.remove, path), report, path, predicted=predicted)


def plan_rewrite(
    host: Host, document: Document, new: str, report: Report, *, predicted: Report | None = None, backup: Data = None
) -> Plan:
    """Plan to give a document a new text, unless it has it."""
    if new != document.text:
        save = partial(document.save, host, new, backup)
        yield change(f"edit {document.path}", save, report, *document.touched(backup), predicted=predicted)
