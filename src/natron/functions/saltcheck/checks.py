"""One test: read it as it was written, and run it."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from natron.errors import Error, Unavailable, Where, as_error, did_you_mean
from natron.functions.saltcheck.assertions import KINDS, Assertion
from natron.host import Host
from natron.report import is_state_run
from natron.util.data import Data, kind_of, merge

SET_UP, INVALID = "saltcheck.state_apply", "Fail - invalid test"
_OF_AN_ASSERTION = "assertion expected_return assertion_section assertion_section_delimiter".split()
_ANYWHERE = "print_result description comment".split()
_OF_A_TEST = "module_and_function args kwargs assertions pillar_data grain_data output_details skip".split()
_KINDS = {str: "text", list: "a list", dict: "a mapping", bool: "true or false"}

Result = dict[str, Data]


class Written(NamedTuple):
    """A test, or one of its assertions, with its place."""

    data: Data
    locate: Callable[[Sequence[Data]], Where | None]
    path: tuple[Data, ...] = ()

    def error(self, message: str, *keys: Data, hint: str | None = None) -> Error:
        return Error(message, hint=hint, where=self.locate((*self.path, *keys)))

    def get(self, key: str, kind: type = object, default: Data = None) -> Data:
        """Older tests write `expected-return` and `pillar-data`."""
        key = key if key in self.data else key.replace("_", "-")
        if (value := self.data.get(key)) is None or (value == "" and kind is not object):
            return default
        if not isinstance(value, kind):
            raise self.error(f"{key} must be {_KINDS[kind]}, not {kind_of(value)}", key)
        return value

    def review(self, known: Sequence[str]) -> None:
        """To ignore a key would check something other than what was meant."""
        if not isinstance(self.data, dict):
            raise self.error(f"this must be a mapping with keys such as {known[0]}, not {kind_of(self.data)}")
        for key in self.data:
            if str(key).replace("-", "_") not in known:
                raise self.error(f"{key} means nothing here", key, hint=did_you_mean(key, known))

    def is_set_up(self) -> bool:
        return isinstance(self.data, dict) and SET_UP in map(
            self.data.get, ("module_and_function", "module-and-function")
        )


def run(host: Host, test: Written) -> Result:
    started = time.monotonic()
    try:
        result = _run(host, test)
    except Error as error:
        result = {"status": INVALID, "reason": host.as_reported(error.describe())}
    seconds = 0.0 if result["status"] == "Skip" else round(time.monotonic() - started, 4)
    return {**{key: _hidden(host, value) for key, value in result.items()}, "duration": seconds}


def _run(host: Host, test: Written) -> Result:
    test.review([*_OF_A_TEST, *_OF_AN_ASSERTION, *_ANYWHERE])
    if test.get("skip", bool):
        return {"status": "Skip"}
    if not (name := test.get("module_and_function", str)):
        raise test.error("the test has no module_and_function")
    args, kwargs, assertions = test.get("args", list, []), test.get("kwargs", dict, {}), _assertions(test)
    with_details = test.get("output_details", bool, host.options.saltcheck_output_details)
    host.secrets.learn_typed([args, kwargs, test.get("pillar_data")])
    subject = _subject(host, test)
    try:
        function = subject.functions[name]
    except Unavailable as error:
        raise test.error(error.message, "module_and_function", hint=error.explain()) from None
    try:
        returned = _call(subject, function, args, kwargs)
    except Exception as exception:
        problem = as_error(exception)
        reason = problem if problem.where else test.error(problem.message, hint=problem.hint)
        return {"status": f"Fail: {name} could not be run", "reason": host.as_reported(reason.describe())}
    if name == SET_UP and subject.retcode:
        return {"status": "Fail: the states were not applied", "reason": _why_not_applied(returned)}
    results = []
    for assertion in assertions:
        status, comparison = assertion.judge(returned)
        details = (
            {**_described(name, args, assertion.section), "saltcheck assertion": comparison} if with_details else {}
        )
        results.append({"status": status, **details})
    if not test.get("assertions"):
        return results[0] if results else {"status": "Pass"}
    status = "Pass" if all(each["status"] == "Pass" for each in results) else "Fail"
    return {**{f"assertion{number}": each for number, each in enumerate(results, 1)}, "status": status}


def _assertions(test: Written) -> list[Assertion]:
    listed = test.get("assertions", list, [])
    parts = [test._replace(data=each, path=(*test.path, "assertions", index)) for index, each in enumerate(listed)]
    for part in parts:
        part.review([*_OF_AN_ASSERTION, *_ANYWHERE])
    own = next((key for key in _OF_AN_ASSERTION if test.get(key) is not None), None)
    if parts and own:
        raise test.error(f"the test has both {own} and assertions", own, hint="move it into the list")
    if test.is_set_up() and not parts and not own:
        return []
    return [_assertion(part, test.get("print_result", bool, True)) for part in parts or [test]]


def _assertion(part: Written, print_result: bool) -> Assertion:
    if (name := part.get("assertion", str)) not in KINDS:
        problem = f"there is no assertion {name}" if name else "the test has no assertion"
        raise part.error(problem, "assertion", hint=did_you_mean(name, KINDS) or f"use {', '.join(KINDS)}")
    if (expected := part.get("expected_return")) is None and KINDS[name].takes_value:
        raise part.error(f"{name} needs an expected_return", "assertion")
    section, delimiter = part.get("assertion_section"), part.get("assertion_section_delimiter", str) or ":"
    return Assertion(name, expected, section, delimiter, part.get("print_result", bool, print_result))


def _subject(host: Host, test: Written) -> Host:
    """Return the host as this test alone sees it."""
    pillar, grains = test.get("pillar_data", dict, {}), test.get("grain_data", dict, {})
    if not pillar and not grains:
        return host
    return host.variant({"grains": merge(host.options.grains, grains)}, pillar)


def _call(host: Host, function: Callable[..., Data], args: Sequence[Data], kwargs: Mapping[Data, Data]) -> Data:
    host.retcode = 0
    own = getattr(function, "signature", None)
    if own and hasattr(getattr(function, "function", None), "on_failure"):
        return own.bind(host, args, kwargs)()  # it would answer False to an error, which satisfies assertFalse
    return function(*args, **kwargs)


def _why_not_applied(returned: Data) -> str:
    if not is_state_run(returned):
        return "\n".join(map(str, returned))
    return "\n".join(f"{each['name']}: {each['comment']}" for each in returned.values() if each["result"] is False)


def _described(name: str, args: Data, section: Data) -> Result:
    call = f"{name} {json.dumps(args, default=str)}"
    if section is None:
        return {"module.function [args]": call}
    return {"module.function [args] assertion_section": f"{call} {section}"}


def _hidden(host: Host, value: Data) -> Data:
    """Programs read the keys and the verdict, so a password that happens to be such a word must not break them."""
    if isinstance(value, dict):
        return {key: _hidden(host, each) for key, each in value.items()}
    if value in ("Pass", "Skip", "Fail", INVALID):
        return value
    rest = value.removeprefix("Fail: ")
    return value[: len(value) - len(rest)] + host.secrets.hide(rest)
