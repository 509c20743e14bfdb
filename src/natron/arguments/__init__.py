"""Fill a state's or function's parameters from what the user wrote. The signature is the only schema.

Annotations are read as text, since Python 3.9 cannot evaluate `X | None`. With or without `| None`:

    str, int, float, bool   the value is converted, so `8080` will do for a `str`; see `values.py`
    list[str]               a lone value becomes a list of one
    TextOrFalse             text, where false stands for None
    FlagOr, or Data = False  a flag or anything else; a quoted `"false"` is false
    a class with `parse`    gets `parse(value)`
    any other NamedTuple    is a group: its fields are arguments of their own
    anything else           is passed as it is

A parameter with a trailing underscore, such as `from_`, is written without it. A null for a
parameter that cannot be None means false, or else the default. For a flag, the word
None, which a template prints for a null, means the default.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import filterfalse, takewhile
from types import FunctionType
from typing import Any, NamedTuple

from natron.arguments.values import CONVERTERS, flag, flag_or
from natron.errors import Error
from natron.util.data import Data

FlagOr = Data
TextOrFalse = str
REQUIRED: Data = object()
_TAKES_MORE_POSITIONALS, _TAKES_MORE_KEYWORDS = 0x04, 0x08  # flags of a code object


class Parameter(NamedTuple):
    key: str  # as the user writes it
    name: str  # as Python knows it
    annotation: str
    default: Data
    convert: Callable[[Data], Data] | None = None
    group: Callable[..., Any] | None = None
    members: tuple[Parameter, ...] = ()


class Signature:
    """The parameters of a function that come after `host`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        code = function.__code__
        count, defaults = code.co_argcount, function.__defaults__ or ()
        names = code.co_varnames[: count + code.co_kwonlyargcount]
        given = {**dict(zip(names[count - len(defaults) : count], defaults)), **(function.__kwdefaults__ or {})}
        parameters = [
            _parameter(name, function.__annotations__.get(name, ""), given.get(name, REQUIRED), function.__globals__)
            for name in names[1:]
        ]
        rest = iter(code.co_varnames[len(names) :])
        self.more_positionals = next(rest) if code.co_flags & _TAKES_MORE_POSITIONALS else None
        self.more_keywords = next(rest) if code.co_flags & _TAKES_MORE_KEYWORDS else None
        self._function = _positional_only(function) if self.more_keywords else function
        self._order = [parameter.key for parameter in _flatten(parameters[: count - 1])]
        self._positional = [parameter.key for parameter in parameters[: count - 1]]
        self._keyword_names = [parameter.name for parameter in parameters[count - 1 :]]
        self._keyword_keys = [parameter.key for parameter in parameters[count - 1 :]]
        self.parameters = {parameter.key: parameter for parameter in _flatten(parameters)}
        self.groups = list(_groups(parameters))
        self._defaults = {key: parameter.default for key, parameter in self.parameters.items()}
        self._converters = {key: each.convert for key, each in self.parameters.items() if each.convert}
        self._required = [key for key, default in self._defaults.items() if default is REQUIRED]
        self._as_they_are = _plain_counts(parameters[: count - 1], parameters[count - 1 :])

    def unknown(self, arguments: Mapping[str, Data]) -> list[str]:
        """Return the keys that the function does not honour. `**ignored` takes them without honouring them."""
        if self.more_keywords not in (None, "ignored"):
            return []
        return list(filterfalse(self.parameters.__contains__, arguments))

    def bind(self, host: object, values: Sequence[Data], arguments: Mapping[str, Data]) -> Callable[[], Data]:
        if not arguments and len(values) in self._as_they_are:  # as with most calls in templates
            return partial(self._function, host, *values)
        surplus = values[len(self._order) :]
        if surplus and not self.more_positionals:
            raise Error(f"{len(values)} positional arguments were given, and at most {len(self._order)} are taken")
        if values:
            by_position = dict(zip(self._order, values))
            if twice := by_position.keys() & arguments.keys():
                raise Error(f"{min(twice)} is given twice, by position and by name")
            arguments = {**by_position, **arguments}
        filled = self.convert(arguments)
        for key, group, members in self.groups:
            filled[key] = tuple.__new__(group, map(filled.get, members))
        keywords = dict(zip(self._keyword_names, map(filled.get, self._keyword_keys)))
        if self.more_keywords:
            keywords.update((str(key), value) for key, value in arguments.items() if key not in self.parameters)
        return partial(self._function, host, *map(filled.get, self._positional), *surplus, **keywords)

    def convert(self, arguments: Mapping[str, Data]) -> dict[str, Data]:
        """Return the value of each parameter, among the other arguments."""
        filled, converters = {**self._defaults, **arguments}, self._converters
        for key in filter(converters.__contains__, arguments):
            if (value := filled[key]) is None and (parameter := self.parameters[key]).annotation != "bool":
                filled[key] = None if parameter.annotation.endswith("None") else parameter.default
                continue
            if converters[key] is flag and value == "None":
                filled[key] = self._defaults[key]
                continue
            try:
                filled[key] = converters[key](value)
            except Error as error:
                raise BadArgument(key, f"{key}: {error.message}", hint=error.hint) from None
        for key in self._required:
            if filled[key] is REQUIRED:
                raise BadArgument(key, f"the argument {key} is missing")
        return filled


