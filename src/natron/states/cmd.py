"""Run commands and scripts."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from typing import NamedTuple

from natron.arguments.values import flag
from natron.drivers.command import Options, Outcome, execute, execute_in_root, execute_script
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Note, Plan, Report
from natron.util.data import Data, as_list

__all__ = ["call", "run", "script", "wait", "wait_call", "wait_script", "watch"]


class Stateful(NamedTuple):
    """Whether the command says itself what it changed, and the command that stands in for it in a dry run."""

    enabled: bool = False
    test_name: str | None = None

    @classmethod
    def parse(cls, value: Data) -> Stateful:
        parts = [part for part in as_list(value) if isinstance(part, Mapping)]
        return cls(
            bool(parts) or flag(value), next((str(part["test_name"]) for part in parts if "test_name" in part), None)
        )


class Judging(NamedTuple):
    """How a command's outcome is read.

    stateful: The command prints JSON, or a last line such as `changed=yes comment='done'`. Given as
        `[{test_name: COMMAND}]`, a dry run runs that command in its place.
    ignore_timeout: Running out of time is no failure.
    """

    stateful: Stateful = Stateful()
    ignore_timeout: bool = False


class Script(NamedTuple):
    """A script to fetch.

    source: Its URL. By default it is the first word of the name.
    args: Its arguments. By default they are the other words of the name.
    defaults: Variables for the template.
    context: Variables for the template, over the defaults.
    """

    source: str | None = None
    args: Data = None
    defaults: Data = None
    context: Data = None


def run(
    host: Host,
    name: str,
    *,
    options: Options,
    judging: Judging,
    root: str | None = None,
    triggered: bool = False,
    dry_run: bool = False,
) -> Plan:
    """Run a command in a shell.

    root: Run it in this chroot.
    Example: {name: make install, cwd: /opt/app, creates: /usr/local/bin/app}
    """
    options = _in_shell(options)

    def perform(command: str) -> Outcome:
        return execute_in_root(host, root, command, options) if root else execute(host, command, options)

    yield from _plan(name, f"run {name.strip()}", perform, {"cmd": name}, judging, dry_run)


def wait(
    host: Host,
    name: str,
    *,
    options: Options,
    judging: Judging,
    root: str | None = None,
    triggered: bool = False,
    dry_run: bool = False,
) -> Plan:
    """Run a command only when a watched state has changed.

    Example: {name: newaliases, watch: [{file: /etc/aliases}]}
    """
    if triggered:
        yield from run(host, name, options=options, judging=judging, root=root, dry_run=dry_run)


watch = wait


def script(
    host: Host,
    name: str,
    *,
    script: Script,
    options: Options,
    judging: Judging,
    triggered: bool = False,
    dry_run: bool = False,
) -> Plan:
    """Fetch a script and run it.

    Example: {name: setup, source: salt://app/setup.sh, args: --quiet}
    """
    yield from _plan_script(host, name, script, options, judging, dry_run)


def wait_script(
    host: Host,
    name: str,
    *,
    script: Script,
    options: Options,
    judging: Judging,
    triggered: bool = False,
    dry_run: bool = False,
) -> Plan:
    """Fetch a script and run it, only when a watched state has changed.

    Example: {name: salt://app/migrate.sh, watch: [{pkg: app}]}
    """
    if triggered:
        yield from _plan_script(host, name, script, options, judging, dry_run)


def call(host: Host, name: str, *, func: Data, args: Data = (), kws: Data = None, triggered: bool = False) -> Plan:
    """Call a Python function that a `#!py` file put into the state.

    Example: {name: greet, func: greet, args: [world]}
    """
    if not callable(func):
        raise Error("func is not a Python function", hint="to call an execution function, use module.run")

    def perform() -> Report:
        value = func(*args or (), **kws or {})
        plain = {"changes": {"retval": value}, "result": value is None or value}
        said: Report = value if isinstance(value, dict) else plain
        changes: Report = said.get("changes") or {}
        if not said.get("result", True):
            raise Error(str(said.get("comment") or f"{name} returned {value!r}"), report=changes)
        return changes

    yield Change(f"call {name}", perform, {})


def wait_call(host: Host, name: str, *, func: Data, args: Data = (), kws: Data = None, triggered: bool = False) -> Plan:
    """Call a Python function only when a watched state has changed.

    Example: {name: greet, func: greet, watch: [{file: /etc/motd}]}
    """
    if triggered:
        yield from call(host, name, func=func, args=args, kws=kws)


def _in_shell(options: Options) -> Options:
    return options._replace(python_shell=options.python_shell is not False)


def _plan_script(host: Host, name: str, script: Script, options: Options, judging: Judging, dry_run: bool) -> Plan:
    if not all(isinstance(given or {}, Mapping) for given in (script.context, script.defaults)):
        raise Error("context and defaults must be mappings")
    context = {**(script.defaults or {}), **(script.context or {})}

    def perform(line: str) -> Outcome:
        first, _, rest = line.strip().partition(" ")
        source = script.source if script.source and line == name else first
        return execute_script(host, source, script.args or rest, _in_shell(options), context)

    yield from _plan(name, f"run the script {script.source or name}", perform, {}, judging, dry_run)


def _plan(
    name: str, summary: str, perform: Callable[[str], Outcome], expected: Report, judging: Judging, dry_run: bool
) -> Plan:
    if judging.stateful.enabled:
        expected = {}  # Only the command can say whether it changes anything.
    if dry_run and judging.stateful.test_name:
        expected, comment = _judge(perform(judging.stateful.test_name), judging)
        if comment:
            yield Note(comment)
        if not expected:
            return
    yield Change(summary, lambda: _judge(perform(name), judging)[0], expected)


def _judge(outcome: Outcome, judging: Judging) -> tuple[Report, str]:
    """Return the changes, and the comment that a stateful command gave."""
    report, comment = outcome.report(), ""
    if outcome.stopped:
        if judging.ignore_timeout and "timed out" in outcome.stopped:
            return {**report, "retcode": 0}, comment
        raise Error(outcome.stopped, report=report)
    if judging.stateful.enabled:
        report, comment = _read_stateful(outcome)
    if outcome.retcode:
        raise Error(comment or f"the command exited with {outcome.retcode}", report=report)
    return report, comment


def _read_stateful(outcome: Outcome) -> tuple[Report, str]:
    import json

    try:
        said, stdout = json.loads(outcome.stdout or "{}"), ""
    except ValueError:
        stdout, _, last = outcome.stdout.rpartition("\n")
        try:
            said = dict(word.split("=", 1) for word in shlex.split(last))
        except ValueError:
            said = None
    if not isinstance(said, dict):
        hint = "print a JSON object, or a last line such as: changed=yes comment='what was done'"
        raise Error("the stateful command did not say what it changed", hint=hint, report=outcome.report())
    comment, changed = str(said.pop("comment", "")), str(said.get("changed", "no")).lower()
    if changed not in ("yes", "true", "1", "no", "false", "0"):
        raise Error(f"the stateful command said changed={changed}", hint="say yes or no", report=outcome.report())
    return ({**said, **outcome.report(), "stdout": stdout} if changed in ("yes", "true", "1") else {}), comment
