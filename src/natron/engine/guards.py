"""Commands and functions that decide about a state: `onlyif`, `unless`, `creates` and `check_cmd`."""

from __future__ import annotations

import os
import time

from natron.arguments import BadArgument, TextOrFalse, signature
from natron.engine import slots
from natron.engine.keywords import INHERITED
from natron.errors import Error
from natron.host import Host
from natron.plan.result import Low, Result
from natron.util.data import Data, as_list, traverse

KEYS = frozenset({"onlyif", "unless", "creates", "cmd_opts_exclude", *INHERITED})  # all that they read
WAITING_S = 1  # a guard that takes longer may have waited for another process to change something
_REDEFINING = ("env", "prepend_path", "shell")  # with these, a familiar word may name any program


def objection(host: Host, low: Low) -> str | None:
    """Return why the state is not to run, if a guard says so."""
    if low.keys().isdisjoint(("onlyif", "unless", "creates")):
        return None
    paths = as_list(low.get("creates"))
    if low.get("creates") is not None and all(host.files.exists(str(path)) for path in paths):
        return f"{paths[0]} exists" if len(paths) == 1 else "All files in creates exist"
    if host.current.unsettled and ("onlyif" in low or "unless" in low) and _cannot_start(host, low):
        return None  # An earlier state may provide what is lacking, so a dry run assumes that this one runs.
    if not all(_passes(host, low, "onlyif", check) for check in _checks(low, "onlyif")):
        return "onlyif condition is false"
    if (checks := _checks(low, "unless")) and all(_passes(host, low, "unless", check) for check in checks):
        return "unless condition is true"
    return None


def verdict(host: Host, low: Low, result: Result) -> Result:
    """Let `check_cmd` decide whether a state that has run succeeded."""
    passed = all(_passes(host, low, "check_cmd", check) for check in as_list(low["check_cmd"]))
    comment = f"check_cmd determined the state {'succeeded' if passed else 'failed'}"
    return result._replace(result=passed, comment=comment, error=None)


def umask(low: Low) -> int:
    text = str(low["umask"])
    if not (0 < len(text) <= 4 and set(text) <= set("01234567")):
        raise BadArgument("umask", f"{text} is not a umask", hint='use octal digits, such as "022"')
    return int(text, 8)


def _checks(low: Low, guard: str) -> list[Data]:
    """Leave out what a template has left empty. A shell would call "" a success."""
    return [check for check in as_list(low[guard]) if check not in ("", {}, None)] if guard in low else []


def _cannot_start(host: Host, low: Low) -> bool:
    from natron.host.identity import identity

    excluded = as_list(low.get("cmd_opts_exclude"))
    user, folder = (None if key in excluded else low.get(key) for key in ("runas", "cwd"))
    try:
        identity(user)
    except Error:
        return True
    return bool(folder) and not os.path.isdir(str(folder))  # The real disk, where the command would run.


def _passes(host: Host, low: Low, guard: str, check: Data) -> bool:
    if isinstance(check, bool):
        return check
    from natron.host.queries import answer_without_shell, only_reads

    if isinstance(check, str) and only_reads(check) and not any(map(low.get, _REDEFINING)):
        started = time.monotonic()
        answer = answer_without_shell(host, check) if low.keys().isdisjoint(INHERITED) else None
        passes = _command_passes(host, low, check) if answer is None else answer
        if time.monotonic() - started > WAITING_S:
            host.changed()
        return passes
    try:
        return _function_passes(host, guard, check) if isinstance(check, dict) else _command_passes(host, low, check)
    finally:
        host.changed()


def _function_passes(host: Host, guard: str, check: dict[str, Data]) -> bool:
    keywords = dict(slots.fill(host, check, check.keys()))
    if "fun" not in keywords:
        raise BadArgument(guard, f"{guard} has a mapping without `fun`", hint="quote a command that contains `: `")
    function, positionals, key = keywords.pop("fun"), keywords.pop("args", None), keywords.pop("get_return", None)
    outer, host.retcode = host.retcode, 0
    try:
        value = host.functions[str(function)](*as_list(positionals), **{str(k): v for k, v in keywords.items()})
        failed = host.retcode  # as when the command of cmd.run prints something, and fails
    finally:
        host.retcode = outer
    return not failed and bool(value if key is None else traverse(value, str(key)))


def _command_passes(host: Host, low: Low, command: Data) -> bool:
    excluded = as_list(low.get("cmd_opts_exclude"))
    given = {key: low[key] for key in INHERITED if low.get(key) is not None and key not in excluded}
    if low["state"] == "user":
        given.pop("shell", None)  # there it is the account's login shell
    if "umask" in given:
        given["umask"] = umask(low)
    return bool(signature(_succeeds).bind(host, [str(command)], given)())


def _succeeds(
    host: Host,
    command: str,
    *,
    cwd: TextOrFalse | None = None,
    env: Data = None,
    prepend_path: str | None = None,
    runas: TextOrFalse | None = None,
    shell: TextOrFalse | None = None,
    success_retcodes: list[str] | None = None,
    timeout: float | None = None,
    umask: int | None = None,
) -> bool:
    from natron.host.shell import Variables, run_shell

    variables = Variables.parse(env if isinstance(env, (list, dict)) else None)
    if prepend_path:
        rest = variables.get("PATH") or host.environment.current().get("PATH", "")
        variables["PATH"] = f"{prepend_path}{os.pathsep}{rest}"
    done = run_shell(host, command, shell=shell, cwd=cwd, env=variables, user=runas, umask=umask, timeout=timeout)
    return str(done.retcode) in ("0", *(success_retcodes or ()))
