"""The functions that run tests, and their reports."""

from __future__ import annotations

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from natron.compile.highstate import Highstate
from natron.compile.master_tops import assignments
from natron.engine.apply import Names, Request, execute, named_or_top, sound
from natron.errors import Error, did_you_mean
from natron.functions.saltcheck import checks, files
from natron.functions.saltcheck.checks import Result, Written
from natron.host import Host
from natron.tree import expand_sls, find_sls, sls_names
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.report.junit import Case, Verdict

State = tuple[str, str]  # an environment and an SLS name


def run_state_tests(
    host: Host,
    state: Names,
    saltenv: str | None = None,
    check_all: bool = False,
    only_fails: bool = False,
    junit: bool = False,
) -> Data:
    """Run the tests of the named SLS files, and of those that they include.

    check_all: Also run every other test in their folders.
    only_fails: Leave out the tests that passed or were skipped.
    junit: Return JUnit XML.
    Example: nginx,users
    """
    if not state:
        raise Error("name a state to test")
    states = [(saltenv or host.current.saltenv, name) for name in state]
    return _report(host, results_of(host, states, check_all), only_fails, junit)


run_state_tests_ssh = run_state_tests


def run_highstate_tests(host: Host, saltenv: str | None = None, only_fails: bool = False, junit: bool = False) -> Data:
    """Run the tests of what the top file assigns to this host.

    only_fails: Leave out the tests that passed or were skipped.
    junit: Return JUnit XML.
    """
    return _report(host, results_of(host, assigned(host, saltenv)), only_fails, junit)


def report_highstate_tests(host: Host, saltenv: str | None = None) -> Data:
    """Say which SLS files of the highstate have tests. The status is the number of those that have none."""
    high = _compiled(host, assigned(host, saltenv))
    tested = {(env, sls) for env in {env for env, _ in high.includes} for sls in files.by_state(host, env)}
    with_tests = [(env, sls) for env, sls in high.includes if (env, files.plain_name(sls)) in tested]
    untested = {(each.saltenv, each.sls) for declared in high.declarations.values() for each in declared} - {
        *with_tests
    }
    missing = [sls for env, sls in high.includes if (env, sls) in untested]
    host.retcode = min(len(missing), 255)
    report = {"Missing Tests": len(missing), "States missing tests": missing}
    return {"TEST REPORT RESULTS": {**report, "States with tests": [sls for _, sls in with_tests]}}


def run_test(host: Host, *, test: Data) -> Data:
    """Run one test that is given as data.

    Example: test='{module_and_function: test.echo, args: [hi], assertion: assertEqual, expected_return: hi}'
    """
    result = checks.run(host, Written(test, lambda path: None))
    host.retcode = int(_has_failed(result))
    return result


def state_apply(host: Host, state_name: Names, request: Request, **ignored: Data) -> Data:
    """Apply SLS files to set a test up, or to tidy after it, as `state.apply` does.

    Example: nginx.fixtures
    """
    return execute(host, request, named_or_top(request, state_name))


def assigned(host: Host, saltenv: str | None = None) -> list[State]:
    found = assignments(host.variant({"saltenv": saltenv}, {}) if saltenv else host)
    if not found:
        raise Error(f"the top file assigns nothing to {host.options.id}, so there is nothing to test")
    return [(each.saltenv, each.sls) for each in found]


def results_of(host: Host, states: Sequence[State], check_all: bool = False) -> dict[str, dict[str, Result]]:
    """Every file is read before any test runs, so that a faulty one leaves nothing half set up."""
    _ = host.pillar  # and with it the secrets
    tests: dict[str, dict[str, Written]] = {}
    found = cache(partial(files.by_state, host))
    for saltenv, name in dict.fromkeys(states):
        tests[f"{saltenv}:{name}" if name in tests else name] = _tests_of(host, saltenv, name, found, check_all)
    return {name: dict(_run_all(host, each)) for name, each in tests.items()}


