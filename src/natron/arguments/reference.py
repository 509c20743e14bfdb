"""What a state or function takes and does, read from its signature and docstring."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from natron.arguments import REQUIRED, Signature
from natron.plan.result import SET_BY_ENGINE
from natron.util.data import Data


class Parameters(NamedTuple):
    required: list[str]
    defaults: dict[str, Data]
    more_positionals: str | None
    more_keywords: str | None


class Description(NamedTuple):
    text: str
    parameters: Parameters
    meanings: dict[str, str]  # of those parameters whose names do not say it all
    example: str | None


def parameters(bound: Any) -> Parameters:
    """Describe a bound state or function. Ours keep theirs in `function`; the tree's own are plain Python."""
    if _is_ours(bound):
        found = bound.signature
        given = {key: each.default for key, each in found.parameters.items() if key not in SET_BY_ENGINE}
        more_positionals, more_keywords = found.more_positionals, found.more_keywords
    else:
        import inspect

        spec = inspect.getfullargspec(inspect.unwrap(getattr(bound, "function", bound)))
        given = dict.fromkeys([*spec.args, *spec.kwonlyargs], REQUIRED)
        given.update(zip(reversed(spec.args), reversed(spec.defaults or ())), **(spec.kwonlydefaults or {}))
        more_positionals, more_keywords = spec.varargs, spec.varkw
    required = [key for key, default in given.items() if default is REQUIRED]
    defaults = {key: default for key, default in given.items() if default is not REQUIRED}
    return Parameters(required, defaults, more_positionals, more_keywords)


def describe(bound: Any) -> Description:
    from inspect import cleandoc

    function: Callable[..., Any] = getattr(bound, "function", bound)
    taken = parameters(bound)
    if not _is_ours(bound):
        return Description(cleandoc(function.__doc__ or ""), taken, {}, None)
    labels = {*taken.required, *taken.defaults, "Example"}
    meanings: dict[str, str] = {}
    for _, group, _ in bound.signature.groups:
        meanings.update(_sections(cleandoc(group.__doc__ or ""), labels))
    meanings.update(_sections(cleandoc(function.__doc__ or ""), labels))
    return Description(meanings.pop("", ""), taken, meanings, meanings.pop("Example", None))


def as_text(dotted: str, description: Description, *, state: bool) -> str:
    """Lay out a description for a terminal."""
    taken, meanings = description.parameters, description.meanings
    heads = {key: f"{key} (required)" for key in taken.required}
    heads.update(
        {
            key: f"{key} = {value!r}" if type(value) not in (type(None), object) else key
            for key, value in taken.defaults.items()
        }
    )
    if taken.more_positionals:
        heads[taken.more_positionals] = f"{taken.more_positionals}..."
    lines = [f"  {head}" + (f"\n      {meanings[key]}" if key in meanings else "") for key, head in heads.items()]
    example = example_of(dotted, description, state=state).replace("\n", "\n  ")
    return "\n\n".join(
        filter(None, [description.text, "\n".join(["Arguments:", *lines] * bool(lines)), f"Example:\n  {example}"])
    )


def example_of(dotted: str, description: Description, *, state: bool) -> str:
    if not state:
        return f"natron call {dotted} {description.example or ''}".rstrip()
    from natron import saltyaml

    arguments = saltyaml.load(description.example or "{name: example}")
    state_id = arguments.pop("name", "example")
    body = {dotted: [{key: value} for key, value in arguments.items()]} if arguments else dotted
    return saltyaml.dump({state_id: body}, default_flow_style=False, sort_keys=False).rstrip()


def _is_ours(bound: Any) -> bool:
    return isinstance(getattr(bound, "signature", None), Signature)


def _sections(docstring: str, labels: set[str]) -> dict[str, str]:
    """Split a docstring at the lines that begin with "label: " or "label, label: ". The opening has no label."""
    sections, current = {"": ""}, [""]
    for line in docstring.splitlines():
        head, colon, rest = line.partition(": ")
        if colon and set(head.split(", ")) <= labels:
            current = head.split(", ")
            sections.update(dict.fromkeys(current, rest))
        else:
            for label in current:
                sections[label] += f" {line.strip()}" if label else f"{line}\n"
    return {label: text.strip() for label, text in sections.items()}
