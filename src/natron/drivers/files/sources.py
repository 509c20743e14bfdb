"""Choose among a file's sources."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from natron.errors import Error
from natron.host.urls import Unreachable, shown
from natron.tree import fetch
from natron.util.data import Data

T = TypeVar("T")


def candidates(source: Data) -> Iterator[tuple[str, str | None]]:
    """Yield each URL of a `source`, with the checksum that it has of its own."""
    for entry in source if isinstance(source, list) else [source]:
        if isinstance(entry, Mapping):
            yield from ((str(url), str(checksum) if checksum else None) for url, checksum in entry.items())
        else:
            yield str(entry), None


def first_found(
    source: Data, source_hash: str | None, attempt: Callable[[str, str | None], T], *, checked: bool = True
) -> T:
    """Return what `attempt` makes of the first source that exists, and of its checksum.

    A server that is down has not said that its file is absent, so only a mirror with the same checksum may stand in.
    """
    down: Unreachable | None = None
    wanted = None
    for url, own_hash in candidates(source):
        checksum = own_hash or source_hash
        contents = (checksum, fetch.file_name(url) if "/" in str(checksum) else "")
        if down and contents != wanted:
            continue
        try:
            return attempt(url, checksum)
        except fetch.NotFound:
            if not isinstance(source, list):
                raise
        except Unreachable as error:
            if not (checksum and checked):
                raise
            down, wanted = down or error, contents
    raise down or none_found(source)


def none_found(source: Data) -> Error:
    urls = ", ".join(shown(url) for url, _ in candidates(source))
    return fetch.NotFound(f"none of the sources was found: {urls}")
