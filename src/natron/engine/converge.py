"""Turn a plan into a result: by predicting it, or by performing it."""

from __future__ import annotations

from collections.abc import Mapping

from natron.errors import Error, Errors, Interrupted, as_error
from natron.host import Host
from natron.host.files import Blob
from natron.host.secrets import SECRET_DIFF
from natron.plan import JID, Change, Diff, Failure, Missing, Note, Plan, Report, Step
from natron.plan.result import Result
from natron.util.data import Data

MAX_COMMENT_LINES = 20
MAX_DIFFED_BYTES = 2 << 20


def converge(host: Host, plan: Plan, *, dry_run: bool) -> Result:
    steps = list(plan)  # every read precedes the first write, so both modes decide alike
    if not steps:
        return Result(True, "Already as declared")
    result = _predict(host, steps) if dry_run else _perform(host, steps)
    errors = [step.error for step in steps if isinstance(step, Failure)]
    if errors and not isinstance(result.error, Interrupted):
        changes = dict(result.changes)
        for error in errors:
            _merge(host, changes, error.report or {})
        return Result(False, result.comment, changes, Errors([*errors, *filter(None, [result.error])]))
    if JID in result.changes:
        result = _with_jid(result)
    quiet = {step.quiet for step in steps if isinstance(step, Change)} == {True}
    return result._replace(extra={"skip_req": True}) if quiet else result


def _with_jid(result: Result) -> Result:
    changes = dict(result.changes)
    jid = changes.pop(JID)
    return result._replace(changes=changes, extra={JID: jid} if jid else {})


def _predict(host: Host, steps: list[Step]) -> Result:
    for step in steps:
        if isinstance(step, Missing):
            host.executor.assume(step)
    lines, changes = [], {}  # type: list[str], Report
    for step in steps:
        if isinstance(step, Change):
            try:
                _merge(host, changes, host.executor.foresee(step))
            except (Error, OSError) as exception:
                return _cut_short(host, lines, changes, exception)
            lines.append(f"Would {step.summary}")
        elif isinstance(step, Missing):
            lines.append(f"Assuming that an earlier state provides {step.what}")
        elif isinstance(step, Note):
            lines.append(step.text)
            _merge(host, changes, step.report or {})
    return Result(True if all(isinstance(step, Note) for step in steps) else None, _comment(lines), changes)


def _perform(host: Host, steps: list[Step]) -> Result:
    for step in steps:
        if isinstance(step, Missing):
            raise Error(f"{step.what} does not exist", hint=step.hint)
    host.environment.remember()
    lines, changes = [], {}  # type: list[str], Report
    # Now, while all the old contents are still there.
    foreseen = [_shown(host, step.expected) if isinstance(step, Change) else None for step in steps]
    for step, expected in zip(steps, foreseen):
        if isinstance(step, Note):
            lines.append(step.text)
            _merge(host, changes, step.report or {})
        elif isinstance(step, Change):
            try:
                report = host.executor.perform(step)
            except (Exception, KeyboardInterrupt) as exception:
                return _cut_short(host, lines, changes, exception)
            finally:
                host.changed()
            lines.append(step.summary[:1].upper() + step.summary[1:])
            _merge(host, changes, (expected or {}) if report is None else report)
    return Result(True, _comment(lines), changes)


def _cut_short(host: Host, lines: list[str], changes: Report, exception: BaseException) -> Result:
    """What the steps before the failure have changed still counts."""
    error = as_error(exception)
    _merge(host, changes, error.report or {})
    return Result(False, _comment(lines), changes, error)


def _comment(lines: list[str]) -> str:
    more = len(lines) - MAX_COMMENT_LINES
    return "\n".join([*lines[:MAX_COMMENT_LINES], f"and {more} more"] if more > 1 else lines)


def _merge(host: Host, changes: Report, report: Mapping[str, Data]) -> None:
    for key, value in report.items():
        shown = _shown(host, value)
        if isinstance(shown, dict) and isinstance(changes.get(key), dict):
            _merge(host, changes[key], shown)
        else:
            changes[key] = shown


def _shown(host: Host, value: Data) -> Data:
    if isinstance(value, Diff):
        if isinstance(value.old, Blob) or isinstance(value.new, Blob):
            return _unified(host, value.old or Blob(b""), value.new or Blob(b""))
        return {"old": value.old, "new": value.new}
    return {key: _shown(host, item) for key, item in value.items()} if isinstance(value, dict) else value


def _unified(host: Host, old: Blob, new: Blob) -> str:
    from difflib import unified_diff

    if max(old.size(), new.size()) > MAX_DIFFED_BYTES:
        return f"Replace large file ({old.size()} bytes with {new.size()})"
    sides = [blob.read() for blob in (old, new)]
    if any(b"\0" in side for side in sides):
        return "Replace binary file"
    before, after = ([line.decode(errors="surrogateescape") for line in side.splitlines(True)] for side in sides)
    lines = unified_diff(before, after)
    text = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    # Whole, since the other side holds another secret, which we do not know.
    return SECRET_DIFF if host.secrets.found_in(text) else text
