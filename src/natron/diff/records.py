"""What the isolated processes say of their hosts. It travels as JSON, since nothing that they write may be run."""

from __future__ import annotations

from typing import TypedDict


class Content(TypedDict):
    digest: str
    text: str | None
    is_secret: bool
    mode: int | None


class State(TypedDict):
    key: str  # a digest of its module, ID and name, which may hold secrets
    subject: str  # of its function and name alone
    id: str
    function: str
    name: str
    where: str
    file: str  # the SLS file that declares it
    arguments: dict[str, list[str]]  # each as a digest, and as it may be shown
    triggers: dict[str, list[str]]  # the keys of the states that set it off, by requisite
    reaction: str | None  # what it then does
    files: dict[str, Content]
    inputs: dict[str, Content]
    error: str | None


class Unknown(TypedDict):
    what: str
    where: str
    file: str
    state: str | None  # the key of the one whose template asks; else it is all of the file's
    depends_on: str  # a digest of all that could decide what the real answer leads to


class HostStates(TypedDict):
    states: list[int]  # in the order of a run
    errors: list[str]
    doubtful: list[str]  # requisites of states that are not there, though an unknown template might declare them
    unknown: list[Unknown]


class Side(TypedDict):
    states: list[State]
    hosts: dict[str, HostStates]


def failed(errors: list[str]) -> HostStates:
    return {"states": [], "errors": errors, "doubtful": [], "unknown": []}


def unanswered(what: str) -> str:
    """A value is named with its article, and a call is not."""
    return f"{what} is not {'known' if what.startswith('the ') else 'run'} here"
