"""How options are declared: a class attribute with a type, a default and a docstring, read as `options.name`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from natron.arguments import BadArgument, values
from natron.errors import Error
from natron.util.data import Data, kind_of

if TYPE_CHECKING:
    from typing_extensions import Self

Seconds = float  # not negative
Count = int  # not negative
Port = int
LogLevel = str
LOG_LEVELS = ("all", "garbage", "trace", "debug", "profile", "info", "warning", "error", "critical", "quiet")
SDB = "sdb://"  # begins a value that is looked up once all files are read


class Option:
    def __init__(self, name: str, annotation: str, default: Data) -> None:
        self.name, self.annotation, self.default = name, annotation, default

    def __get__(self, options: Mapping[str, Data], _: object) -> Data:
        value = options.get(self.name)
        return self.default if value is None else value

    def __set__(self, options: dict[str, Data], value: Data) -> None:
        options[self.name] = value

    def parse(self, value: Data) -> Data:
        if isinstance(value, str) and value.startswith(SDB):
            return value
        kind = self.annotation.removesuffix(" | None")
        may_be_unset = kind != self.annotation and kind not in ("bool", "int", "Seconds")
        if value is None or (may_be_unset and not value):  # Salt's own defaults are "", 0 or false
            return None
        try:
            if kind.startswith("Literal["):
                return _choice(value, kind.split("'")[1::2])
            return _CONVERTERS[kind](value)
        except Error as error:
            raise BadArgument(self.name, f"the option {self.name}: {error.message}", hint=error.hint) from None


class Schema(dict[str, Data]):
    """A mapping, since templates read it as `opts` and any key that is not declared is the site's own data."""

    declared: ClassVar[dict[str, Option]] = {}

    def __init_subclass__(cls) -> None:
        own = {name: Option(name, kind, vars(cls)[name]) for name, kind in cls.__annotations__.items()}
        for name, option in own.items():
            setattr(cls, name, option)
        cls.declared = {**cls.declared, **own}

    @classmethod
    def parse(cls, given: Mapping[str, Data]) -> Self:
        known = cls.declared
        return cls({key: known[key].parse(value) if key in known else value for key, value in given.items()})


def _choice(value: Data, choices: Sequence[str]) -> str:
    if (word := values.text(value).lower()) not in choices:
        raise Error(f"{value} is not known", hint=f"use one of {', '.join(choices)}")
    return word


def _within(convert: Callable[[Data], float], least: int, most: float) -> Callable[[Data], float]:
    def checked(value: Data) -> float:
        if not least <= (found := convert(value)) <= most:
            raise Error(f"{value} is too {'small' if found < least else 'large'}")
        return found

    return checked


def _shaped(*kinds: type, noun: str) -> Callable[[Data], Data]:
    def checked(value: Data) -> Data:
        if value in ([], {}):
            return kinds[-1]()
        if not isinstance(value, kinds):
            raise Error(f"expected {noun}, not {kind_of(value)}")
        return value

    return checked


def _flag_or(convert: Callable[[Data], Data]) -> Callable[[Data], Data]:
    return lambda value: found if isinstance(found := values.flag_or(value), bool) else convert(value)


def _names(value: Data) -> list[str]:
    return values.texts(value) if value else []


_CONVERTERS: dict[str, Callable[[Data], Data]] = {
    **values.CONVERTERS,
    "list[str]": _names,
    "Seconds": _within(values.number, 0, 1e12),
    "Count": _within(values.whole, 0, 1 << 63),
    "Port": _within(values.whole, 1, 65535),
    "LogLevel": lambda value: _choice("warning" if value == "warn" else value, LOG_LEVELS),
    "bool | int": _flag_or(values.whole),
    "bool | str": _flag_or(values.text),
    "bool | list[str]": _flag_or(_shaped(list, noun="true, false or a list")),
    "bool | dict[str, Data]": _flag_or(_shaped(dict, noun="true, false or a mapping")),
    "str | list[str]": lambda value: values.texts(value) if isinstance(value, list) else values.text(value),
    "list[Data]": _shaped(list, noun="a list"),
    "dict[str, Data]": _shaped(dict, noun="a mapping"),
    "list[Data] | dict[str, Data]": _shaped(list, dict, noun="a list or a mapping"),
    "str | list[Data]": _shaped(str, list, noun="text or a list"),
}
