"""Change the grains that are kept in the grains file."""

from __future__ import annotations

import os
from collections.abc import Mapping

from natron import saltyaml
from natron.errors import Error, Where
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import ABSENT, Data, kind_of, plain


def grains_file(host: Host) -> str:
    return host.options.config_path("grains")


def store(host: Host, grains: Mapping[str, Data], *, refresh_pillar: bool = True) -> None:
    """Set top-level grains, now and for later runs. The value ABSENT removes one, from every file that has it."""
    first, removed = grains_file(host), {name: value for name, value in grains.items() if value is ABSENT}
    for path in host.options.config_paths("grains"):
        stored = saltyaml.load((host.files.text(path) or "").removeprefix("\ufeff"), path) or {}
        if not isinstance(stored, dict):
            raise Error("the grains file is not a mapping", where=Where(path))
        if path == first or stored.keys() & removed.keys():
            changed = {**stored, **(grains if path == first else removed)}
            kept = {name: value for name, value in changed.items() if value is not ABSENT}
            host.files.make_folders(os.path.dirname(path))
            host.files.replace(host.files.follow(path), Blob.of(saltyaml.dump(kept, default_flow_style=False)))
    for name, value in grains.items():
        if value is ABSENT:
            host.grains.pop(name, None)
        else:
            host.grains[name] = plain(value)
    if refresh_pillar:
        host.reload(pillar=True)


def edited(host: Host, key: str, value: Data, delimiter: str, *, force: bool) -> dict[str, Data]:
    """Return the top-level grain that has `value` at the path `key`, ready for `store`."""
    top, *below = key.split(delimiter)

    def put(old: Data, steps: list[str]) -> Data:
        if not steps:
            if old not in (ABSENT, None) and not force:
                if isinstance(old, (dict, list)):
                    raise Error(f"the grain {key} holds {kind_of(old)}", hint="use force=True to replace it")
                if isinstance(value, (dict, list)):
                    raise Error(f"the grain {key} holds a single value", hint="use force=True to replace it")
            return value
        step, *rest = steps
        if isinstance(old, list):  # A name in a list is a bare item, or a key of one of its mappings.
            holds = [item == step or (isinstance(item, dict) and step in item) for item in old]
            index = holds.index(True) if any(holds) else len(old)
            item = put(old[index] if any(holds) else ABSENT, steps)
            return [*old[:index], *([item] if item else []), *old[index + 1 :]]
        if not isinstance(old, dict):
            if old not in (ABSENT, None, step) and not force:
                raise Error(f"{key} lies below a grain that holds {kind_of(old)}", hint="use force=True to replace it")
            old = {}
        new = {**old, step: put(old.get(step, ABSENT), rest)}
        return {name: each for name, each in new.items() if each is not ABSENT}

    return {top: put(host.grains.get(top, ABSENT), below)}
