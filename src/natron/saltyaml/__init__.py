"""Salt's YAML: 0644 is 644, dates stay text, a key may not repeat, and only plain data is built.

PyYAML is slow to import, so it is not imported until there is something to parse.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from natron.errors import Error, Where
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.util.cache import Cache

FORMAT = 2  # raise it when the same text would load differently
MAX_DEPTH = 100
MAX_ALIASED = 1_000_000  # values that aliases may add to a file; a hundred characters count as one more


def load(text: str, file: str = "<text>", cache: Cache | None = None) -> Data:
    def parse() -> Data:
        from natron.saltyaml.reader import read

        return read(text, file)

    return cache.remember(f"yaml {FORMAT}", text, parse) if cache else parse()


def load_file(path: str, cache: Cache | None = None) -> Data:
    return load(read_text(path), path, cache)


def read_text(path: str) -> str:
    """Return the text of a file that a person wrote, without its byte-order mark."""
    try:
        with open(path, "rb", buffering=0) as stream:
            contents = stream.read()
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}", where=Where(path)) from None
    if contents.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Error("the file is saved as UTF-16", hint="save it as UTF-8", where=Where(path))
    return contents.decode(errors="surrogateescape").removeprefix("\ufeff")


def line_of(text: str, path: Sequence[Data]) -> int:
    """Return the line of the deepest part of `path` that exists, or 0. A path is keys and indexes."""
    from natron.saltyaml.lines import find

    return find(text, path)


def dump(data: Data, **style: Data) -> str:
    """Return YAML for `data`. `style` is PyYAML's: default_flow_style, sort_keys, indent, width and so on."""
    from natron.saltyaml.writer import write

    return write(data, style)
