"""What lasts for one render of one file."""

from __future__ import annotations

from collections.abc import Iterable

import jinja2

from natron.errors import Error
from natron.render.source import Source
from natron.render.text import Text
from natron.util.data import Data

MAX_CHARACTERS = 256 * 1024 * 1024


class Render:
    """As in Salt, no imported value outlives it."""

    def __init__(self, source: Source, variables: dict[str, Data]) -> None:
        self.source = source
        self.variables = variables
        self.imported: dict[str, jinja2.Template] = {}
        self.files: dict[str, str] = {}
        self.parts: dict[int, Text] = {}
        self.steps = 0

    def join(self, pieces: Iterable[str]) -> Text:
        pieces = list(pieces)
        if sum(map(len, pieces)) > MAX_CHARACTERS:
            raise Error(f"the template gives more than {MAX_CHARACTERS:,} characters")
        return Text("".join(pieces), pieces, self.files, self.parts)
