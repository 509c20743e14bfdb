"""salt.utils.decorators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

from natron.compat.helpers.exceptions import MEMBERS
from natron.host import Host
from natron.util.data import Data

Function = Callable[..., Any]


def modules(host: Host) -> dict[str, dict[str, Data]]:
    paths = {"which": lambda exe: _needs_one_of(host, [exe]), "which_bin": partial(_needs_one_of, host)}
    return {
        "salt.utils.decorators": {"memoize": memoize, "depends": partial(_depends, host), **paths},
        "salt.utils.decorators.path": paths,
    }


def memoize(function: Function) -> Function:
    results: dict[str, Data] = {}

    @wraps(function)
    def remembered(*args: Data, **keywords: Data) -> Data:
        key = repr((args, sorted(keywords.items())))
        if key not in results:
            results[key] = function(*args, **keywords)
        return results[key]

    return remembered


def _depends(host: Host, *needs: Data, fallback_function: Function | None = None) -> Callable[[Function], Data]:
    """Withdraw a function unless each need is true, a name that its module has imported, or a program."""

    def decide(function: Function) -> Data:
        scope = getattr(function, "__globals__", {})
        if all((need in scope or host.which(need)) if isinstance(need, str) else need for need in needs):
            return function
        return fallback_function

    return decide


def _needs_one_of(host: Host, programs: Sequence[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def checked(*args: Data, **keywords: Data) -> Data:
            if not any(map(host.which, programs)):
                raise MEMBERS["CommandNotFoundError"](f"{' or '.join(programs)} is not on the PATH")
            return function(*args, **keywords)

        return checked

    return decorate
