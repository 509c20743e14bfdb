"""Helpers for templates: merging, rendering, serializing and finding files."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from natron import render
from natron.errors import Error
from natron.host import Host
from natron.util import data
from natron.util.data import Data

__all__ = """
    banner boolstr deserialize dir_exists file_exists findup merge merge_all path_exists renderer serialize update
""".split()

# Salt's words, so that a move leaves the files that carry them unchanged.
_TITLE = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
_TEXT = (
    "The contents of this file are managed by Salt. "
    "Any changes to this file may be overwritten automatically and without warning."
)


def merge(
    host: Host, obj_a: Data, obj_b: Data, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> Data:
    """Return the second mapping laid over the first.

    strategy: recurse, overwrite, aggregate or list. smart is aggregate for the renderer yamlex, else recurse.
    Example: '{a: {x: 1}}' '{a: {y: 2}}'
    """
    return merge_all(host, [obj_a, obj_b], strategy, renderer, merge_lists)


def merge_all(
    host: Host, lst: Data, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> Data:
    """Return a list of mappings, each laid over those before it.

    Example: '[{a: 1}, {b: 2}, {a: 3}]'
    """
    if strategy == "smart" and "yamlex" in renderer:
        strategy = "aggregate"
    first, *rest = [_mapping(each) for each in lst] or [{}]
    merged = data.plain(first)
    for each in rest:
        data.merge_into(merged, each, strategy, merge_lists)
    return merged


def update(host: Host, dest: Data, upd: Data, recursive_update: bool = True, merge_lists: bool = False) -> Data:
    """Lay the second mapping over the first, in place, and return the first.

    Example: '{a: {x: 1}}' '{a: {y: 2}}'
    """
    if recursive_update:
        return data.update(_mapping(dest), _mapping(upd), merge_lists)
    _mapping(dest).update(_mapping(upd))
    return dest


def renderer(
    host: Host,
    path: str | None = None,
    string: str | None = None,
    default_renderer: str = "jinja|yaml",
    **variables: Data,
) -> Data:
    """Render a file or a text. Further keywords become variables, and `saltenv` also chooses the environment.

    default_renderer: The pipeline, unless the first line names one.
    Example: salt://app/map.yaml
    """
    from natron.tree import split_url
    from natron.tree.fetch import fetch

    if (path is None) == (string is None):
        raise Error("slsutil.renderer takes either a path or a string")
    saltenv, sls = variables.get("saltenv") or host.current.saltenv, variables.get("sls", "")
    if path is None:
        source = render.Source("<string>", host.tree, saltenv, sls=sls, text=string)
    else:
        inside, saltenv = split_url(path, saltenv) if path.startswith("salt://") else ("", saltenv)
        source = render.Source(fetch(host, path, saltenv=saltenv), host.tree, saltenv, inside, sls)
    return render.document(host, source, variables, default=default_renderer).data


def serialize(host: Host, serializer: str, obj: Data, **options: Data) -> str:
    """Return data as text in a format. Further keywords are the format's own options.

    Example: yaml '{a: [1, 2]}' default_flow_style=False
    """
    from natron.render import serializers

    return serializers.serialize(serializer, obj, options)


def deserialize(host: Host, serializer: str, stream_or_string: Data, **options: Data) -> Data:
    """Return the data that a text holds. Further keywords are the format's own options.

    Example: json '"[1, 2]"'
    """
    from natron.render import serializers

    text = stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string
    return serializers.deserialize(serializer, text, options)


def boolstr(host: Host, value: Data, true: Data = "true", false: Data = "false") -> Data:
    """Return one of two words for a value that is true or false.

    Example: True on off
    """
    return true if value else false


def banner(
    host: Host,
    width: int = 72,
    commentchar: str = "#",
    borderchar: str = "#",
    blockstart: str | None = None,
    blockend: str | None = None,
    title: str | None = None,
    text: str | None = None,
    newline: bool = False,
) -> str:
    """Return a boxed comment that says that a file is managed.

    blockstart, blockend: Lines to put before and after the box.
    Example: commentchar=// borderchar=-
    """
    from textwrap import wrap

    left, right = commentchar.rstrip(), commentchar.strip()
    room = width - len(left) - len(right) - 2
    if room < 1:
        raise Error(f"a width of {width} leaves no room for text")
    heading = [line.center(room) for line in wrap(_TITLE if title is None else title, room)]
    body = ["", *heading, "", *wrap(_TEXT if text is None else text, room)]
    border = left + borderchar[:1] * (room + 2) + right
    lines = [blockstart, border, *(f"{left} {line:<{room}} {right}" for line in body), border, blockend]
    return "\n".join(line for line in lines if line is not None) + ("\n" if newline else "")


def file_exists(host: Host, path: str, saltenv: str | None = None) -> bool:
    """Say whether the tree has a file.

    Example: nginx/defaults.yaml
    """
    return host.tree.find(path, saltenv or host.current.saltenv) is not None


def dir_exists(host: Host, path: str, saltenv: str | None = None) -> bool:
    """Say whether the tree has a folder.

    Example: nginx/files
    """
    path = path.strip("/")
    return path in host.tree.folders(saltenv or host.current.saltenv, posixpath.dirname(path))


def path_exists(host: Host, path: str, saltenv: str | None = None) -> bool:
    """Say whether the tree has a file or a folder.

    Example: nginx/files
    """
    return file_exists(host, path, saltenv) or dir_exists(host, path, saltenv)


def findup(host: Host, startpath: str, filenames: list[str], saltenv: str | None = None) -> str:
    """Return the path of the first of some names in a folder of the tree, or else in the nearest folder above it.

    Example: nginx/sites/shop map.jinja
    """
    folder = startpath.strip("/")
    if folder and not path_exists(host, folder, saltenv):
        raise Error(f"{startpath} is not in the tree")
    while True:
        for path in (posixpath.join(folder, name) for name in filenames):
            if path_exists(host, path, saltenv):
                return path
        if not folder:
            raise Error(f"there is no {' or '.join(filenames)} in {startpath or 'the tree'} or above it")
        folder = posixpath.dirname(folder)


def _mapping(value: Data) -> Data:
    if not isinstance(value, Mapping):
        raise Error(f"only mappings can be merged, not {data.kind_of(value)}")
    return value
