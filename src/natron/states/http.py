"""Checks of HTTP servers."""

from __future__ import annotations

from typing import NamedTuple

from natron.drivers.files.edits import regex
from natron.drivers.http import Request, retry
from natron.errors import Error
from natron.host import Host
from natron.host.urls import hide_credentials, shown
from natron.plan import Change, Plan, Report

__all__ = ["query", "wait_for_successful_query"]


class Expectation(NamedTuple):
    """What the answer must be.

    match: Text that the body holds.
    status: The status, or a list of those that will do.
    match_type, status_type: `pcre` makes it a regular expression.
    """

    match: str | None = None
    match_type: str = "string"
    status: list[str] | None = None
    status_type: str = "string"


def query(
    host: Host, name: str, *, expected: Expectation, request: Request, wait_for: float = 0, request_interval: float = 1
) -> Plan:
    """Send a request, and fail unless the answer is as expected. A dry run sends nothing.

    wait_for: Seconds for which to try again.
    Example: {name: "http://localhost/health", status: 200}
    """
    if expected.match is None and not expected.status:
        raise Error("give `match`, `status` or both")
    if expected.match_type not in ("string", "pcre") or expected.status_type not in ("string", "pcre", "list"):
        raise Error("match_type must be string or pcre, and status_type string, pcre or list")
    hide_credentials(host, name)
    pattern = regex(expected.match) if expected.match and expected.match_type == "pcre" else None
    statuses = [regex(each) for each in expected.status or () if expected.status_type == "pcre"]

    def attempt() -> Report:
        response = request.send(host, name)
        status, text = str(response.status), response.body.decode(errors="replace")
        if expected.status and status not in expected.status and not any(each.search(status) for each in statuses):
            raise Error(f"{shown(name)} answered with {status}, not {' or '.join(expected.status)}")
        if expected.match and not (pattern.search(text) if pattern else expected.match in text):
            raise Error(f"the answer of {shown(name)}, with status {status}, does not match {expected.match}")
        return {}

    yield Change(f"query {shown(name)}", lambda: retry(attempt, wait_for, request_interval), {})


def wait_for_successful_query(
    host: Host,
    name: str,
    *,
    expected: Expectation,
    request: Request,
    wait_for: float = 300,
    request_interval: float = 1,
) -> Plan:
    """Repeat a request until the answer is as expected, for up to `wait_for` seconds.

    Example: {name: "http://localhost/health", status: 200, wait_for: 60}
    """
    return query(host, name, expected=expected, request=request, wait_for=wait_for, request_interval=request_interval)
