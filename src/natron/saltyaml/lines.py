"""Find where a part of the data was written. This parses again, so that loading need not keep positions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import yaml

from natron.errors import Error
from natron.saltyaml.reader import Parser, read, scalar


def find(text: str, path: Sequence[Any]) -> int:
    starts = list(_starts(text, path))
    return int(starts[-1].start_mark.line) + 1 if starts else 0


def spelling(text: str, path: Sequence[Any]) -> str:
    """Return the last key of `path` as it was written: 1.10, where the data has 1.1."""
    starts = list(_starts(text, path))
    return str(starts[-1].value if len(starts) == len(path) else path[-1])


def _starts(text: str, path: Sequence[Any]) -> Iterator[Any]:
    node = _outline(text)
    for step in path:
        if not (found := _children(node).get(step)):
            return
        start, node = found
        yield start


@lru_cache(maxsize=16)
def _outline(text: str) -> Any:
    try:
        read(text, "")  # PyYAML's composer has no limits of its own.
        return yaml.compose(text, Parser)
    except (Error, yaml.YAMLError):
        return None


@lru_cache(maxsize=256)
def _children(node: Any) -> dict[Any, tuple[Any, Any]]:
    """Return, for each key or index, the node that starts its entry and the node of its value."""
    if isinstance(node, yaml.SequenceNode):
        return {index: (item, item) for index, item in enumerate(node.value)}
    if not isinstance(node, yaml.MappingNode):
        return {}
    children: dict[Any, tuple[Any, Any]] = {}
    for key, value in node.value:
        if key.value == "<<" and not key.style:
            for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                children = {**_children(parent), **children}
        else:
            children.setdefault(key.value, (key, value))  # IDs are looked up as text, whatever YAML made of them
            children[key.value if key.style else scalar(key.value)] = key, value
    return children
