"""salt.pillar.sql_base: the base of the pillar sources that query a database."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from natron.compat.helpers.exceptions import CommandExecutionError, SaltInvocationError
from natron.util import data
from natron.util.data import Data

_DEFAULTS = {"query": "", "depth": 0, "as_list": False, "as_json": False, "with_lists": None, "ignore_null": False}


class SqlBaseExtPillar:
    def _get_cursor(self) -> AbstractContextManager[Data]:
        raise NotImplementedError

    def extract_queries(self, args: Sequence[Data], kwargs: Mapping[str, Data]) -> list[list[Data]]:
        """Return each query's key in the pillar, or None for the top, and its settings."""
        return [[root, _settings(given)] for root, given in (*((None, each) for each in args), *sorted(kwargs.items()))]

    def fetch(self, minion_id: str, pillar: Data, /, *args: Data, **kwargs: Data) -> dict[str, Data]:
        result: dict[str, Data] = {}
        with self._get_cursor() as cursor:
            for root, settings in self.extract_queries(args, kwargs):
                cursor.execute(settings["query"], (minion_id,))
                columns, into = (
                    [each[0] for each in cursor.description],
                    result.setdefault(root, {}) if root else result,
                )
                for row in cursor.fetchall():
                    _add(into, columns, row, settings)
            return result
        # The subclass has logged the error and swallowed it, which would leave a partial pillar.
        raise CommandExecutionError("a query has failed")


def _settings(given: Data) -> dict[str, Data]:
    named = given if isinstance(given, Mapping) else dict(zip(("query", "depth"), data.as_list(given)))
    if unknown := [key for key in named if key not in _DEFAULTS or (key == "with_lists" and named[key])]:
        raise SaltInvocationError(f"natron does not honour the setting {unknown[0]} of a query")
    return {**_DEFAULTS, **named}


def _add(into: dict[str, Data], columns: Sequence[str], row: Sequence[Data], settings: Mapping[str, Data]) -> None:
    """The first `depth` values are keys. Beneath them is the last value, or else the rest by their columns' names."""
    if settings["as_json"]:
        data.update(into, json.loads(row[0]) if isinstance(row[0], (str, bytes)) else row[0], settings["as_list"])
        return
    most = len(columns) - 1
    depth = min(settings["depth"] or most, most)
    keys, values = (row[: most - 1], [row[-2:]]) if depth == most else (row[:depth], [*zip(columns, row)][depth:])
    for key in keys:
        into = into.setdefault(key, {})
    for key, value in values:
        if settings["as_list"] and key in into:
            into[key] = [*into[key], value] if isinstance(into[key], list) else [into[key], value]
        elif value is not None or not settings["ignore_null"]:
            into[key] = value
