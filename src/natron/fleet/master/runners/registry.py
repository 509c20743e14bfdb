"""Register the functions that run inside the master. Each takes a `Context` first, as a state takes the host."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

from natron.util.data import Data

F = TypeVar("F", bound=Callable[..., Awaitable[Data]])


class Runner(NamedTuple):
    function: Callable[..., Awaitable[Data]]
    private: bool  # what it returns may be secret, so no event shows it
    needless: tuple[str, ...]  # Salt's arguments that can make no difference here
    attended: bool  # what it returns must not be stored, so it cannot be detached


FAMILIES: dict[str, dict[str, Runner]] = {"run": {}, "wheel": {}}


def runner(
    *names: str, family: str = "run", private: bool = False, needless: tuple[str, ...] = (), attended: bool = False
) -> Callable[[F], F]:
    def register(function: F) -> F:
        FAMILIES[family].update(dict.fromkeys(names, Runner(function, private, needless, attended)))
        return function

    return register