def as_cases(results: Mapping[str, Result], group: str = "") -> Iterator[Case]:
    from natron.report.junit import Case

    for name, result in results.items():
        verdict: Verdict = "error" if "reason" in result else "failure" if _has_failed(result) else "passed"
        parts = [f"{key}: {each['status']}" for key, each in result.items() if isinstance(each, dict)]
        message = "\n".join(filter(None, [result["status"], result.get("reason"), *parts]))
        yield Case(group, name, "skipped" if result["status"] == "Skip" else verdict, message, result["duration"])


def included(host: Host, states: Sequence[State]) -> list[State]:
    """Return these and all that they include, by the names that their tests have."""
    return [(saltenv, files.plain_name(sls)) for saltenv, sls in _compiled(host, states).includes]


def _compiled(host: Host, states: Sequence[State]) -> Highstate:
    high = Highstate(host)
    for saltenv, name in states:
        high.add_sls(name, saltenv)
    return sound(high)


def _tests_of(
    host: Host, saltenv: str, state: str, found: Callable[[str], dict[str, list[str]]], check_all: bool
) -> dict[str, Written]:
    own = found(saltenv)
    names = [(saltenv, sls) for sls in own if sls == state or (check_all and files.is_within(sls, state))]
    if any(find_sls(host.tree, sls, saltenv) for sls in expand_sls(host.tree, state, saltenv)):
        names = [*included(host, [(saltenv, state)]), *names]
    elif not names:
        hint = did_you_mean(state, [*own, *sls_names(host.tree, saltenv)])
        raise Error(f"there is no SLS or test file {state} in the environment {saltenv}", hint=hint)
    return files.read(host, [(env, sls, path) for env, sls in dict.fromkeys(names) for path in found(env).get(sls, ())])


def _run_all(host: Host, tests: Mapping[str, Written]) -> Iterator[tuple[str, Result]]:
    """In parallel too, a step that sets up runs alone, after the tests before it and before those after it."""
    from natron.engine import parallel

    most = host.options.saltcheck_processes or os.cpu_count() or 1
    is_parallel = host.options.saltcheck_parallel and parallel.AVAILABLE and most > 1
    running: deque[tuple[str, parallel.Background]] = deque()

    def wait_until_only(left: int) -> Iterator[tuple[str, Result]]:
        while len(running) > left:
            key, process = running.popleft()
            yield key, process.wait() or {"status": "Fail", "reason": "its process gave no result", "duration": 0.0}

    for key, test in tests.items():
        if is_parallel and not test.is_set_up():
            yield from wait_until_only(most - 1)
            running.append((key, parallel.Background(partial(checks.run, host, test))))
        else:
            yield from wait_until_only(0)
            yield key, checks.run(host, test)
    yield from wait_until_only(0)


def _has_failed(result: Result) -> bool:
    return result["status"] not in ("Pass", "Skip")


def _report(host: Host, results: dict[str, dict[str, Result]], only_fails: bool, junit: bool) -> Data:
    every = [result for tests in results.values() for result in tests.values()]
    counts = Counter("Fail" if _has_failed(result) else result["status"] for result in every)
    summary = {
        "Execution Time": round(sum(result["duration"] for result in every), 4),
        "Passed": counts["Pass"],
        "Failed": counts["Fail"],
        "Skipped": counts["Skip"],
        "Missing Tests": sum(not tests for tests in results.values()),
    }
    host.retcode = int(bool(counts["Fail"]))
    if only_fails:
        failed = {name: {key: it for key, it in tests.items() if _has_failed(it)} for name, tests in results.items()}
        results = {name: tests for name, tests in failed.items() if tests}
    if junit:
        from natron.report.junit import as_xml

        return as_xml({name: list(as_cases(tests)) for name, tests in results.items()})
    return [*([{name: results[name]} for name in sorted(results)] or [{}]), {"TEST RESULTS": summary}]