@cache
def signature(function: Callable[..., Any]) -> Signature:
    return Signature(function)


class BadArgument(Error):
    """An error that lies in one argument, so that it can be shown at that argument's line."""

    def __init__(self, key: str, message: str, *, hint: str | None = None, rule: str | None = None) -> None:
        super().__init__(message, hint=hint, rule=rule)
        self.key = key


def _positional_only(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a copy as if its signature had a `/`, so that a user's `host=` lands in its `**keywords`."""
    code = function.__code__.replace(co_posonlyargcount=function.__code__.co_argcount)
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _parameter(name: str, annotation: Any, default: Data, scope: Mapping[str, Data]) -> Parameter:
    text = getattr(annotation, "__forward_arg__", None) or getattr(annotation, "__name__", None) or str(annotation)
    plain = Parameter(name.removesuffix("_"), name, text, default)
    kind = text.removesuffix(" | None")
    if kind in CONVERTERS:
        return plain._replace(convert=CONVERTERS[kind])
    if kind == "FlagOr" or (kind in ("Data", "Any") and isinstance(default, bool)):
        return plain._replace(convert=flag_or)
    named = scope.get(kind)
    if hasattr(named, "parse"):
        return plain._replace(convert=named.parse)  # type: ignore[union-attr]
    if named is not None and hasattr(named, "_fields"):
        home = vars(sys.modules[named.__module__])
        members = tuple(
            _parameter(field, named.__annotations__[field], named._field_defaults.get(field, REQUIRED), home)
            for field in named._fields
        )
        return plain._replace(key=f"group {id(named)}", group=named, members=members)
    return plain


def _plain_counts(positional: Sequence[Parameter], others: Sequence[Parameter]) -> range:
    """Return the numbers of positional arguments that leave nothing to convert, group or miss."""
    if any(each.group for each in positional) or any(each.group or each.default is REQUIRED for each in others):
        return range(0)
    plain = list(takewhile(lambda each: not each.convert, positional))
    return range(sum(each.default is REQUIRED for each in positional), len(plain) + 1)


def _flatten(parameters: Sequence[Parameter]) -> Iterator[Parameter]:
    for parameter in parameters:
        yield from _flatten(parameter.members) if parameter.group else [parameter]


def _groups(parameters: Sequence[Parameter]) -> Iterator[tuple[str, Data, list[str]]]:
    """Yield each group's key, class and members' keys, inner groups first."""
    for parameter in parameters:
        if parameter.group:
            yield from _groups(parameter.members)
            yield parameter.key, parameter.group, [member.key for member in parameter.members]
