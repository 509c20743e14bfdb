"""Turn whatever stopped a template into an error at the line that its author wrote."""

from __future__ import annotations

import re
from collections.abc import Mapping
from traceback import walk_tb
from types import FrameType

import jinja2
from jinja2 import Environment

from natron.errors import Error, Unavailable, Where, did_you_mean
from natron.host import Host
from natron.render.jinja import internals
from natron.render.jinja.context import Render
from natron.render.variables import Functions, Module

_TAGS = ("if", "for", "set", "macro", "call", "filter", "block", "with", "raw")
_OTHER_TAGS = ("elif", "else", "import", "from", "include", "extends", "endload")


def explain(host: Host, environment: Environment, render: Render, error: Exception) -> Error:
    stack = list(walk_tb(error.__traceback__))
    if isinstance(error, jinja2.TemplateRuntimeError) and str(error).startswith(("No filter ", "No test ")):
        stack.pop()  # Jinja's stand-in for it, which has no line of its own
    inside = [(frame, template, line) for frame, line in stack if (template := internals.template_of(frame))]
    places = [_place(render, template, line) for _, template, line in inside]
    if isinstance(error, Error):
        fault = error
    elif isinstance(error, jinja2.UndefinedError) and inside:
        fault = _undefined(host, environment, error, stack[-1][0], inside[-1][0])
    elif isinstance(error, jinja2.TemplateNotFound):
        source = render.source
        hint = did_you_mean(error.name, source.tree.files(source.saltenv))
        fault = Error(f"{error.name} is not in the environment {source.saltenv}", hint=hint)
    elif isinstance(error, RecursionError):
        fault = _too_deep([place.file for place in places])
    elif isinstance(error, MemoryError):
        fault = Error("the template ran out of memory")
    elif isinstance(error, jinja2.TemplateError):
        fault = _misspelt(environment, error.message or "")
    else:
        fault = Error(f"{type(error).__name__}: {error}")
    if isinstance(error, jinja2.TemplateSyntaxError) and error.filename:
        fault.where = Where.within(error.filename, render.files.get(error.filename, ""), error.lineno)
    fault.where = fault.where or (places[-1] if places else Where(render.source.file))
    if places and places[0].file != fault.where.file:
        # Naming only the first importer lets one fault in a shared file be reported once.
        importer = host.once(_first_importers).setdefault(fault.where, places[0])
        fault.hint = "; ".join(filter(None, [fault.hint, f"reached from {importer}"]))
    return fault


def _first_importers(host: Host) -> dict[Where, Where]:
    return {}


def _place(render: Render, template: jinja2.Template, line: int) -> Where:
    file = template.filename or ""
    return Where.within(file, render.files.get(file, ""), template.get_corresponding_lineno(line))


def _undefined(
    host: Host, environment: Environment, error: jinja2.UndefinedError, raiser: FrameType, frame: FrameType
) -> Error:
    if not (lookup := internals.undefined_in(raiser)):
        return _misspelt(environment, error.message or "")
    owner, name = lookup
    if owner is internals.NO_OWNER:
        return Error(f"the variable {name} is not defined", hint=did_you_mean(name, internals.variables_in(frame)))
    if isinstance(owner, (Functions, Module)):
        dotted = f"{owner}.{name}" if isinstance(owner, Module) else str(name)
        try:
            host.functions[dotted]
        except Unavailable as absence:
            return Error(f"the function {dotted} is not available", hint=absence.explain(), rule="unknown-function")
    if isinstance(owner, Mapping):
        what = "the grains have" if owner is host.grains else "the pillar has" if owner is host.pillar else None
        return Error(f"{what or 'the mapping has'} no key {name}", hint=did_you_mean(name, owner))
    return Error(error.message or "", hint=did_you_mean(name, dir(owner)))


def _misspelt(environment: Environment, message: str) -> Error:
    found = re.search(r"(filter|test|tag)(?: named)? '([^']*)'", message)
    if not found:
        return Error(message)
    tags = [*_TAGS, *_OTHER_TAGS, *(f"end{tag}" for tag in _TAGS)]
    tags += [tag for extension in environment.iter_extensions() for tag in extension.tags]
    known = {"filter": list(environment.filters), "test": list(environment.tests), "tag": tags}[found[1]]
    return Error(message, hint=None if found[2] in known else did_you_mean(found[2], known))


def _too_deep(files: list[str]) -> Error:
    route = [file for before, file in zip(["", *files], files) if file != before]
    for end, file in enumerate(route):
        if file in route[:end]:
            return Error(f"templates import each other without end: {' -> '.join(route[route.index(file) : end + 1])}")
    return Error("the template is nested too deeply, or calls or includes itself without end")
