"""Find the folders of `file_roots` and `pillar_roots` that cannot be used, as after a typo or without their disk."""

from __future__ import annotations

import os
from collections.abc import Iterator

from natron.config.common import Options
from natron.config.files import locate
from natron.errors import Error

ANY_ENVIRONMENT = "__env__"


def warnings(options: Options) -> Iterator[Error]:
    """`options` has its defaults. Those need not exist, and a glob that matches nothing is no longer in it."""
    for key in ("file_roots", "pillar_roots"):
        if options[key] != {"base": _defaults(key)}:
            for folder in dict.fromkeys(folder for roots in options[key].values() for folder in _unusable(roots)):
                hint = f"if it is optional, write it as a glob: {folder[:-1]}[{folder[-1]}]"
                yield Error(_described(key, folder), hint=hint, where=locate(options, key))


def require_pillar(options: Options, pillarenv: str | None = None) -> None:
    """Refuse a pillar that has lost a whole environment, as templates would fall to their defaults."""
    every = options.pillar_roots
    for name in [pillarenv if pillarenv in every else ANY_ENVIRONMENT] if pillarenv else every:
        unusable = _unusable(roots := every.get(name, ()))
        for folder in unusable:
            is_needed = len(unusable) == len(roots) and folder not in _defaults("pillar_roots")
            if is_needed or os.path.lexists(folder):
                hint = f"the pillar of {name} would be incomplete; mount or create the folder, or take it out"
                raise Error(_described("pillar_roots", folder), hint=hint, where=locate(options, "pillar_roots"))


def _unusable(roots: list[str]) -> list[str]:
    """Of a root that is named after the environment, only the folder above must be there."""
    folders = (
        os.path.dirname(root.partition(ANY_ENVIRONMENT)[0]) if ANY_ENVIRONMENT in root else root for root in roots
    )
    return [folder for folder in folders if not os.path.isdir(os.path.join(folder, "."))]  # the dot needs permission


def _described(key: str, folder: str) -> str:
    return f"the folder {folder} of {key} {'cannot be opened' if os.path.lexists(folder) else 'does not exist'}"


def _defaults(key: str) -> list[str]:
    return list(map(os.path.abspath, Options.declared[key].default["base"]))
