"""Follow secrets through a template: note that one was read, and mark what is computed from one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jinja2.runtime import Macro

from natron.host import Host
from natron.host.secrets.recognise import is_innocent, names_a_secret
from natron.util.data import Data


def tracked(host: Host, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a filter."""

    def call(*values: Data, **keywords: Data) -> Data:
        result = function(*values, **keywords)
        if host.secrets and _may_spell(result, values):
            host.secrets.derive(result, *values, keywords)
        return result

    vars(call).update(getattr(function, "__dict__", {}))  # Jinja marks a filter that wants the context
    return call


def read(host: Host, key: Data, value: Data, *, in_pillar: bool) -> None:
    """`in_pillar`: the pillar is being rendered, so its secrets are not all known yet."""
    if type(value) not in (str, int) or not value:
        return
    if isinstance(key, str) and names_a_secret(key) and not is_innocent(value):
        host.secrets.read_secret = True
        if in_pillar:
            host.secrets.add(value)
    elif host.secrets.found_in(str(value)):
        host.secrets.read_secret = True


def called(
    host: Host, function: Any, values: tuple[Data, ...], keywords: Data, result: Data, *, in_pillar: bool
) -> None:
    if isinstance(function, Macro):  # what it does is tracked step by step
        return
    if str(getattr(function, "__name__", "")).rpartition(".")[2] in ("get", "fetch", "option", "pop", "setdefault"):
        read(host, values[0] if values else None, result, in_pillar=in_pillar)
        return
    owner = getattr(function, "__self__", None)
    inputs = (*values, owner) if isinstance(owner, (str, bytes)) else values
    if host.secrets and _may_spell(result, inputs):
        host.secrets.derive(result, *inputs, keywords)


def _may_spell(result: Data, inputs: tuple[Data, ...]) -> bool:
    """Text may spell a secret anew, and so may the parts of a text. Data that is made of data only rearranges it."""
    if isinstance(result, (str, bytes)):
        return True
    return (
        isinstance(result, (list, dict)) and bool(inputs) and not any(isinstance(each, (list, dict)) for each in inputs)
    )
