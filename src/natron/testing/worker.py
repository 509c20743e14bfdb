"""What runs in the disposable machine. It reports each step as a line of JSON, with its secrets already hidden."""

from __future__ import annotations

import json
import os
import signal
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from natron import config
from natron.drivers.services import wait_until
from natron.engine.apply import Names, Request, execute, named_or_top
from natron.errors import Error, Where, as_error
from natron.functions.saltcheck import files, runs
from natron.host import Host
from natron.plan.result import Outcome
from natron.report import Style, changes
from natron.report.highstate import split_tag
from natron.report.junit import Case, Verdict
from natron.runtime import Session
from natron.tree import find_sls
from natron.util.data import Data
from natron.util.folders import own_folders

MARK = "natron-test: "
STEPS = FIRST, SECOND, TESTS = "apply", "apply again", "saltcheck"
_BOOT_S = 120


class Job(NamedTuple):
    options: dict[str, Data]
    states: list[str]
    pillar: str  # a file, a folder or nothing
    boots: bool


def main(folder: str) -> None:
    """`folder` has the job, and is the worker's own."""
    with open(os.path.join(folder, "job.json"), encoding="utf-8") as stream:
        job = Job(*json.load(stream))
    report = os.fdopen(os.dup(1), "w")
    for number in range(3):  # what the formula's own Python prints is not searched for secrets
        os.dup2(os.open(os.devnull, os.O_RDWR), number)
    for ignored in (signal.SIGINT, signal.SIGQUIT):  # by a shell's background job, and so by all that it starts
        signal.signal(ignored, signal.SIG_DFL)
    for step, cases, warnings in _steps(job, folder):
        line = json.dumps([step, cases, warnings])
        print(f"\n{MARK}{line.replace(_pillar_link(folder), json.dumps(job.pillar)[1:-1])}", file=report, flush=True)


def _steps(job: Job, folder: str) -> Iterator[tuple[str, list[Case], list[str]]]:
    options = {**job.options, "config_dir": folder, "pillar_roots": {"base": _pillar_roots(job.pillar, folder)}}
    for step in STEPS:
        host = Session(config.with_defaults(options), own_folders())  # anew, as the next real run would be
        try:
            if job.boots and step == FIRST:
                _await_systemd(host)
            cases = _tests(host, job.states) if step == TESTS else _apply(host, job.states, step)
        except Exception as exception:
            cases = [Case(step, step, "error", as_error(exception).describe())]
        hide = host.secrets.hide
        cases = [case._replace(name=hide(case.name), message=hide(case.message)) for case in cases]
        yield step, cases, [hide(text) for text in host.logged]
        options["__secrets__"] = host.secrets.values()
        if step == FIRST and any(case.verdict != "passed" for case in cases):
            return


def _pillar_link(folder: str) -> str:
    return os.path.join(folder, "pillar", "under-test.sls")


def _pillar_roots(pillar: str, folder: str) -> list[str]:
    """A file such as pillar.example gets the name of an SLS and a top file, and may include those beside it."""
    if not pillar or os.path.isdir(pillar):
        return [pillar] if pillar else []
    os.mkdir(root := os.path.dirname(_pillar_link(folder)))
    os.symlink(pillar, _pillar_link(folder))
    with open(os.path.join(root, "top.sls"), "w", encoding="utf-8") as stream:
        stream.write("base: {'*': [under-test]}")
    return [root, os.path.dirname(pillar)]


def _await_systemd(host: Host) -> None:
    def is_up() -> bool:
        answer = host.run(["systemctl", "is-system-running"], check=False)
        return answer.stdout.strip() in ("running", "degraded")

    if not wait_until(is_up, _BOOT_S):
        raise Error(f"systemd has not started within {_BOOT_S} seconds", hint="--init none runs without it")


def _apply(host: Host, states: list[str], step: str) -> list[Case]:
    started, request = time.monotonic(), Request(test=False)
    outcomes = execute(host, request, named_or_top(request, Names(states)))
    if isinstance(outcomes, list):
        return [Case(step, "compile", "failure", "\n".join(outcomes), time.monotonic() - started)]
    if not outcomes:
        return [Case(step, "compile", "failure", "there are no states with this pillar, so nothing was tested")]
    return [_case(host, step, tag, outcome) for tag, outcome in outcomes.items()]


def _case(host: Host, step: str, tag: str, outcome: Outcome) -> Case:
    module, state_id, name, function = split_tag(tag)
    title = f"{state_id} ({module}.{function}{'' if name == state_id else f' {name}'})".partition("\n")[0]
    seconds, kind = outcome.get("duration", 0) / 1000, changes.verdict(outcome)
    if kind == "unchanged" or (kind == "changed" and step == FIRST):
        return Case(step, title, "passed", "", seconds)
    verdict: Verdict = "skipped" if kind == "skipped" else "failure"
    details = [line[4:] for line in changes.report({tag: outcome}, Style()).split("\n")[1:-1]]
    if kind == "failed" and module == "service" and host.grains.get("init") == "systemd":  # its log is about to be gone
        details += host.run(
            ["journalctl", f"--unit={name}", "--lines=15", "--output=cat"], check=False
        ).stdout.splitlines()
    return Case(step, title, verdict, "\n".join(["it changed again"] * (kind == "changed") + details), seconds)


def _tests(host: Host, states: list[str]) -> list[Case]:
    """Run the tests of what was applied, and those of the formula that belong to no SLS."""
    saltenv = host.current.saltenv
    applied = [(saltenv, name) for name in states] or runs.assigned(host)
    names, by_state = [name for _, name in runs.included(host, applied)], files.by_state(host, saltenv)
    free = [
        (saltenv, sls)
        for sls in by_state
        if any(files.is_within(sls, name) for name in names) and not find_sls(host.tree, sls, saltenv)
    ]
    _warn_of_misplaced(host, saltenv, names, by_state)
    results: Mapping[str, Data] = runs.results_of(host, [*applied, *free])
    return [case for name, tests in results.items() for case in runs.as_cases(tests, f"{TESTS}.{name}")]


def _warn_of_misplaced(host: Host, saltenv: str, states: list[str], by_state: Mapping[str, list[str]]) -> None:
    placed = {path for sls, paths in by_state.items() if sls for path in paths}
    formulas = {name.partition(".")[0] for name in states}
    for path in (each for each in host.tree.files(saltenv) if each.lower().endswith(".tst") and each not in placed):
        if (top := path.partition("/")[0]) in formulas or not find_sls(host.tree, top, saltenv):
            like = f"SLS/{host.options.saltcheck_test_location}/init.tst"
            message = f"these tests are not run, as their path is not like {like}"
            hint = "move the file, or set saltcheck_test_location in a configuration for -c"
            host.warn(Error(message, hint=hint, where=Where(host.tree.find(path, saltenv) or path)))
