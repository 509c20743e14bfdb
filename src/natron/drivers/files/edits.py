"""Edits of text, which the states and the functions share. Each gives the same result when it is repeated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from natron.errors import Error, did_you_mean
from natron.util.data import Data


def lines_of(text: str) -> list[str]:
    """Split at newlines alone, and keep them: `splitlines` would split at a form feed too."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def regex(pattern: str, flags: Data = 0) -> re.Pattern[str]:
    """Compile with flags that are given by number or by name."""
    bits = 0
    for flag in flags if isinstance(flags, (list, tuple)) else [flags or 0]:
        if isinstance(flag, str) and flag.upper() not in re.RegexFlag.__members__:
            raise Error(f"{flag} is not a regex flag", hint=did_you_mean(flag.upper(), re.RegexFlag.__members__))
        bits |= re.RegexFlag[flag.upper()] if isinstance(flag, str) else flag
    try:
        return re.compile(pattern, bits)
    except (re.error, ValueError, OverflowError) as error:
        raise Error(f"{pattern} is not a regular expression: {error}") from None


def needed(pattern: str, argument: str) -> str:
    """An empty pattern would match everywhere, and is what a template's missing value leaves."""
    if not pattern.strip("\n"):
        raise Error(f"`{argument}` is empty")
    return pattern


class Replacement(NamedTuple):
    pattern: str
    repl: str
    count_: int = 0
    flags: Data = re.MULTILINE
    bufsize: Data = 1  # The whole file is always searched at once, which is what any size comes to.
    append_if_not_found: bool = False
    prepend_if_not_found: bool = False
    not_found_content: str | None = None

    def sees_line_ends(self) -> bool:
        return any(sign in self.pattern for sign in ("\r", r"\r"))

    def apply(self, text: str, *, literal: bool = False) -> str:
        if self.append_if_not_found and self.prepend_if_not_found:
            raise Error("choose one of append_if_not_found and prepend_if_not_found")
        repl = self.repl.replace("\\", "\\\\") if literal else self.repl
        pattern = regex(needed(self.pattern, "pattern"), self.flags)
        try:
            new, found = pattern.subn(repl, text, max(self.count_, 0))
        except (re.error, IndexError) as error:
            raise Error(f"repl: {error}", hint="`backslash_literal: True` takes backslashes as they are") from None
        line = self.repl if self.not_found_content is None else self.not_found_content
        if found or f"\n{ended(line)}" in f"\n{ended(text)}":
            return new
        if self.prepend_if_not_found:
            return f"{line}\n{text}"
        return f"{ended(text)}{line}\n" if self.append_if_not_found else text


_PLACES = ("location", "before", "after")
_UNUSED = {"insert": ("match",), "ensure": ("match", "location"), "delete": _PLACES, "replace": _PLACES}


class Line(NamedTuple):
    content: str | None = None
    match: str | None = None
    mode: str | None = None
    location: str | None = None
    before: str | None = None
    after: str | None = None

    def warnings(self, path: str) -> list[str]:
        """Return one for each argument that is given and means nothing in this mode."""
        unused = (name for name in _UNUSED.get((self.mode or "").lower(), ()) if getattr(self, name))
        return [f"{path}: `mode: {self.mode}` has no use for `{name}`, so it is ignored" for name in unused]

    def apply(self, text: str, *, indent: bool = True) -> str:
        mode = (self.mode or "").lower()
        if mode not in ("insert", "ensure", "delete", "replace"):
            raise Error("mode must be one of insert, ensure, delete and replace")
        if self.content is None and (mode != "delete" or self.match is None):
            raise Error(f"mode {mode} needs `content`{' or `match`' if mode == 'delete' else ''}")
        lines = lines_of(ended(text))
        last = lines[-1] if lines else None  # if it stays the last, it keeps its lack of a line end
        matches = _matcher(self.match or ("" if self.before or self.after else self.content or ""))
        if mode == "delete":
            lines = [line for line in lines if not matches(line)]
        elif mode == "replace":
            for index in (index for index, line in enumerate(lines) if matches(line)):
                lines[index] = self._like(lines[index], indent)
                if matches(lines[index]):  # so it stays the first match, and the one that is meant
                    break
        else:
            self._add(lines, mode, indent, unended=text.rpartition("\n")[2])
        new = "".join(lines)
        if new == ended(text):
            return text
        return new[:-1] if lines and lines[-1] is last and not text.endswith("\n") else new

    def _add(self, lines: list[str], mode: str, indent: bool, unended: str) -> None:
        if mode == "insert" and self.location:
            if self.location not in ("start", "end"):
                raise Error("location must be start or end")
            place = 0 if self.location == "start" else len(lines)
            model = unended if place else None
        elif self.before:
            place = _only(lines, self.before, "before")
            model = lines[place]
        elif self.after:
            place = _only(lines, self.after, "after") + 1
            model = lines[place - 1]
        else:
            raise Error(f"mode {mode} needs `before` or `after`{', or `location`' if mode == 'insert' else ''}")
        wanted = [line.strip() for line in lines_of(self.content or "\n")]
        anchored = not (mode == "insert" and self.location)
        if anchored and self.before and self.after:
            first = _only(lines, self.after, "after") + 1
            if first > place:
                raise Error("the line that matches `after` must come first, and the one that matches `before` last")
            around = lines[first:place]
        elif bool(self.before) if anchored else place:
            around = lines[max(place - len(wanted), 0) : place]
        else:
            around = lines[place : place + len(wanted)]
        if "\n".join(["", *wanted, ""]) in "\n".join(["", *(line.strip() for line in around), ""]):
            return
        if mode == "ensure" and self.before and self.after and around:
            if len(around) > 1:
                raise Error("other lines stand between `after` and `before`", hint="`mode: insert` allows them")
            place -= 1
            del lines[place]
        if mode == "ensure":  # as in Salt, so a line before a closing brace is indented like the rest of the block
            model = lines[place - 1] if place else ""
        lines.insert(place, self._like(model, indent))

    def _like(self, model: str | None, indent: bool) -> str:
        content = self.content or ""
        if indent and model is not None:
            content = content.strip() and model[: len(model) - len(model.lstrip(" \t"))] + content.strip()
        return ended(content) or "\n"


