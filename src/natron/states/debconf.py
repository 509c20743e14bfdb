"""Answers to the questions that Debian packages ask."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from natron.drivers import debconf
from natron.drivers.debconf import as_text, read_answers
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan
from natron.util.data import Data

__all__ = ["set_", "set_file"]


def set_(host: Host, name: str, *, data: Data) -> Plan:
    """Keep a package's answers.

    data: Each question, with its `type` and `value`.
    Example: {name: postfix, data: {postfix/mailname: {type: string, value: example.com}}}
    """
    if not isinstance(data, Mapping) or not all(
        isinstance(given, Mapping) and {"type", "value"} <= given.keys() for given in data.values()
    ):
        raise Error("data must map each question to its type and value")
    answers = [debconf.Answer(name, key, each["type"], as_text(each["value"])) for key, each in data.items()]
    yield from _plan(host, answers)


def set_file(
    host: Host, name: str, *, source: str, template: str | None = None, context: Data = None, defaults: Data = None
) -> Plan:
    """Keep the answers in a file for debconf-set-selections.

    Example: {name: postfix, source: salt://postfix/answers}
    """
    yield from _plan(host, read_answers(host, source, template, {**(defaults or {}), **(context or {})}))


def _plan(host: Host, answers: list[debconf.Answer]) -> Plan:
    have = {(answer.package, answer.question): answer.value for answer in debconf.stored(host)}
    if todo := [answer for answer in answers if have.get((answer.package, answer.question)) != answer.value]:
        report = {each.question: "(password hidden)" if each.kind == "password" else each.value for each in todo}
        yield Change(f"answer {', '.join(report)}", partial(debconf.store, host, todo), report)
