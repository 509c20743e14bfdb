"""Values that must not be shown. States get the real ones; text is cleaned where it leaves the run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from natron.host.secrets.recognise import assigned, by_form, is_innocent, names_a_secret
from natron.util.data import Data

HIDDEN = "<hidden>"
SECRET_DIFF = "<hidden: holds a secret>"
SHORTEST = 4  # hiding a shorter value would garble ordinary text, and so give the value away
_FEW = 200  # up to so many, searching for each value is quicker than walking the text


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._given: set[str] = set()
        self._spellings: dict[str, str] = {}  # each with the value that it spells
        self._lengths: dict[str, set[int]] = {}  # of the spellings, by how they begin
        self.any_named = False  # the pillar has a secret, if only one too short to search for
        # What templates have read since the state in hand began, and the SLS files that read the pillar.
        self.read_secret = self.read_pillar = False
        self.pillar_readers: set[str] = set()
        self.add(list(values))

    def __bool__(self) -> bool:
        return bool(self._given) or self.any_named

    def add(self, value: Data) -> None:
        """Mark a value, or every value in a list or mapping, as secret."""
        # Line by line, since a key or certificate is often indented or quoted in part.
        for line in (line.strip() for text in texts_in(value) for line in text.splitlines()):
            if len(line) >= SHORTEST and line not in self._given:
                self._given.add(line)
                for form in _spellings(line):
                    self._spellings[form] = line
                    self._lengths.setdefault(form[:SHORTEST], set()).add(len(form))

    def learn(self, data: Data) -> None:
        """Mark what `data` holds under keys such as password and token, or in the form of a secret."""
        if isinstance(data, (str, bytes)):
            self.add(list(by_form(data if isinstance(data, str) else data.decode(errors="replace"))))
        for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
            if isinstance(key, str) and names_a_secret(key):
                found = [text for text in texts_in(value) if text and not is_innocent(text)]
                self.any_named |= bool(found)
                self.add(found)
            elif isinstance(value, (dict, list)) or (type(value) in (str, bytes) and len(value) > 12):
                self.learn(value)

    def learn_typed(self, data: Data) -> None:
        """Learn from what someone has typed, where a secret may stand in a command line."""
        self.learn(data)
        self.add([value for text in texts_in(data) for value in assigned(text)])

    def derive(self, result: Data, *inputs: Data) -> None:
        """What is computed from a secret is one too, unless it only carries the secret along or has no part of it."""
        given = list(texts_in(inputs))
        if not (used := {value for text in given for value in self._present(text)}):
            return
        made = list(texts_in(result, numbers=False))
        if all(any(value in text for text in made) for value in used):
            self.read_secret = True
            return
        rest = "\0".join(self.hide(text) for text in given)
        lines = [line for text in made for line in text.splitlines() if line.strip() not in rest]
        self.read_secret |= bool(lines) or any(map(self.found_in, (each for each in inputs if isinstance(each, str))))
        words = [word for value in used for word in value.split() if len(word) >= SHORTEST]
        self.add([line for line in lines if any(word in line for word in words)] or lines)  # the first, if it is folded

    def note_pillar_read(self, sls: str) -> None:
        self.read_pillar = True
        self.pillar_readers.update(filter(None, [sls]))

    def values(self) -> list[str]:
        return list(self._given)

    def within(self, data: Data) -> list[str]:
        """Return those that `data` holds, for whoever will show it and does not know them."""
        text = "\0".join(texts_in(data, keys=True)) if self._given else ""
        return sorted({self._spellings[form] for form in self._present(text)})

    def found_in(self, text: str) -> bool:
        return any(self._present(text))

    def hide(self, text: str) -> str:
        if not self._given:
            return text
        for value in sorted(set(self._present(text)), key=len, reverse=True):
            text = text.replace(value, HIDDEN)
        return text

    def hide_within(self, data: Data) -> Data:
        return with_texts(data, self.hide)

    def _present(self, text: str) -> Iterator[str]:
        known = self._spellings
        if len(known) <= _FEW:
            return (value for value in known if value in text)
        spans = ((at, length) for at in range(len(text)) for length in self._lengths.get(text[at : at + SHORTEST], ()))
        return (text[at : at + length] for at, length in spans if text[at : at + length] in known)


def _spellings(text: str) -> set[str]:
    """Return a text as it is, as it looks between quotes, and as a program or the tree's Python may have encoded it."""
    from binascii import b2a_base64

    raw = text.encode(errors="replace")
    found = {text, b2a_base64(raw[: len(raw) // 3 * 3] if len(raw) > 8 else raw, newline=False).decode()}
    if text.isascii() and text.isalnum():
        return found
    for safe in (b"_.~-", b"_.~-/"):
        found.add("".join(chr(byte) if bytes([byte]).isalnum() or byte in safe else f"%{byte:02X}" for byte in raw))
    if text.isascii() and text.isprintable() and not any(mark in text for mark in "\"'\\<>&"):
        return found
    import json

    for_html = re.sub("[<>&']", lambda mark: f"\\u{ord(mark[0]):04x}", json.dumps(text))  # as Jinja's tojson writes it
    escaped = (repr(text), json.dumps(text), json.dumps(text, ensure_ascii=False), for_html)
    return {*found, *(each[1:-1] for each in escaped), *(text.replace("'", quote) for quote in ("''", "'\"'\"'"))}


def texts_in(data: Data, *, keys: bool = False, numbers: bool = True) -> Iterator[str]:
    """Yield the single values of plain data, at any depth, as text."""
    pending, seen = [data], set()
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, bytes):
            yield value.decode(errors="replace")
        elif isinstance(value, (dict, list, tuple)) and id(value) not in seen:  # a template can put a list into itself
            seen.add(id(value))
            pending += [*value.values(), *(value if keys else ())] if isinstance(value, dict) else value
        elif numbers and (type(value) is float or (type(value) is int and value.bit_length() < 1000)):
            yield str(value)


def with_texts(value: Data, change: Callable[[str], str]) -> Data:
    """Return a copy in which every text has been changed, keys too, and every number that is a secret."""
    if isinstance(value, str):
        return change(value)
    if not value:
        return value
    if type(value) is int and len(digits := str(value)) >= SHORTEST and change(digits) == HIDDEN:
        return HIDDEN
    if isinstance(value, bytes):
        text, searched = value.decode(errors="surrogateescape"), value.decode(errors="replace")
        if text != searched and change(searched).count(HIDDEN) > searched.count(HIDDEN):
            return HIDDEN.encode()  # binary data has no lines to be hidden by
        return change(text).encode(errors="surrogateescape")
    if isinstance(value, (dict, Mapping)):
        copy: dict[Data, Data] = {}
        for key, item in value.items():
            shown = _hidden_key(key, change) if isinstance(key, str) else key
            while shown in copy:  # two may differ in nothing but a secret
                shown = shown.replace(HIDDEN, f"{HIDDEN}'", 1) if HIDDEN in shown else f"{shown}'"
            copy[shown] = item if key in _VERBATIM and type(item) is not dict else with_texts(item, change)
        return copy
    return [with_texts(item, change) for item in value] if isinstance(value, (list, tuple)) else value


# Programs read these, so a password that happens to be such a word must not break them.
_VERBATIM = frozenset(["__run_num__", "__sls__", "duration", "fingerprint", "start_time"])
_FIXED_KEYS = _VERBATIM | {"__id__", "changes", "comment", "diff", "name", "result", "retcode", "stderr", "stdout"}


def _hidden_key(key: str, change: Callable[[str], str]) -> str:
    if key in _FIXED_KEYS:
        return key
    module, mark, rest = key.partition("_|-")
    middle, _, function = rest.rpartition("_|-")
    return f"{module}{mark}{change(middle)}{mark}{function}" if middle else change(key)
