"""`merge_if_exists`. The file is another program's, so each value that the data does not name stays as written."""

from __future__ import annotations

import json
from collections.abc import Mapping
from decimal import Decimal

import yaml

from natron import saltyaml
from natron.drivers.files.edits import Assignments
from natron.errors import Error
from natron.render import serializers
from natron.util.data import Data, kind_of, merge

_MERGE, _NULL = (f"tag:yaml.org,2002:{name}" for name in ("merge", "null"))
_LAYOUT = ("indent", "width", "allow_unicode", "explicit_start", "explicit_end", "line_break")


def merged(text: str, data: Data, form: str, reading: dict[str, Data], writing: dict[str, Data]) -> str | None:
    """Return the text with the data merged into it, or None if it has them."""
    if form == "yaml":
        return _yaml(text, data, writing)
    if form == "keyvalue" and isinstance(data, Mapping):
        mark = "'" * bool(writing.get("quoting"))
        pairs = Assignments(
            str(writing.get("separator", reading.get("separator", "="))), append_if_not_found=True, count_=-1
        )
        new = pairs.apply(text, {str(key): f"{mark}{value}{mark}" for key, value in data.items()})
        return None if new == text else new
    if form == "configparser" and isinstance(data, Mapping):
        return _ini(text, data, reading)
    if form == "json":
        reading = {"parse_float": _exact, **reading}
        data = json.loads(serializers.serialize(form, data, {}))  # its keys are text, whatever they were
    present = serializers.deserialize(form, text, reading)
    if present is not None and present != data and not (isinstance(present, Mapping) and isinstance(data, Mapping)):
        raise _not_mappings(present, data)
    new = merge(present, data)
    return None if repr(new) == repr(present) else serializers.serialize(form, new, writing) + "\n" * (form != "plist")


def _not_mappings(present: Data, data: Data) -> Error:
    return Error(f"it holds {kind_of(present)}, the data is {kind_of(data)}, and only mappings can be merged")


def _exact(number: str) -> float:
    if Decimal(repr(float(number))) != Decimal(number):
        raise ValueError(f"the number {number} would be rounded")
    return float(number)


def _ini(text: str, data: Mapping[Data, Data], reading: dict[str, Data]) -> str | None:
    import configparser
    import io

    parser = configparser.ConfigParser(**{"default_section": "\0", **reading, "interpolation": None})
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    changed = False
    try:
        parser.read_string(text)
        for section, options in data.items():
            if not parser.has_section(str(section)):
                parser.add_section(str(section))
                changed = True
            present = parser[str(section)]
            for key, value in dict(options).items():
                name = next((name for name in present if name.lower() == str(key).lower()), str(key).lower())
                changed |= present.get(name) != str(value)
                present[name] = str(value)
    except (configparser.Error, TypeError, ValueError) as error:
        raise Error(str(error)) from None
    parser.write(out := io.StringIO())
    return out.getvalue() + "\n" if changed else None


def _yaml(text: str, data: Data, writing: dict[str, Data]) -> str | None:
    """Work on nodes: as data, 0644, 1.10, `on` and 12:30 would each come back as something else."""
    try:
        old, new = (yaml.compose(each, yaml.SafeLoader) for each in (text, saltyaml.dump(data, **writing)))
        if old is None or new is None or old.tag == _NULL:
            return serializers.serialize("yaml", data, writing) + "\n"
        node = _merged_node(old, new, sort=writing.get("sort_keys", True))
        if node is old:
            return None
        if not (isinstance(old, yaml.MappingNode) and isinstance(new, yaml.MappingNode)):
            raise _not_mappings({} if isinstance(old, yaml.MappingNode) else _value(old), data)
        layout = {key: writing[key] for key in _LAYOUT if key in writing}
        return str(yaml.serialize(node, Dumper=yaml.SafeDumper, **layout))
    except (yaml.YAMLError, RecursionError) as error:
        raise Error(" ".join(str(error).split())) from None


def _merged_node(old: yaml.Node, new: yaml.Node, *, sort: bool) -> yaml.Node:
    """Return `old` itself if it has all of `new`. It is never changed, as an alias may stand for it elsewhere."""
    if not (isinstance(old, yaml.MappingNode) and isinstance(new, yaml.MappingNode)):
        return old if _is_same(old, new) else new
    pairs = list(old.value)
    for key, value in new.value:
        present = _looked_up(old, key)
        wanted = value if present is None else _merged_node(present, value, sort=sort)
        if wanted is not present:
            own = any(_is_same_key(name, key) for name, _ in pairs)
            pairs = [(name, wanted if _is_same_key(name, key) else each) for name, each in pairs]
            pairs += [] if own else [(key, wanted)]
    if pairs == old.value:
        return old
    return yaml.MappingNode(
        old.tag, sorted(pairs, key=lambda pair: str(pair[0].value)) if sort else pairs, flow_style=new.flow_style
    )


def _looked_up(mapping: yaml.Node, key: yaml.Node) -> yaml.Node | None:
    pairs = mapping.value if isinstance(mapping, yaml.MappingNode) else []
    found = [value for name, value in reversed(pairs) if _is_same_key(name, key)]
    for inherited in (value for name, value in pairs if name.tag == _MERGE):
        parents = inherited.value if isinstance(inherited, yaml.SequenceNode) else [inherited]
        found += filter(None, (_looked_up(parent, key) for parent in parents))
    return found[0] if found else None


def _is_same_key(one: yaml.Node, other: yaml.Node) -> bool:
    return bool(one.value == other.value) or (one.tag == other.tag and _is_same(one, other))


def _is_same(one: yaml.Node, other: yaml.Node) -> bool:
    try:
        values = _value(one), _value(other)
    except (yaml.YAMLError, ValueError):  # a tag that only its own program knows
        return False
    return one.tag == other.tag and bool(values[0] == values[1])


def _value(node: yaml.Node) -> Data:
    from copy import deepcopy

    return yaml.constructor.SafeConstructor().construct_document(deepcopy(node))  # which writes `<<` out in place
