"""Jinja as Salt sets it up. Jinja itself is slow to import, so text with nothing to render never reaches it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from natron.errors import Error, Where, did_you_mean
from natron.host import Host
from natron.render.source import Source
from natron.render.text import Text
from natron.render.variables import run_variables
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.render.jinja.environment import Environment

SETTINGS = {
    **dict.fromkeys(["block_start_string", "block_end_string", "variable_start_string", "variable_end_string"], str),
    **dict.fromkeys(["comment_start_string", "comment_end_string", "newline_sequence"], str),
    **dict.fromkeys(["line_statement_prefix", "line_comment_prefix"], str),
    **dict.fromkeys(["trim_blocks", "lstrip_blocks", "keep_trailing_newline"], bool),
}
_OLD_OPTIONS = {"jinja_trim_blocks": "trim_blocks", "jinja_lstrip_blocks": "lstrip_blocks"}
_HEADER = r"\A(#![^\n]*\n)?#jinja2:([^\n]*)\n?"


def render(host: Host, source: Source, written: str, context: Mapping[str, Data], option: str) -> Text:
    """Render `written` with the settings of `option`, which is jinja_env or jinja_sls_env."""
    settings, body = _settings(host, source, written, option)
    if body is written and not _has_tags(body) and settings.keys() <= {"trim_blocks", "lstrip_blocks"}:
        return Text.written(source.file, body.replace("\r\n", "\n").replace("\r", "\n"))
    (in_progress := host.once(files_in_progress)).append(source.file)
    try:
        return _environment(host, settings).render(source, written, body, {**run_variables(host, source), **context})
    finally:
        in_progress.pop()


def check_syntax(host: Host, source: Source, written: str, option: str) -> None:
    """Raise the error that `written` would give with any variables, if there is one."""
    settings, body = _settings(host, source, written, option)
    environment = _environment(host, settings)
    from jinja2 import TemplateSyntaxError

    from natron.render.jinja.compiler import compile_template

    try:
        compile_template(environment, source.path, source.file, body, 0)
    except TemplateSyntaxError as error:
        where = Where.within(source.file, written, error.lineno + (body is not written))
        raise Error(error.message or "", where=where) from None


def _settings(host: Host, source: Source, written: str, option: str) -> tuple[dict[str, Data], str]:
    """Return Jinja's settings for a text, and the text without its #jinja2: line."""
    settings = {key: True for name, key in _OLD_OPTIONS.items() if host.options.get(name)}
    if configured := host.options.get(option):
        settings.update(_checked(host, configured, option))
    body = written
    if "#jinja2:" in written and (header := re.match(_HEADER, written)):
        where = Where.within(source.file, written, 2 if header[1] else 1)
        if (own := _header_settings(host, header[2], where)) is not None:
            settings.update(own)
            body = (header[1] or "") + written[header.end() :]
    return settings, body


def files_in_progress(host: Host) -> list[str]:
    """Through `host.once`: the files being rendered, outermost first."""
    return []


def _has_tags(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def _header_settings(host: Host, text: str, where: Where) -> dict[str, Data] | None:
    import json

    try:
        return _checked(host, json.loads(text), "#jinja2:", where)
    except ValueError:
        hint = 'write it as #jinja2: {"trim_blocks": true}'
        host.warn(Error("the #jinja2: line is not JSON, so it is taken for plain text", hint=hint, where=where))
        return None


def _checked(host: Host, given: Data, origin: str, where: Where | None = None) -> dict[str, Data]:
    if not isinstance(given, Mapping):
        raise Error(f"{origin} must be a mapping of Jinja's settings", where=where)
    settings = {}
    for key, value in given.items():
        name = str(key).lower()
        if name not in SETTINGS:
            host.warn(Error(f"{origin} has no setting {key}", hint=did_you_mean(name, SETTINGS), where=where))
        elif value not in (None, ""):
            settings[name] = SETTINGS[name](value)
    return settings


def _environment(host: Host, settings: dict[str, Data]) -> Environment:
    known, key = host.once(_environments), frozenset([*settings.items(), ("lenient", host.options.allow_undefined)])
    if key not in known:
        from natron.render.jinja.environment import Environment

        try:
            known[key] = Environment(host, settings)
        except AssertionError as error:  # Jinja checks its settings with assert.
            raise Error(f"Jinja refuses its settings: {error}") from None
    return known[key]


def _environments(host: Host) -> dict[frozenset[tuple[str, Data]], Environment]:
    return {}
