"""The variables that Salt gives to templates."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from natron.host import Host
from natron.render.source import Source
from natron.util.data import Data


class Functions(Mapping[str, Callable[..., Any]]):
    """`salt`, which takes both `salt["cmd.run"]` and `salt.cmd.run`."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self._host.functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._host.functions)

    def __len__(self) -> int:
        return len(self._host.functions)

    def __bool__(self) -> bool:
        return True  # Counting would import every module.

    def __getattr__(self, name: str) -> Module:
        if "." in name or name.startswith(("_", "jinja_")):
            raise AttributeError(name)
        return Module(self, name)


class Module:
    """`salt.cmd`."""

    def __init__(self, functions: Mapping[str, Callable[..., Any]], name: str) -> None:
        self._functions = functions
        self._name = name

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = None if name.startswith("_") else self._functions.get(f"{self._name}.{name}")
        if function is None:
            raise AttributeError(name)
        return function

    def __str__(self) -> str:
        return self._name


def run_variables(host: Host, source: Source) -> dict[str, Data]:
    return {
        "salt": host.once(Functions),
        "grains": host.grains,
        "pillar": host.pillar,
        "opts": host.options,
        "saltenv": source.saltenv,
    }


def place_variables(source: Source) -> dict[str, str]:
    """Return the variables that tell an SLS file where it is."""
    folder = posixpath.dirname(source.path)
    return {
        **template_variables(source.path),
        "tplpath": source.file,
        "sls": source.sls,
        "slspath": folder,
        "sls_path": folder.replace("/", "_"),
        "slsdotpath": folder.replace("/", "."),
        "slscolonpath": folder.replace("/", ":"),
    }


def template_variables(path: str) -> dict[str, str]:
    folder = posixpath.dirname(path)
    return {"tplfile": path, "tpldir": folder or ".", "tpldot": folder.replace("/", ".")}
