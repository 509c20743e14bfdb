"""Find the folders of `file_roots` and `pillar_roots` that cannot be used, as after a typo or without their disk."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, filterfalse

from natron.config.common import Options
from natron.config.files import locate
from natron.errors import Error
from natron.util.cache import name_for
from natron.util.folders import private

ANY_ENVIRONMENT = "__env__"
_SEEN = "pillar-roots-1"  # with the version of its format: an empty folder for each


def warnings(options: Options) -> Iterator[Error]:
    """`options` has its defaults. Those need not exist, and a glob that matches nothing is no longer in it."""
    for key in ("file_roots", "pillar_roots"):
        if options[key] != {"base": _defaults(key)}:
            for folder in filterfalse(_is_usable, dict.fromkeys(_folders(chain(*options[key].values())))):
                hint = f"if it is optional, write it as a glob: {folder[:-1]}[{folder[-1]}]"
                yield Error(_described(key, folder), hint=hint, where=locate(options, key))


def require_pillar(options: Options, state: str, pillarenv: str | None = None) -> None:
    """Refuse a pillar that has lost a folder, as templates would fall to their defaults.

    Scripts name a folder whether or not there is a pillar, so an absent one is lost only if it has been seen here.
    """
    every = options.pillar_roots
    for name in [pillarenv if pillarenv in every else ANY_ENVIRONMENT] if pillarenv else every:
        for folder in _folders(every.get(name, ())):
            mark = os.path.join(state, _SEEN, name_for(folder))
            if _is_usable(folder):
                if folder not in _defaults("pillar_roots") and not os.path.exists(mark):
                    with suppress(OSError, Error):  # a full disk must not stop a run that may free it
                        private(state, _SEEN, os.path.basename(mark))
            elif os.path.lexists(folder) or os.path.exists(mark):
                hint = f"the pillar of {name} would be incomplete; mount or create the folder, or take it out"
                raise Error(_described("pillar_roots", folder), hint=hint, where=locate(options, "pillar_roots"))


def _folders(roots: Iterable[str]) -> list[str]:
    """Of a root that is named after the environment, only the folder above must be there."""
    return [os.path.dirname(root.partition(ANY_ENVIRONMENT)[0]) if ANY_ENVIRONMENT in root else root for root in roots]


def _is_usable(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, "."))  # the dot needs permission


def _described(key: str, folder: str) -> str:
    return f"the folder {folder} of {key} {'cannot be opened' if os.path.lexists(folder) else 'does not exist'}"


def _defaults(key: str) -> list[str]:
    return list(map(os.path.abspath, Options.declared[key].default["base"]))
