"""The outputters that take any data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from natron.report import Outputter, Style, printable
from natron.util.data import Data


def nested(returns: Mapping[str, Data], style: Style) -> str:
    return "\n".join(nested_lines(returns, style, max(style.indent or 0, 0), ruled=False))


def nested_lines(value: Data, style: Style, indent: int, prefix: str = "", *, ruled: bool = True) -> Iterator[str]:
    margin = " " * indent
    if isinstance(value, Mapping):
        if ruled:
            yield margin + style.paint("cyan", "-" * 10)
        for key in sorted(value, key=str):
            yield f"{margin}{style.paint('cyan', prefix + printable(str(key)))}:"
            yield from nested_lines(value[key], style, indent + 4)
    elif isinstance(value, (list, tuple)):
        for item in value:
            if isinstance(item, (Mapping, list, tuple)):
                yield margin + style.paint("green", "|_")
                yield from nested_lines(item, style, indent + 2, "" if isinstance(item, Mapping) else "- ")
            else:
                yield from nested_lines(item, style, indent, "- ")
    elif isinstance(value, (str, bytes)):
        for line in _text(value).splitlines():
            yield margin + style.paint("green", prefix + printable(line))
            prefix = " " * len(prefix)
    else:
        yield margin + style.paint("yellow", f"{prefix}{value}")


def as_json(returns: Mapping[str, Data], style: Style) -> str:
    import json

    indent = 4 if style.indent is None else None if style.indent < 0 else style.indent
    return json.dumps(_plain(returns), indent=indent, ensure_ascii=False)


def as_yaml(returns: Mapping[str, Data], style: Style) -> str:
    from natron import saltyaml

    flow = style.indent is not None and style.indent < 0
    indent = None if flow else style.indent
    return saltyaml.dump(_plain(returns), default_flow_style=flow, indent=indent, sort_keys=True).rstrip("\n")


def txt(returns: Mapping[str, Data], style: Style) -> str:
    if not isinstance(returns, Mapping):
        return str(_plain(returns))
    texts = {host: value if isinstance(value, str) else str(_plain(value)) for host, value in returns.items()}
    return "\n".join(f"{host}: {line}" for host, text in texts.items() for line in text.split("\n"))


def values_only(returns: Mapping[str, Data], style: Style) -> str:
    returned = returns.values() if isinstance(returns, Mapping) else [returns]
    values = (value if isinstance(value, (list, tuple)) else [value] for value in returned)
    return "\n".join(str(item) for items in values for item in items)


def pretty(returns: Mapping[str, Data], style: Style) -> str:
    from pprint import pformat

    return pformat(_plain(returns), indent=max(style.indent or 1, 1))


OUTPUTTERS: dict[str, Outputter] = {
    "nested": nested,
    "json": as_json,
    "yaml": as_yaml,
    "txt": txt,
    "newline_values_only": values_only,
    "pprint": pretty,
    "raw": lambda returns, style: str(_plain(returns)),
    "quiet": lambda returns, style: "",
}


def _text(value: str | bytes) -> str:
    """Show bytes that are not UTF-8 as escapes."""
    data = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
    return data.decode(errors="backslashreplace")


def _plain(value: Data) -> Data:
    """Reduce a value to what JSON and YAML can hold."""
    if isinstance(value, (str, bytes)):
        return _text(value)
    if isinstance(value, Mapping):
        return {key if isinstance(key, (int, float)) else _plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, (int, float)) else str(value)
