"""Data as text and back, in the formats of slsutil.serialize."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from natron import saltyaml
from natron.errors import Error, did_you_mean
from natron.render.filters.formats import jsonable
from natron.util.data import Data


class Format(NamedTuple):
    write: Callable[..., str]
    read: Callable[..., Any]


def serialize(name: str, data: Data, options: Mapping[str, Data]) -> str:
    try:
        return _format(name).write(data, **options)
    except (TypeError, ValueError, AttributeError) as error:
        raise Error(f"cannot write the data as {name}: {error}") from None


def deserialize(name: str, text: str | bytes, options: Mapping[str, Data]) -> Data:
    try:
        return _format(name).read(text.decode() if isinstance(text, bytes) else text, **options)
    except (TypeError, ValueError) as error:
        raise Error(f"cannot read the text as {name}: {error}") from None


def _format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise Error(f"there is no serializer {name}", hint=did_you_mean(name, FORMATS) or f"use {', '.join(FORMATS)}")
    return FORMATS[name.lower()]


def _write_toml(data: Data) -> str:
    import tomlkit

    def without_nulls(value: Data) -> Data:  # which TOML lacks
        if isinstance(value, Mapping):
            return {str(key): without_nulls(item) for key, item in value.items() if item is not None}
        return list(map(without_nulls, value)) if isinstance(value, (list, tuple)) else value

    return tomlkit.dumps(without_nulls(data)).strip("\n")


def _read_toml(text: str) -> Data:
    import tomlkit

    return tomlkit.loads(text).unwrap()


def _write_yaml(data: Data, **style: Data) -> str:
    return saltyaml.dump(data, **style).removesuffix("\n...\n").removesuffix("\n")


def _write_ini(data: Mapping[str, Mapping[str, Data]], **options: Data) -> str:
    from configparser import ConfigParser

    parser, text = ConfigParser(**options), io.StringIO()
    parser.read_dict(data)
    parser.write(text)
    return text.getvalue()


def _read_ini(text: str, **options: Data) -> dict[str, dict[str, str]]:
    import configparser

    parser = configparser.ConfigParser(**options)
    try:
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser.sections()}
    except configparser.Error as error:
        raise ValueError(error) from None


def _write_python(data: Data, **options: Data) -> str:
    from pprint import pformat

    return pformat(data, **options)


def _read_python(text: str) -> Data:
    from ast import literal_eval

    try:
        return literal_eval(text)
    except SyntaxError as error:
        raise ValueError(error) from None


def _write_plist(data: Data, fmt: str = "FMT_XML", **options: Data) -> str:
    import plistlib

    if fmt not in plistlib.PlistFormat.__members__:
        raise ValueError("fmt must be FMT_XML or FMT_BINARY")
    return plistlib.dumps(data, fmt=plistlib.PlistFormat[fmt], **options).decode(errors="surrogateescape")


def _read_plist(text: str) -> Data:
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        return plistlib.loads(text.encode(errors="surrogateescape"))
    except ExpatError as error:
        raise ValueError(error) from None


def _write_pairs(data: Data, separator: str = "=", line_ending: str = "\n", quoting: bool = False) -> str:
    mark = "'" if quoting else ""
    return line_ending.join(f"{key}{separator}{mark}{value}{mark}" for key, value in dict(data).items())


def _read_pairs(text: str, separator: str = "=") -> dict[str, str]:
    lines = [line.strip() for line in text.splitlines()]
    return dict(line.split(separator, 1) for line in lines if line and not line.startswith("#"))


FORMATS = {
    "yaml": Format(_write_yaml, lambda text: saltyaml.load(text)),
    "json": Format(partial(json.dumps, default=jsonable, ensure_ascii=False), json.loads),
    "configparser": Format(_write_ini, _read_ini),
    "keyvalue": Format(_write_pairs, _read_pairs),
    "plist": Format(_write_plist, _read_plist),
    "python": Format(_write_python, _read_python),
    "toml": Format(_write_toml, _read_toml),
}
