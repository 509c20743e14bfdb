"""The configuration. Each honoured option is declared once: in `common.py`, `minion.py` or `master.py`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from natron.config.common import Options
from natron.config.files import folders, matching, own_work, places, read, read_file, salt_folder
from natron.config.schema import LOG_LEVELS, SDB
from natron.util.data import Data, plain

__all__ = [
    "LOG_LEVELS",
    "SDB",
    "Options",
    "folders",
    "own_work",
    "places",
    "read",
    "read_file",
    "salt_folder",
    "with_defaults",
]

# Trees are known to read these from `opts`. Other defaults stay out of it, where they would hide a pillar's key.
_IN_OPTS = """
    default_top disable_modules disabled_requisites env_order ext_pillar failhard file_client file_roots
    global_state_conditions grains hash_type master nodegroups pillar_roots pillarenv providers renderer saltenv
    state_aggregate state_auto_order state_output state_queue state_top state_top_saltenv state_verbose test
    top_file_merging_strategy whitelist_modules
""".split()


def with_defaults(given: Mapping[str, Data]) -> Options:
    """Return the options of a run."""
    # Formulas tell a local run from salt-ssh by `__cli`.
    options = Options.parse({"__cli": "salt-call", "__role": "minion", **given})
    options.update((key, plain(getattr(options, key))) for key in _IN_OPTS if options.get(key) is None)
    options.log_level = options.log_level or "warning"
    options.saltenv = options.saltenv or options.environment
    for key in ("file_roots", "pillar_roots"):
        options[key] = {str(name): list(_folders(roots)) for name, roots in options[key].items()}
    return options


def _folders(roots: Data) -> Iterator[str]:
    for root in roots if isinstance(roots, list) else filter(None, [roots]):
        path = os.path.abspath(os.path.expanduser(str(root)))
        yield from matching(path) if any(mark in path for mark in "*?[") else [path]
