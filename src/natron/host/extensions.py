"""The Salt extensions that are installed. Each has a folder, with its libraries and a manifest of what it offers."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from natron.errors import Error, Where
from natron.util.data import Data
from natron.util.folders import refuse_shared

FORMAT = 1
MANIFEST = "natron-extension.json"


class Extension(NamedTuple):
    name: str
    version: str
    stamp: str  # new at each installation
    python: str  # the release for which its libraries were chosen
    packages: list[str]  # that its entry points name
    offers: dict[str, list[str]]  # by kind, the names under which its modules may load
    folder: str = ""  # empty until an SSH controller has sent it

    @classmethod
    def of(cls, manifest: Mapping[str, Data], folder: str = "") -> Extension:
        if manifest["format"] != FORMAT:
            raise ValueError("a later natron has written it")
        return cls._make([*(manifest[field] for field in cls._fields[:-1]), folder])

    def manifest(self) -> dict[str, Data]:
        return {"format": FORMAT, **dict(zip(self._fields[:-1], self))}


def read_all(folder: str) -> Iterator[Extension | Error]:
    """Yield each extension, or why it cannot be used."""
    for name in sorted(name for name in os.listdir(folder) if not name.startswith(".")):
        path = os.path.join(folder, name, MANIFEST)
        try:
            refuse_shared(path)
            with open(path, "rb") as stream:
                yield Extension.of(json.load(stream), os.path.dirname(path))
        except Error as error:
            yield error
        except (OSError, ValueError, KeyError, TypeError) as error:
            hint = f"run `natron extension add {name}` again, or remove it"
            yield Error(f"the extension {name} is left out: {error}", hint=hint, where=Where(path))
