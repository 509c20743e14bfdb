"""A run whose tree and pillar live on another machine. `site` serves them, and `session` uses them over a link."""

from __future__ import annotations

from collections.abc import Mapping

from natron.util.data import Data

_AS_THEY_ARE = frozenset([type(None), bool, float, bytes])


def portable(value: Data) -> Data:
    """Reduce a value to what every link can carry. Text that is not UTF-8 gets escapes, and an odd object its text."""
    if type(value) in _AS_THEY_ARE or (type(value) is str and value.isascii()):
        return value
    if isinstance(value, str):
        return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    if isinstance(value, (dict, Mapping)):
        return {portable(str(k) if isinstance(k, tuple) else k): portable(item) for k, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [portable(item) for item in value]
    return int(value) if isinstance(value, int) and -(1 << 63) <= value < 1 << 64 else str(value)
