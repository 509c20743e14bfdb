"""Build data straight from the parser's events, which is several times faster than PyYAML's own way."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml
from yaml.constructor import SafeConstructor
from yaml.resolver import Resolver

from natron.errors import Error, Where
from natron.saltyaml import MAX_ALIASED, MAX_DEPTH
from natron.util.data import kind_of


class _PureParser(yaml.BaseLoader):
    """For hosts without libyaml, which unlike PyYAML's own scanner allows tabs between the words of a line."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.peek() == "\t" and (self.flow_level or not self.allow_simple_key):
            self.forward()
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
        length = 0
        while self.peek(length) in " \t":
            length += 1
        blanks = self.prefix(length)
        self.forward(length)
        return (
            super().scan_plain_spaces(indent, start_mark)
            if self.peek() in "\r\n\x85\u2028\u2029"
            else [blanks] * bool(blanks)
        )


Parser: Any = getattr(yaml, "CBaseLoader", _PureParser)

_STANDARD = "tag:yaml.org,2002:"
_CONSTRUCTOR = SafeConstructor()
_NO_BREAK_HINT = "this line or the one above has a no-break space; type a plain space, or quote the text"
_HINTS = {
    "mapping values are not allowed": "quote a value that holds ': ', and check the indentation of the line",
    "could not find expected ':'": "a key needs a colon after it, and further lines of a value need indenting",
    "cannot start any token": "quote a value that starts with %, @ or `",
    "unknown escape character": "use single quotes round text with backslashes",
}


def read(text: str, file: str) -> Any:
    def fault(message: str, line: int, hint: str | None = None) -> Error:
        where = Where.within(file, text, line)
        if "\t" in where.text[: len(where.text) - len(where.text.lstrip())]:
            hint = "indent with spaces, not tabs"
        elif any(re.match(r"[ -]*([\w.-]+:)?\xa0", Where.within(file, text, at).text) for at in (line - 1, line)):
            hint = _NO_BREAK_HINT
        return Error(message, hint=hint, where=where)

    try:
        return _Builder(Parser(text).get_event).document()
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, [error.problem, error.context]))
        # What was left open is noticed only further on, so its start is the place to look at.
        left_open = any(words in problem for words in ("expected ':'", "end of stream", "a flow ", "quoted scalar"))
        mark = (error.context_mark if left_open else None) or error.problem_mark
        hint = error.note or next((hint for words, hint in _HINTS.items() if words in problem), None)
        raise fault(problem, mark.line + 1 if mark else 0, hint) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else 0
        raise fault("the text holds a control character or is not UTF-8", line, "save the file as UTF-8") from None


def _refuse(event: Any, problem: str, hint: str | None = None) -> Exception:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark, note=hint)


