"""What a file could read in any of its branches, going by its text. Where that is in doubt, the answer is wider."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from natron.tree import nearest_included_sls

_COMMENT = re.compile(r"(?m)^\s*#(?!!)[^{\n]*$")
_URL = re.compile(r"""salt://([^\s'"?,\]{}%$]*)""")
_IMPORT = re.compile(r"""\{%[-+\s]*(?:from|import\w*|include|extends)\b\s*(?:['"]([^'"{%]*))?""")
_INCLUDE = re.compile(r"""(?m)^\s*['"]?include['"]?\s*:(.*(?:\n(?:[ \t-].*|\{%.*|\{#.*|\s*$))*)""")
_STATEMENT = re.compile(r"(?s)\{%.*?%\}|\{#.*?#\}")
_SLS_NAME = re.compile(r"([\w.][\w./-]*)?(\{\{.*?\}\}|[*?])?[\w./-]*")
_READS_THE_TREE = re.compile(r"""['".](?:cp|slsutil|jinja)\.|['".]defaults\.get""")
_OTHER_LANGUAGE = re.compile(r"""\A#!.*\b(?:py|mako|wempy|stateconf)|\btemplate['"]?:\s*(?!['"]?jinja)\S""")
_ENVIRONMENT = re.compile(r"saltenv|__env__|[?&]env=|cp\.|state\.(?:apply|sls)")

_KEY, _QUOTE = r"([\w-]+)", r"""['"]"""
_QUOTED_KEY = rf"\s*{_QUOTE}{_KEY}(?::|{_QUOTE}\s*[,)\]])"
_PILLAR = re.compile(
    "|".join((
        rf"(?:pillar|pillar__|config)\.get(?:{_QUOTE}\])?\({_QUOTED_KEY}",
        rf"pillar(?:__)?\[{_QUOTED_KEY}",
        rf"(?<![.'\"])pillar\.(?!get|items|keys|values|copy|update|pop|setdefault){_KEY}",
        rf"_pillar: +{_QUOTE}?{_KEY}(?::|{_QUOTE}?\s*$)",
        rf"{_QUOTE}{_KEY}{_QUOTE} (?:not )?in pillar\b(?![.\[])",
        r"pillar|\bconfig\.(?:get|option|merge|items)|['\".](?:match|defaults)\.\w",  # any key
    )),
    re.MULTILINE,
)  # fmt: skip


class Mentions(NamedTuple):
    prefixes: frozenset[str]  # of paths in the tree; an empty one if a path is computed from its start
    includes: frozenset[str]  # SLS names
    keys: frozenset[str] | None  # the top keys of the pillar, if it cannot read others
    names_an_environment: bool


def mentions(path: str, text: str) -> Mentions:
    text, folder = _COMMENT.sub("", text), posixpath.dirname(path)
    prefixes, includes = {*_URL.findall(text)}, set()
    for start in _IMPORT.findall(text):
        prefixes.add(posixpath.normpath(f"{folder}/{start}").lstrip("/") if start.startswith(".") else start)
    for name, is_computed in _included(text, path):
        if is_computed:
            prefixes.add(name.replace(".", "/"))
        else:
            includes.add(name)
    is_other = bool(_OTHER_LANGUAGE.search(text))
    if is_other or _READS_THE_TREE.search(text):
        prefixes.add("")
    keys = frozenset(map("".join, _PILLAR.findall(text)))
    crosses = is_other or bool(_ENVIRONMENT.search(text)) or any(":" in each for each in _INCLUDE.findall(text))
    return Mentions(frozenset(prefixes), frozenset(includes), None if is_other or "" in keys else keys, crosses)


def _included(text: str, path: str) -> Iterator[tuple[str, bool]]:
    """Yield each name under `include`, or as much of its start as is written out."""
    for block in _INCLUDE.findall(text):
        for name, rest in filter(any, _SLS_NAME.findall(_STATEMENT.sub(" ", block))):
            yield nearest_included_sls(name, path), bool(rest)
