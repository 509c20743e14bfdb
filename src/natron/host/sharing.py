"""How a render may share its work with other hosts. `natron.sharing` does so; a run of one host has nobody to ask."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, TypeVar

from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host import Tree

T = TypeVar("T")


class Sharing:
    def recall(self, key: Hashable, compute: Callable[[], T], variables: Mapping[str, Data] = {}) -> T:
        """Return `compute()`, not to be changed. It may read `key`, `variables`, the host and watched trees."""
        return compute()

    def watch(self, tree: Tree) -> Tree:
        return tree

    def outside(self, name: str, function: Callable[..., T]) -> Callable[..., T]:
        """Wrap a function that may ask the machine, the clock or chance."""
        return function

    def note_change(self) -> None:
        """Say that what is being computed may have read or changed anything."""

    def decrypt(self, message: str, keyring: str | None, open_it: Callable[[], T]) -> T | str:
        """Return `open_it()`. `keyring` is the folder on which alone it depends, if there is one."""
        return open_it()

    def load(self, form: str, text: str, parse: Callable[[], Data]) -> Data:
        """Return `parse()`, which depends on `form` and `text` alone, for the template in hand to read and change."""
        return parse()
