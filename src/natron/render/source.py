"""What goes into a renderer, and what comes out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from natron.errors import Where
from natron.host import Tree
from natron.util.data import Data


class Source(NamedTuple):
    file: str  # the local file, which errors name
    tree: Tree  # where its imports are looked up
    saltenv: str
    path: str = ""  # its place in the tree, if it has one
    sls: str = ""
    text: str | None = None  # given in place of the file's contents
    is_pillar: bool = False


class Document(NamedTuple):
    data: Data
    locate: Callable[[Sequence[Data]], Where]  # keys and indexes into `data`, to the line that the author wrote
    text: str = ""  # that `data` was parsed from
