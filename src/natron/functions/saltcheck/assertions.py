"""What a test can assert about a function's return. The messages are Salt's, since scripts search for them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from natron.util.data import ABSENT, Data, kind_of, traverse


class Kind(NamedTuple):
    holds: Callable[[Data, Data], bool]  # of the expected value and the returned one, in that order
    sign: str
    failure: str
    discreet: str  # the failure, without the values
    takes_value: bool = True


def _ordering(holds: Callable[[Data, Data], bool], sign: str) -> Kind:
    return Kind(holds, sign, f"{{0}} is not {sign} {{1}}", f"Result is not such that expected {sign} returned")


def _single(holds: Callable[[Data], bool], sign: str, failure: str, discreet: str) -> Kind:
    return Kind(lambda _, value: holds(value), sign, failure, discreet, takes_value=False)


def _differs(expected: Data, value: Data) -> bool:
    """YAML reads the mode 0644 as 644, and a negative assertion must not pass for that alone."""
    is_padded = isinstance(value, str) and value.isdecimal() and value.lstrip("0") == expected
    return bool(expected != value and not is_padded)


def _lacks(part: Data, whole: Data) -> bool:
    items = () if isinstance(whole, str) else whole
    return part not in whole and all(_differs(*_comparable(part, each)) for each in items)


KINDS = {
    "assertEqual": Kind(operator.eq, "==", "{0} is not equal to {1}", "Result is not equal"),
    "assertNotEqual": Kind(_differs, "!=", "{0} is equal to {1}", "Result is equal"),
    "assertTrue": _single(lambda value: value is True, "True is", "{1} not True", "Result not True"),
    "assertFalse": _single(
        lambda value: value is False or value == "", "False is", "{1} not False", "Result not False"
    ),
    "assertIn": Kind(lambda part, whole: part in whole, "IN", "{0} not found in {1}", "Result not found"),
    "assertNotIn": Kind(_lacks, "NOT IN", "{0} was found in {1}", "Result was found"),
    "assertGreater": _ordering(operator.gt, ">"),
    "assertGreaterEqual": _ordering(operator.ge, ">="),
    "assertLess": _ordering(operator.lt, "<"),
    "assertLessEqual": _ordering(operator.le, "<="),
    "assertEmpty": _single(operator.not_, "IS EMPTY", "{1} is not empty", "Result is not empty"),
    "assertNotEmpty": _single(bool, "IS NOT EMPTY", "value is empty", "value is empty"),
}


class Assertion(NamedTuple):
    name: str
    expected: Data
    section: Data
    delimiter: str
    print_result: bool

    def judge(self, returned: Data) -> tuple[str, str]:
        """Return the status, and the comparison in words."""
        kind = KINDS[self.name]
        found = returned if self.section is None else traverse(returned, self.section, ABSENT, self.delimiter)
        if found is ABSENT:  # or a misspelt one would satisfy every negative assertion
            return f"Fail: the return has no section {self.section}", "not compared"
        is_ordered = self.name.startswith(("assertGreater", "assertLess"))
        expected, value = _comparable(self.expected, found, is_ordered=is_ordered)
        words = [str(expected)] * kind.takes_value + [kind.sign, str(value) if self.print_result else "hidden"]
        try:
            passed = kind.holds(expected, value)
            failure = kind.failure.format(expected, value) if self.print_result else kind.discreet
        except TypeError:
            passed, failure = False, f"{self.name} cannot compare {kind_of(expected)} with {kind_of(value)}"
        return "Pass" if passed else f"Fail: {failure}", " ".join(words)


def _comparable(expected: Data, value: Data, *, is_ordered: bool = False) -> tuple[Data, Data]:
    """YAML and commands disagree about what is text, so the types are matched where that loses nothing."""
    if isinstance(value, bool):
        return {"true": True, "false": False}.get(str(expected).lower(), expected), value
    if isinstance(value, (int, float)):
        return _number(expected), value
    if isinstance(value, str) and isinstance(expected, (int, float)):
        return (expected, _number(value)) if is_ordered else (str(expected), value)
    return expected, list(value) if isinstance(value, tuple) else value


def _number(value: Data) -> Data:
    for kind in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return kind(value)
    return value
