"""Text that can say, for any of its lines, which line of which file produced it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from natron import saltyaml
from natron.errors import Error, Where
from natron.util.cache import Cache
from natron.util.data import Data, depth


class Mark(str):
    """A piece of output that stands in a file as it is. Other pieces belong to the line where the last mark ended."""

    __slots__ = ("file", "line")
    file: str
    line: int

    @classmethod
    def at(cls, file: str, line: int, text: str = "") -> Mark:
        mark = cls(text)
        mark.file, mark.line = file, line
        return mark


class Text:
    """`parts` holds the pieces of those pieces that were themselves joined, such as a macro's output, by their id."""

    def __init__(
        self, text: str, pieces: Sequence[str], files: Mapping[str, str], parts: Mapping[int, Text] = {}
    ) -> None:
        self.text = text
        self._pieces = pieces
        self._files = files
        self._parts = parts

    @classmethod
    def written(cls, file: str, text: str) -> Text:
        return cls(text, [Mark.at(file, 1, text)], {file: text})

    @classmethod
    def generated(cls, file: str, text: str) -> Text:
        return cls(text, [Mark.at(file, 0), text], {})

    def origin(self, line: int) -> Where:
        file, written = self._origins[min(max(line, 1), len(self._origins)) - 1]
        return Where.within(file, self._files.get(file, ""), written)

    def as_yaml(self, cache: Cache) -> Data:
        try:
            return saltyaml.load(self.text, cache=cache)
        except Error as error:
            raise self._traced(error) from None

    def as_json(self) -> Data:
        import json

        text = "\n" + self.text.partition("\n")[2] if self.text.startswith("#!") else self.text
        try:
            data = json.loads(text) if text.strip() else None
            if depth(data) > saltyaml.MAX_DEPTH:
                raise RecursionError
            return data
        except json.JSONDecodeError as error:
            raise self._traced(Error(f"not JSON: {error.msg}", where=Where.within("", text, error.lineno))) from None
        except RecursionError:
            raise self._traced(Error(f"the data is nested more than {saltyaml.MAX_DEPTH} levels deep")) from None

    def _traced(self, error: Error) -> Error:
        seen = error.where or Where("")
        error.where = self.origin(seen.line)
        if seen.text.strip() and seen.text.strip() != error.where.text.strip():
            error.hint = "; ".join(filter(None, [error.hint, f"the line came out as: {seen.text.strip()}"]))
        return error

    @cached_property
    def _origins(self) -> list[tuple[str, int]]:
        """Each line belongs to whatever produced its first character that is not a space."""
        origins = [("", 0)]
        file, line, settled = "", 0, False
        for piece in self._flattened():
            if isinstance(piece, Mark):
                file, line = piece.file, piece.line
            for index, part in enumerate(piece.split("\n")):
                if index:
                    line += isinstance(piece, Mark)
                    origins.append((file, line))
                    settled = False
                if not settled:
                    origins[-1], settled = (file, line), bool(part.strip())
        return origins

    def _flattened(self) -> Iterator[str]:
        for piece in self._pieces:
            inner = self._parts.get(id(piece))
            yield from inner._flattened() if inner and inner is not self else [piece]