def _matcher(fragment: str) -> Callable[[str], bool]:
    if not fragment.strip("\n"):  # as a template's missing value leaves it
        return lambda line: False
    try:
        pattern = re.compile(fragment)
    except re.error:
        return lambda line: fragment in line
    return lambda line: fragment in line or bool(pattern.search(line))


def _only(lines: list[str], fragment: str, argument: str) -> int:
    matches = _matcher(fragment)
    found = [index for index, line in enumerate(lines) if matches(line)]
    if len(found) != 1:
        raise Error(f"`{argument}` must match exactly one line, and {fragment} matches {len(found)}")
    return found[0]


def commented(text: str, pattern: str, char: str) -> str:
    """Put `char` before each line that begins with a match and is not yet a comment."""
    matches = regex(needed(pattern, "regex")).match
    return "".join(
        char + line if matches(line.rstrip("\r\n")) and not line.lstrip().startswith(char) else line
        for line in lines_of(text)
    )


def uncommented(text: str, pattern: str, char: str) -> str:
    """Take `char` from the start of each comment whose text matches."""
    matches, char = regex(needed(pattern, "regex")).match, needed(char, "char")

    def bare(line: str) -> str:
        indent, sign, rest = line.partition(char)
        body = rest.rstrip("\r\n")
        return indent + rest if sign and not indent.strip() and (matches(body) or matches(body.lstrip())) else line

    return "".join(map(bare, lines_of(text)))


def holds(text: str, passage: str, *, ignore_whitespace: bool) -> bool:
    """Tell whether the lines of `passage` are somewhere in `text`."""
    if not ignore_whitespace:
        return passage.rstrip("\n") in text
    # As in Salt, `a = 1` is found as `a=1`, but `a=1` is not found as `a = 1`.
    space = r"[^\S\n]*"
    lines = (
        space + "".join(re.escape(word) + space for word in line.split()) for line in passage.strip("\n").split("\n")
    )
    return bool(re.search("(?m)^" + f"\n(?:{space}\n)*?".join(lines) + "\n", ended(text)))


class Assignments(NamedTuple):
    separator: str = "="
    append_if_not_found: bool = False
    prepend_if_not_found: bool = False
    count_: int = 1
    uncomment: str | None = None
    key_ignore_case: bool = False
    value_ignore_case: bool = False
    prune: bool = False

    def apply(self, text: str, values: Mapping[str, str]) -> str:
        if not self.separator:
            raise Error("separator cannot be empty")
        values = {needed(key.strip(), "key"): value.rstrip("\n") for key, value in values.items()}
        wanted = {self._fold(key): value for key, value in values.items()}
        lines = lines_of(ended(text))
        active = {self._fold(self._split(line)[0]) for line in lines}
        seen = dict.fromkeys(wanted, 0)
        kept = []
        for line in lines:
            bare = line.lstrip(self.uncomment) if self.uncomment else line
            key, value = self._split(bare)
            folded = self._fold(key)
            is_comment = key != self._split(line)[0]
            if folded not in wanted:
                kept += [] if self.prune else [line]
            elif is_comment and (folded in active or seen[folded] >= self.count_):
                kept.append(line)
            elif self.count_ < 0 or seen[folded] < self.count_:
                seen[folded] += 1
                fold = str.lower if self.value_ignore_case else str
                same = fold(value) == fold(wanted[folded].strip())
                kept.append((bare if is_comment else line) if same else f"{key}{self.separator}{wanted[folded]}\n")
        absent = [key for key in values if self.count_ and not seen[self._fold(key)]]
        new = "".join(self._placed(kept, (f"{key}{self.separator}{values[key]}\n" for key in absent)))
        if new == ended(text):
            return text
        return new[:-1] if not (absent or text.endswith("\n")) and kept[-1:] == lines[-1:] else new

    def _placed(self, lines: list[str], added: Iterable[str]) -> list[str]:
        if self.append_if_not_found:
            return [*lines, *added]
        return [*reversed(list(added)), *lines] if self.prepend_if_not_found else lines

    def _split(self, line: str) -> tuple[str, str]:
        parts = line.split(None, 1) if self.separator.isspace() else line.split(self.separator.strip(), 1)
        return (parts[0].strip(), parts[1].strip()) if len(parts) == 2 else ("", "")

    def _fold(self, key: str) -> str:
        return key.lower() if self.key_ignore_case else key
