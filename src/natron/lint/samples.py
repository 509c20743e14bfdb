"""Make up hosts that match the targets of the top files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from natron.host import Host
from natron.lint import top_files
from natron.match import MAX_NESTING, nodegroup_words
from natron.util.data import Data, merge, nest

MAX_SAMPLES = 50  # each costs a whole highstate; what they miss is still checked file by file
_PREFIXES = {"grain": "G@", "list": "L@", "nodegroup": "N@"}


class Sample(NamedTuple):
    id: str
    grains: Mapping[str, Data] = {}
    purpose: str | None = None  # what it was made up for, if it was


def samples(host: Host) -> list[Sample]:
    """Make up a host for each target that `host` does not match, where that is simple."""
    found: dict[str, Sample] = {}
    for target in top_files.unmatched_targets(host):
        if target.kind in (*_PREFIXES, "glob", "compound"):
            prefix = _PREFIXES.get(target.kind)
            words = [f"{prefix}{target.expression}"] if prefix else target.expression.split()
            host_id, grains = _matching(list(_first_alternative(words, host.options.nodegroups)), host.options.id)
            if grains or host_id != host.options.id:
                found.setdefault(repr((host_id, grains)), Sample(host_id, grains, f"match {target.expression}"))
    return list(found.values())[:MAX_SAMPLES]


def _first_alternative(words: list[str], nodegroups: Mapping[str, Data], above: tuple[str, ...] = ()) -> Iterator[str]:
    for word in words[: words.index("or")] if "or" in words else words:
        if not word.startswith("N@"):
            yield word
        elif word not in above and len(above) < MAX_NESTING and (given := nodegroups.get(word[2:])):
            yield from _first_alternative(nodegroup_words(given), nodegroups, (*above, word))


def _matching(words: list[str], host_id: str) -> tuple[str, dict[str, Data]]:
    grains: dict[str, Data] = {}
    for word in words[: words.index("not")] if "not" in words else words:
        if word.startswith("G@") and ":" in word and not word.startswith(("G@os", "G@kernel")):
            *keys, value = _instance(word[2:]).split(":")
            grains = merge(grains, nest(keys, [value] if keys[-1] == "roles" else value))
        elif word.startswith("L@") or ("@" not in word and word not in ("and", "(", ")")):
            host_id = _instance(word.removeprefix("L@").split(",")[0])
    return host_id, grains


def _instance(glob: str) -> str:
    return re.sub(r"\[(.)[^\]]*\]", r"\1", glob).replace("*", "1").replace("?", "1")
