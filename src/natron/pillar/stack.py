"""The external source `stack`: YAML files that a template lists, merged in order. Each sees those before it."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Mapping

from natron import render
from natron.errors import Error, Where
from natron.host import Host
from natron.pillar.kept import copies_of, kept
from natron.render.variables import Functions
from natron.tree.roots import ANY_ENVIRONMENT, Roots
from natron.util import data
from natron.util.data import Data

_STRATEGIES = ("merge-last", "merge-first", "overwrite", "remove")
_MARK = "__"


def compile_stack(
    host: Host, pillar: Mapping[str, Data], pillarenv: str | None, files: list[Data], choices: Mapping[str, Data]
) -> dict[str, Data]:
    stack: dict[str, Data] = {}
    for file in map(str, [*files, *_chosen(host, pillar, choices)]):
        if not os.path.isfile(kept(host, file)):
            raise Error(f"there is no file {file}", hint="an empty one lists nothing")
        root = os.path.dirname(os.path.abspath(file))
        variables = {
            "minion_id": host.options["id"],
            "pillar": pillar,
            "pillarenv": pillarenv or host.options.saltenv or "base",
            "__opts__": host.options,
            "__grains__": host.grains,
            "__salt__": host.once(Functions),
            "__stack__": {"traverse": data.traverse, "cfg_path": file},
        }
        listing = _document(host, kept(host, root), kept(host, file), {**variables, "stack": stack}, "jinja")
        for pattern in _listed(listing.data):
            copies = glob.escape(copies_of(host, os.path.join(root, pattern)))
            for path in filter(os.path.isfile, sorted(glob.glob(copies + os.path.join(glob.escape(root), pattern)))):
                document = _document(host, kept(host, root), path, {**variables, "stack": stack}, "jinja|yaml")
                try:
                    if not isinstance(document.data or {}, Mapping):
                        raise Error(f"a file of the stack must be a mapping, not {data.kind_of(document.data)}")
                    stack = _merged(stack, data.plain(document.data or {}))
                except Error as error:
                    error.where = Where(path)
                    raise
    return stack


def _chosen(host: Host, pillar: Mapping[str, Data], choices: Mapping[str, Data]) -> Iterator[Data]:
    """Yield the files for this host's value of each key, such as `grains:os`."""
    sources = {"pillar": pillar, "grains": host.grains, "opts": host.options}
    for key, by_value in choices.items():
        kind, _, path = key.partition(":")
        if kind not in sources or not isinstance(by_value, Mapping):
            raise Error(f"{key} must begin with pillar:, grains: or opts:, and map values to files")
        value = data.traverse(sources[kind], path)
        is_environment = key in ("opts:saltenv", "opts:pillarenv")
        name = value or "base" if is_environment else value
        found = next((files for each, files in by_value.items() if each == name), None)
        if found is None and is_environment:
            found = [
                str(each).replace(ANY_ENVIRONMENT, name) for each in data.as_list(by_value.get(ANY_ENVIRONMENT) or [])
            ]
        yield from data.as_list(found or [])


def _document(host: Host, root: str, file: str, variables: Mapping[str, Data], renderers: str) -> render.Document:
    """Stacks are written for a Jinja in which what is undefined is empty."""
    source = render.Source(file, Roots({"base": [root]}), "base", os.path.relpath(file, root), is_pillar=True)
    strict, host.options.allow_undefined = host.options.allow_undefined, True
    try:
        return render.document(host, source, variables, default=renderers)
    finally:
        host.options.allow_undefined = strict


def _listed(text: Data) -> list[str]:
    """Read a file a line, or a YAML list."""
    lines = [line.strip() for line in (text.splitlines() if isinstance(text, str) else map(str, text))]
    lines = [line for line in lines if line and not line.startswith("#") and line != "---"]
    if not lines or not (lines[0].startswith("[") or all(line.startswith("- ") for line in lines)):
        return lines
    from natron import saltyaml

    try:
        return list(map(str, data.as_list(saltyaml.load("\n".join(lines)))))
    except Error:  # a glob that begins with a bracket
        return lines


def _merged(old: Data, new: Data) -> Data:
    strategy, new = _strategy(new)
    if strategy == "remove" and type(old) is not type(new):
        return type(new)()
    if strategy == "overwrite" or type(new) not in (dict, list) or type(old) is not type(new):
        return _unmarked(new)
    if isinstance(new, list):
        if strategy == "remove":
            return [item for item in old if item not in new]
        return _unmarked(new) + old if strategy == "merge-first" else old + _unmarked(new)
    if strategy == "remove":
        return {key: value for key, value in old.items() if key not in new}
    merged = dict(old)
    for key, value in new.items():
        swapped = strategy == "merge-first" and key in old
        merged[key] = _merged(_unmarked(value), old[key]) if swapped else _merged(old.get(key), value)
    return merged


def _strategy(value: Data) -> tuple[str, Data]:
    """Return how a value asks to be merged, and the rest of it."""
    if isinstance(value, dict) and _MARK in value:
        strategy, value = value[_MARK], {key: item for key, item in value.items() if key != _MARK}
    elif isinstance(value, list) and value and isinstance(value[0], dict) and _MARK in value[0]:
        strategy, value = value[0][_MARK], value[1:]
    else:
        return "merge-last", value
    if strategy not in _STRATEGIES:
        raise Error(f"{strategy} is not a way to merge", hint=f"use {', '.join(_STRATEGIES)}")
    return strategy, value


def _unmarked(value: Data) -> Data:
    """What is to be removed where there is nothing is not added either."""
    strategy, value = _strategy(value)
    if strategy == "remove":
        return type(value)()
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items()}
    return list(map(_unmarked, value)) if isinstance(value, list) else value
