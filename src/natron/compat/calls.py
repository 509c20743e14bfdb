"""Call the tree's Python so that whatever it raises becomes an error at its own file and line."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any, NamedTuple

from natron.errors import Error, Where
from natron.util.data import Data

SOURCE = "__natron_source__"  # the global that holds the text of each of the tree's modules


@contextmanager
def located() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as exception:
        error = exception if isinstance(exception, Error) else Error(f"{type(exception).__name__}: {exception}")
        error.where = error.where or _deepest_place(exception)
        raise error from None


def _deepest_place(exception: BaseException) -> Where | None:
    place, trace = None, exception.__traceback__
    while trace:
        scope = trace.tb_frame.f_globals
        if SOURCE in scope:
            place = Where.within(scope["__file__"], scope[SOURCE], trace.tb_lineno)
        trace = trace.tb_next
    return place


class Guarded:
    def __init__(self, dotted: str, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())
        self.__name__ = dotted
        self.unguarded = function

    def __call__(self, /, *args: Data, **keywords: Data) -> Data:
        with located():
            return self.unguarded(*args, **keywords)


class Parameters(NamedTuple):
    named: list[str]
    required: list[str]
    takes_more: bool  # it has `**kwargs`


def parameters(function: Callable[..., Any]) -> Parameters:
    import inspect

    every = inspect.signature(function).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    required = [each.name for each in named if each.default is each.empty]
    return Parameters([each.name for each in named], required, any(each.kind is each.VAR_KEYWORD for each in every))


def with_peer(function: Callable[..., Any], keywords: Mapping[str, Data], peer: str) -> Mapping[str, Data]:
    """A function written for Salt learns from `**kwargs` which minion has asked."""
    wants_it = isinstance(function, Guarded) and parameters(function).takes_more
    return {**keywords, "__pub_id": peer} if wants_it else keywords
