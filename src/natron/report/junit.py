"""Test results as JUnit XML, in the form that GitLab, Jenkins and GitHub's actions read."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple
from xml.etree import ElementTree

Verdict = Literal["passed", "failure", "error", "skipped"]  # an error is a test that could not be run

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Case(NamedTuple):
    group: str
    name: str
    verdict: Verdict
    message: str = ""
    seconds: float = 0


def as_xml(suites: Mapping[str, Sequence[Case]]) -> str:
    root = ElementTree.Element("testsuites", _totals([case for cases in suites.values() for case in cases]))
    for name, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", {"name": name, **_totals(cases)})
        for case in cases:
            group = ".".join(filter(None, [name, case.group]))
            element = ElementTree.SubElement(
                suite, "testcase", classname=group, name=case.name, time=f"{case.seconds:.4f}"
            )
            if case.verdict != "passed":
                ElementTree.SubElement(
                    element, case.verdict, message=case.message.partition("\n")[0]
                ).text = case.message
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    kinds = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {key: str(sum(case.verdict == kind for case in cases)) for key, kind in kinds.items()}
    return {"tests": str(len(cases)), **counts, "time": f"{sum(case.seconds for case in cases):.4f}"}