class _Builder:
    def __init__(self, next_event: Callable[[], Any]) -> None:
        self._next = next_event
        self._anchors: dict[str, Any] = {}
        self._aliased = 0

    def document(self) -> Any:
        self._next()
        if type(self._next()) is yaml.StreamEndEvent:
            return None
        data = self._value(self._next(), 0)
        self._next()
        if type(event := self._next()) is not yaml.StreamEndEvent:
            raise _refuse(event, "a second document starts here", "a file holds one document; remove the ---")
        return data

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            if event.tag not in (None, "!"):
                value = _tagged_scalar(event)
            else:
                value = event.value if event.style else scalar(event.value)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                hint = "quote a value that starts with *; an alias must come after the whole of its anchor"
                raise _refuse(event, "this alias has no anchor", hint)  # unnamed, as it may be a password
            return self._copy(self._anchors[event.anchor], depth, event)
        else:
            _check_depth(event, depth)
            value = self._mapping(depth + 1) if kind is yaml.MappingStartEvent else self._list(depth + 1)
            if event.tag not in (None, "!"):
                value = _tagged_collection(event, value)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.append(item := self._value(event, depth))
            if type(item) is str and ":\xa0" in item and not getattr(event, "style", True):
                _check_not_a_key(event, item)
        return items

    def _mapping(self, depth: int) -> dict[Any, Any]:
        mapping: dict[Any, Any] = {}
        inherited: dict[Any, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, value = self._value(event, depth), self._value(self._next(), depth)
            if key == "<<" and not getattr(event, "style", None):
                for parent in reversed(value) if isinstance(value, list) else [value]:
                    if not isinstance(parent, dict):
                        raise _refuse(event, f"<< merges mappings, not {kind_of(parent)}")
                    inherited.update(parent)
            elif isinstance(key, (dict, list, set)):
                raise _refuse(event, f"{kind_of(key)} cannot be a key", "quote a value that starts with { or [")
            elif key in mapping:
                raise _refuse(event, f"the key {key} is repeated", "rename one of the two, or join them")
            else:
                mapping[key] = value
        if inherited:
            return {**{key: value for key, value in inherited.items() if key not in mapping}, **mapping}
        return mapping

    def _copy(self, value: Any, depth: int, alias: Any) -> Any:
        self._aliased += 1 + len(value) // 100 if isinstance(value, (str, bytes)) else 1
        if self._aliased > MAX_ALIASED:
            raise _refuse(alias, f"aliases expand to more than {MAX_ALIASED:,} values")
        if not isinstance(value, (dict, list)):
            return value
        _check_depth(alias, depth)
        if isinstance(value, list):
            return [self._copy(item, depth + 1, alias) for item in value]
        return {key: self._copy(item, depth + 1, alias) for key, item in value.items()}


def _check_not_a_key(event: Any, item: str) -> None:
    if re.match(r"[\w.-]+:\xa0", item):
        raise _refuse(event, "this looks like a key and a value, but would be read as text")


def _check_depth(event: Any, depth: int) -> None:
    if depth >= MAX_DEPTH:
        raise _refuse(event, f"the data is nested more than {MAX_DEPTH} levels deep")


@lru_cache(maxsize=4096)
def scalar(text: str) -> Any:
    """Return what an unquoted word stands for."""
    for tag, pattern in Resolver.yaml_implicit_resolvers.get(text[:1], ()):
        if pattern.match(text):
            try:
                return _SCALARS.get(tag.removeprefix(_STANDARD), str)(text)
            except ValueError:  # such as 0x_, or more digits than Python converts
                break
    return text


def _by(construct: Callable[[Any], Any]) -> Callable[[str], Any]:
    return lambda text: construct(yaml.ScalarNode("", text))


def _integer(text: str) -> Any:
    decimal = text if text.startswith(("0b", "0x")) else text.lstrip("0_") or "0"
    return _CONSTRUCTOR.construct_yaml_int(yaml.ScalarNode("", decimal))


_SCALARS: dict[str, Callable[[str], Any]] = {
    "int": _integer,
    "float": _by(_CONSTRUCTOR.construct_yaml_float),
    "bool": _by(_CONSTRUCTOR.construct_yaml_bool),
    "binary": _by(_CONSTRUCTOR.construct_yaml_binary),
    "null": lambda text: None,
    "str": str,
    "python/unicode": str,
    "timestamp": str,
}
_COLLECTIONS: dict[tuple[str, type], Callable[[Any], Any]] = {
    ("map", dict): dict,
    ("omap", dict): dict,
    ("set", dict): set,
    ("seq", list): list,
    ("omap", list): lambda pairs: {key: value for pair in pairs for key, value in pair.items()},
    ("pairs", list): lambda pairs: [item for pair in pairs for item in pair.items()],
}


def _tagged_scalar(event: Any) -> Any:
    return _convert(event, _SCALARS.get(event.tag.removeprefix(_STANDARD)), event.value)


def _tagged_collection(event: Any, value: Any) -> Any:
    return _convert(event, _COLLECTIONS.get((event.tag.removeprefix(_STANDARD), type(value))), value)


def _convert(event: Any, convert: Callable[[Any], Any] | None, value: Any) -> Any:
    tag = event.tag.replace(_STANDARD, "!!")
    if not convert:
        named = f"the tag {tag}" if tag.startswith("!!") else "this tag"  # which may be a password
        raise _refuse(event, f"{named} is not supported", "quote a value that starts with !")
    try:
        return convert(value)
    except (ValueError, LookupError, AttributeError, yaml.YAMLError):
        raise _refuse(event, f"the value does not suit its tag {tag}") from None
