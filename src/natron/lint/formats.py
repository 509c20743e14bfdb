"""Findings as text for people, and as JSON or SARIF for programs."""

from __future__ import annotations

import json
import os
from collections import Counter
from pathlib import PurePath
from urllib.parse import quote

from natron import __version__
from natron.lint.findings import RULES, UNRENDERED, UNSUPPORTED, Finding
from natron.report import Style, printable
from natron.util.data import Data

_COLOURS = {"error": "red", "warning": "yellow", "note": "dim"}


def text(findings: list[Finding], style: Style) -> str:
    lines = []
    for each in findings:
        place = f"{each.where._replace(file=_near(each.where.file))}: " if each.where.file else ""
        only = f" (as {', '.join(each.only_as)})" if each.only_as else ""
        label = style.paint(_COLOURS[each.severity], f"{each.severity}[{each.rule}]")
        lines.append(f"{printable(place)}{label}: {printable(each.message)}{only}")
        lines += [printable(f"{each.where.line:5} | {each.where.text}")] * bool(each.where.text)
        lines.append(f"fix: {printable(each.fix)}\n")
    counts = Counter(each.severity for each in findings)
    total = f"{counts['error']} errors, {counts['warning']} warnings, {counts['note']} things unchecked"
    lacking = [f"  {printable(message)}" for message in _unsupported(findings)]
    verdict = "natron supports every state, function and option that was checked."
    if lacking:
        verdict = "natron does not support:"
    elif any(each.rule in UNRENDERED for each in findings):
        verdict = "none yet, since what did not render could not be checked."
    return "\n".join([*lines, total, style.paint("bold", f"Verdict: {verdict}"), *lacking])


def as_json(findings: list[Finding], style: Style) -> str:
    rows = [{**each._asdict(), "file": _near(each.where.file), "line": each.where.line} for each in findings]
    listed = [{key: value for key, value in row.items() if key != "where"} for row in rows]
    return json.dumps({"findings": listed, "unsupported": _unsupported(findings)}, indent=2)


def sarif(findings: list[Finding], style: Style) -> str:
    rules = [
        {"id": rule, "help": {"text": fix}, "defaultConfiguration": {"level": level}}
        for rule, (level, fix) in RULES.items()
    ]
    driver = {"name": "natron", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_result, findings))}
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)


FORMATS = {"text": text, "json": as_json, "sarif": sarif}


def _result(finding: Finding) -> dict[str, Data]:
    location = {"artifactLocation": {"uri": quote(PurePath(_near(finding.where.file)).as_posix())}}
    region = {"region": {"startLine": finding.where.line}} if finding.where.line else {}
    return {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": f"{finding.message}. Fix: {finding.fix}"},
        "locations": [{"physicalLocation": {**location, **region}}] if finding.where.file else [],
    }


def _unsupported(findings: list[Finding]) -> list[str]:
    return sorted({each.message for each in findings if each.rule in UNSUPPORTED})


def _near(file: str) -> str:
    return file.removeprefix(os.getcwd() + os.sep)
