"""Read and merge a formula's defaults."""

from __future__ import annotations

from collections.abc import Mapping

from natron import saltyaml
from natron.errors import Error
from natron.host import Host
from natron.util import data
from natron.util.data import Data

__all__ = ["deepcopy", "get", "merge", "update"]


def get(host: Host, key: str, default: Data = "") -> Data:
    """Return a value from the defaults.yaml or defaults.json of the formula that the path starts with.

    Example: nginx:worker:count
    """
    from natron.render.text import Text

    formula, _, path = key.partition(":")
    for form in ("yaml", "json"):
        if file := host.tree.find(f"{formula}/defaults.{form}", host.current.saltenv):
            text = Text.written(file, saltyaml.read_text(file))
            defaults = text.as_json() if form == "json" else text.as_yaml(host.cache)
            return data.traverse(defaults, path, default) if path else defaults
    return default


def merge(
    host: Host, dest: Data, src: Data, merge_lists: bool = False, in_place: bool = True, convert_none: bool = True
) -> Data:
    """Lay one mapping over another at every depth, and return the result.

    in_place: Change `dest` itself.
    convert_none: Take null for an empty mapping.
    Example: '{a: {x: 1}}' '{a: {y: 2}}'
    """
    dest, src = _mappings(dest, src, in_place, convert_none)
    return data.update(dest, src, merge_lists)


def update(
    host: Host, dest: Data, defaults: Data, merge_lists: bool = True, in_place: bool = True, convert_none: bool = True
) -> Data:
    """Lay each value of a mapping over the same defaults, and return the mapping.

    Example: '{web1: {port: 81}, web2: {}}' '{port: 80}'
    """
    dest, defaults = _mappings(dest, defaults, in_place, convert_none)
    for key, value in dest.items():
        dest[key] = merge(host, data.plain(defaults), value, merge_lists, convert_none=convert_none)
    return dest


def deepcopy(host: Host, source: Data) -> Data:
    """Return a copy that shares nothing with the original.

    Example: '{a: [1]}'
    """
    return data.plain(source)


def _mappings(dest: Data, src: Data, in_place: bool, convert_none: bool) -> tuple[Data, Data]:
    if convert_none:
        src, dest = {} if src is None else src, {} if dest is None and not in_place else dest
    for each in (dest, src):
        if not isinstance(each, Mapping):
            raise Error(f"only mappings can be merged, not {data.kind_of(each)}")
    return dest if in_place else data.plain(dest), src
