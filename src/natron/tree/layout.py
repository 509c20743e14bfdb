"""Where a folder that no configuration describes has its states and its pillar."""

from __future__ import annotations

import os

from natron.util.data import Data

_STATE_FOLDERS = ("salt", "states", "srv/salt", "salt/roots", ".")


def has_top_file(folder: str) -> bool:
    return any(os.path.isfile(os.path.join(folder, place, "top.sls")) for place in _STATE_FOLDERS)


def roots_of(folder: str) -> dict[str, Data]:
    """Return the options `file_roots` and `pillar_roots`."""
    states = _state_folder(os.path.abspath(folder))
    beside = [os.path.join(folder, "pillar"), os.path.join(os.path.dirname(states), "pillar")]
    pillar = next((place for place in beside if os.path.isfile(os.path.join(place, "top.sls"))), None)
    return {"file_roots": {"base": [states]}, "pillar_roots": {"base": [pillar] if pillar else []}}


def _state_folder(folder: str) -> str:
    places = [os.path.normpath(os.path.join(folder, place)) for place in _STATE_FOLDERS]
    with_top = (place for place in (folder, *places) if os.path.isfile(os.path.join(place, "top.sls")))
    plausible = (place for place in places if os.path.isdir(place) and not os.path.isfile(f"{place}/init.sls"))
    return next(with_top, None) or next(plausible, folder)
