"""Answers to the questions that Debian packages ask."""

from __future__ import annotations

from natron.drivers import debconf
from natron.drivers.debconf import as_text, read_answers
from natron.host import Host
from natron.util.data import Data

__all__ = ["get_selections", "set_", "set_file", "set_template", "show"]


def get_selections(host: Host, fetchempty: bool = True) -> dict[str, list[list[str]]]:
    """Return each package's questions, with their types and answers.

    fetchempty: Include those with no answer.
    Example: False
    """
    found: dict[str, list[list[str]]] = {}
    for package, *answer in debconf.stored(host):
        if answer[-1] or fetchempty:
            found.setdefault(package, []).append(answer)
    return found


def show(host: Host, name: str) -> list[list[str]] | None:
    """Return one package's questions, with their types and answers.

    Example: postfix
    """
    return get_selections(host).get(name)


def set_(host: Host, package: str, question: str, type: str, value: Data, *extra: Data) -> bool:
    """Answer a question.

    Example: postfix postfix/mailname string example.com
    """
    debconf.store(host, [debconf.Answer(package, question, type, " ".join(map(as_text, (value, *extra))))])
    return True


def set_file(host: Host, path: str, saltenv: str | None = None) -> bool:
    """Answer the questions in a file for debconf-set-selections.

    Example: salt://postfix/answers
    """
    debconf.store(host, read_answers(host, path, None, {}, saltenv))
    return True


def set_template(
    host: Host, path: str, template: str, context: Data = None, defaults: Data = None, saltenv: str | None = None
) -> bool:
    """Answer the questions in a template for debconf-set-selections.

    Example: salt://postfix/answers.j2 jinja
    """
    debconf.store(host, read_answers(host, path, template, {**(defaults or {}), **(context or {})}, saltenv))
    return True
