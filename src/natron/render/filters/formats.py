"""Filters that write data as YAML, JSON, XML or shell words."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from natron import saltyaml
from natron.errors import Error
from natron.render.filters.words import to_num
from natron.util.data import Data, Ordered, kind_of, plain

_HTML_SAFE = str.maketrans({mark: f"\\u{ord(mark):04x}" for mark in "<>&'"})


def yaml(value: Data, flow_style: bool | None = True) -> str:
    return _bare(saltyaml.dump(_sorted(value), default_flow_style=flow_style, sort_keys=False))


def _sorted(value: Data) -> Data:
    if isinstance(value, Mapping):
        keys = list(value)
        if not isinstance(value, Ordered):
            with suppress(TypeError):  # Keys of mixed types keep their order.
                keys = sorted(keys)
        return {key: _sorted(value[key]) for key in keys}
    return [_sorted(item) for item in value] if isinstance(value, (list, tuple)) else value


def _bare(document: str) -> str:
    return document.strip().removesuffix("\n...")


def yaml_dquote(text: Data) -> str:
    return _bare(saltyaml.dump(str(text), default_style='"', allow_unicode=False, width=2**31 - 1))


def yaml_squote(text: Data) -> str:
    # A single line break would be folded into a space.
    return "'" + re.sub(r"\n+", r"\g<0>\n", str(text).replace("'", "''")) + "'"


def yaml_encode(data: Data) -> str:
    if isinstance(data, (Mapping, list, tuple, set)):
        raise Error(f"yaml_encode takes a single value, not {kind_of(data)}", hint="use the yaml or json filter")
    return yaml_dquote(data) if isinstance(data, str) else _bare(saltyaml.dump(data))


def dict_to_sls_yaml_params(value: Mapping[str, Data], flow_style: bool = False) -> str:
    return yaml([{key: item} for key, item in value.items()], flow_style)


def json_(value: Data, sort_keys: bool = True, indent: int | None = None) -> str:
    return json.dumps(value, sort_keys=sort_keys, indent=indent, ensure_ascii=False, default=jsonable)


def tojson(val: Data, indent: int | None = None, **options: Data) -> str:
    return json.dumps(val, indent=indent, default=jsonable, **options).translate(_HTML_SAFE)


def jsonable(value: Data) -> Data:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, Iterable):  # An undefined variable explains itself when it is iterated.
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise Error(f"{kind_of(value)} cannot be written as JSON")


def xml(value: Data) -> str:
    """Of a tag's entries, single values become its attributes, and mappings and lists its children."""
    from xml.dom.minidom import parseString
    from xml.etree.ElementTree import Element, SubElement, tostring

    def fill(element: Element, contents: Data) -> Element:
        if not isinstance(contents, (Mapping, list, tuple)):
            element.text = str(contents)
            return element
        for tag, inner in contents.items() if isinstance(contents, Mapping) else contents:
            if isinstance(inner, (Mapping, list)):
                for each in inner if isinstance(inner, list) else [inner]:
                    fill(SubElement(element, tag), each)
            else:
                element.set(tag, str(inner))
        return element

    tag, contents = next(iter(value.items() if isinstance(value, Mapping) else value))
    return parseString(tostring(fill(Element(tag), contents))).toprettyxml(indent=" ")


def python(value: Data) -> str:
    from pprint import pformat

    return pformat(plain(value))  # a lookalike would be written on one line


def quote(txt: Data) -> str:
    import shlex

    return shlex.quote("" if txt in (None, [], {}) else str(txt))


def json_query(data: Data, expr: str) -> Data:
    from importlib import import_module

    try:
        return import_module("jmespath").search(expr, data)
    except ImportError:
        hint = "install natron[json-query]"
        raise Error("json_query needs the package jmespath", hint=hint) from None


def encoded(data: Data, encoding: str | None = None, errors: str = "strict") -> Data:
    """Return data with all of its text as bytes."""
    if isinstance(data, Mapping):
        return {encoded(key, encoding, errors): encoded(value, encoding, errors) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [encoded(item, encoding, errors) for item in data]
    return data.encode(encoding or "utf-8", errors) if isinstance(data, str) else data


def mysql_to_dict(data: Iterable[str], key: str) -> dict[Data, Data]:
    """Read the lines of a table that the mysql client printed."""
    header, *rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in data if line.startswith("|")]
    records = [dict(zip(header, map(to_num, row))) for row in rows]
    return {record[key]: record for record in records}


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (yaml, yaml_dquote, yaml_squote, yaml_encode, dict_to_sls_yaml_params)},
    **{each.__name__: each for each in (tojson, xml, quote, json_query, mysql_to_dict)},
    **dict.fromkeys(["json_encode_dict", "json_encode_list", "json_decode_dict", "json_decode_list"], encoded),
    "to_bytes": encoded,
    "json": json_,
    "python": python,
    "pprint": python,
    "load_text": str,
}
