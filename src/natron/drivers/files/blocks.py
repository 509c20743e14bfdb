"""The text between two marker lines. A marker may be a part of its line, but not of a longer name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from natron.drivers.files.edits import ended, lines_of, regex
from natron.errors import Error

_COMMENT_SIGN = r"\s*(?:[#;%!*]+|//+|--+|/\*+|<!--|\{#|<%#|(?i:rem|dnl)\s)?\s*"


class Block(NamedTuple):
    marker_start: str = "#-- start managed zone --"
    marker_end: str = "#-- end managed zone --"
    content: str = ""
    append_if_not_found: bool = False
    prepend_if_not_found: bool = False

    def apply(self, text: str, append_newline: bool | None, before: str | None, after: str | None) -> str:
        ways = sum(map(bool, (self.append_if_not_found, self.prepend_if_not_found, before, after)))
        if ways > 1:
            raise Error("choose one of append_if_not_found, prepend_if_not_found and the insert_*_match arguments")
        if not (self.marker_start.strip() and self.marker_end.strip()):
            raise Error("a marker cannot be empty")
        content = (ended(self.content) or "\n") if append_newline is None else self.content + "\n" * append_newline
        new = self._filled(text, content, may_add=bool(ways)) or self._added(text, content, before, after)
        if new != text and self._filled(new, content, may_add=bool(ways)) != new:
            raise Error("the content holds one of the markers, so the block would grow with every run")
        return ended(new) if new != text and self.marker_end in new.rpartition("\n")[2] else new

    def _filled(self, text: str, content: str, *, may_add: bool) -> str | None:
        lines = lines_of(text)
        pairs = list(self._pairs(lines, may_add))
        for start, end in reversed(pairs):
            opening = lines[start].partition(self.marker_start)[0].lstrip()
            closing, marker, rest = lines[end].rpartition(self.marker_end)
            # What stands before the end marker is old content, unless it opens the comment that holds the marker.
            if content != ended(content) or closing.strip() != opening.strip():
                is_sign = content == ended(content) and re.fullmatch(_COMMENT_SIGN, closing)
                closing = closing if is_sign else opening * closing.endswith(opening)
            lines[start + 1 : end + 1] = [content + closing + marker + rest]
        return "".join(lines) if pairs else None

    def _pairs(self, lines: list[str], may_add: bool) -> Iterator[tuple[int, int]]:
        """Yield the places of each block's first and last line."""
        starts = _marked(lines, self.marker_start, range(len(lines)), at_start_of_word=True)
        end = -1
        for start in starts:
            if start <= end:
                continue
            # If the two markers are alike, the next start is this block's end.
            limit = next((each + 1 for each in starts if each > start), len(lines))
            ends = _marked(lines, self.marker_end, range(start + 1, limit))
            if not ends:
                raise Error(f"the block that begins with {self.marker_start} has no {self.marker_end}")
            end = ends[0]
            more = _words_after(lines[start], self.marker_start)
            if not (may_add and more and more == _words_after(lines[end], self.marker_end)):  # or it is another's
                yield start, end

    def _added(self, text: str, content: str, before: str | None, after: str | None) -> str:
        block, lines = f"{self.marker_start}\n{content}{self.marker_end}\n", lines_of(text)
        if self.append_if_not_found or self.prepend_if_not_found:
            return ended(text) + block if self.append_if_not_found else block + text
        if anchor := before or after:
            for index, line in enumerate(lines):
                if regex(anchor).search(line):
                    place = index + bool(after)
                    return ended("".join(lines[:place])) + block + "".join(lines[place:])
            raise Error(f"the file has neither {self.marker_start} nor a line that matches {anchor}")
        raise Error(f"the file has no {self.marker_start}", hint="`append_if_not_found: True` adds the block")


def _marked(lines: list[str], marker: str, among: range, *, at_start_of_word: bool = False) -> list[int]:
    """Return the lines that hold a marker: those with no more words than it, or else any."""
    left = r"(?<!\w)(?<!\w[-./])" if at_start_of_word and re.match(r"\w", marker) else ""
    right = r"(?![-.:/@]?\w)" if re.match(r"\w", marker[-1]) else ""
    pattern = re.compile(left + re.escape(marker) + right)
    found = [index for index in among if marker in lines[index] and pattern.search(lines[index])]
    bare = [index for index in found if not _words_after(lines[index], marker)]
    if at_start_of_word:
        bare = [index for index in bare if not re.search(r"\w", lines[index].partition(marker)[0])] or bare
    return bare or found


def _words_after(line: str, marker: str) -> list[str]:
    return re.findall(r"\w+", line.rpartition(marker)[2])
