"""Write data as Apache's configuration, laid out as Salt does it, so that a move from Salt changes no file."""

from __future__ import annotations

from natron.errors import Error
from natron.util.data import Data


def render(config: Data) -> str:
    if not isinstance(config, list) or not all(isinstance(item, dict) for item in config):
        raise Error("config must be a list of directives and sections", hint="write items such as `- Listen: 80`")
    return "\n".join(_item(key, value) for item in config for key, value in item.items())


def _item(key: str, value: Data) -> str:
    if isinstance(value, dict):
        return _section(key, [{inner: each} for inner, each in value.items()])
    if not isinstance(value, list):
        return _directive(key, value)
    sections = [each for each in value if isinstance(each, dict)]
    if len(sections) == len(value) and sum("this" in each for each in sections) == 1:
        return _section(key, sections)
    return "".join(f"{_item(key, each)}\n" for each in value)


def _section(key: str, items: list[dict[str, Data]]) -> str:
    pairs = [pair for item in items for pair in item.items()]
    if not (subject := [value for inner, value in pairs if inner == "this"]):
        raise Error(f"the section {key} lacks `this`", hint='give what follows its name, or `this: ""`')
    body = "".join(f"{_item(inner, value)}\n" for inner, value in pairs if inner != "this")
    return f"<{_directive(key, subject[0])}>\n{body}</{key}>\n"


def _directive(key: str, value: Data) -> str:
    # YAML reads On and Off as flags.
    return f"{key} {'' if value is None else 'On' if value is True else 'Off' if value is False else value}"
