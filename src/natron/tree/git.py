"""Trees in git repositories, each branch or tag an environment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from natron.arguments.values import flag
from natron.host import Host, Tree
from natron.tree.remote import Remote, entries
from natron.tree.roots import ANY_ENVIRONMENT, Roots
from natron.util.data import Data


def with_remotes(host: Host, roots: Mapping[str, Sequence[str]]) -> Tree:
    """Return `roots` and `gitfs_remotes` as one tree, in the order of `fileserver_backend`."""
    return Roots(layered_roots(host, roots))


def layered_roots(host: Host, roots: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    """Return the folders of that tree by environment. A branch is checked out when it is looked up."""
    backends = host.options.fileserver_backend
    remotes = [Remote(host, *entry, "gitfs") for entry in entries(host.options.gitfs_remotes)]
    layers = [layer for name in backends for layer in ([roots] if name == "roots" else map(_Branches, remotes))]
    return _Layers(layers)


class _Branches(Mapping[str, Sequence[str]]):
    """One remote's folders by environment."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._settings = remote.settings
        self._special: dict[str, dict[str, Data]] = {}
        for given in (remote.shared.get("saltenv"), remote.own.get("saltenv")):
            for saltenv, settings in entries(given):
                self._special.setdefault(saltenv, {}).update(entries(settings))

    def __iter__(self) -> Iterator[str]:
        return filter(self._is_allowed, self._refs)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, saltenv: str) -> Sequence[str]:
        settings = {**self._settings, **self._special.get(saltenv, {})}
        unmapped = None if flag(settings.get("disable_saltenv_mapping")) or saltenv == self._remote.base else saltenv
        wanted = settings.get("all_saltenvs") or self._refs.get(saltenv, unmapped)
        for ref in filter(None, [wanted, settings.get("fallback")] if self._is_allowed(saltenv) else []):
            if folder := self._remote.checkout(str(ref), settings.get("root"), settings.get("mountpoint")):
                return [folder]
        raise KeyError(saltenv)

    @cached_property
    def _refs(self) -> dict[str, str]:
        remote = self._remote
        named = () if flag(self._settings.get("disable_saltenv_mapping")) else remote.refs.keys() - {remote.base}
        special = {saltenv: str(settings["ref"]) for saltenv, settings in self._special.items() if "ref" in settings}
        return {"base": remote.base, **{ref: ref for ref in sorted(named) if ref != "base"}, **special}

    def _is_allowed(self, saltenv: str) -> bool:
        def listed(key: str) -> bool:
            return any(_fits(saltenv, pattern) for pattern, _ in entries(self._settings.get(key)))

        return not listed("saltenv_blacklist") and (
            listed("saltenv_whitelist") or not self._settings.get("saltenv_whitelist")
        )


def _fits(name: str, pattern: str) -> bool:
    try:
        return fnmatchcase(name, pattern) or bool(re.fullmatch(pattern, name))
    except re.error:  # A glob need not be a regular expression too.
        return False


class _Layers(Mapping[str, Sequence[str]]):
    def __init__(self, layers: Sequence[Mapping[str, Sequence[str]]]) -> None:
        self._layers = layers
        self._folders: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter({saltenv: None for layer in self._layers for saltenv in layer})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, saltenv: str) -> Sequence[str]:
        if saltenv not in self._folders:
            self._folders[saltenv] = [folder for layer in self._layers for folder in _folders(layer, saltenv)]
        return self._folders[saltenv]


def _folders(layer: Mapping[str, Sequence[str]], saltenv: str) -> Sequence[str]:
    if isinstance(layer, _Branches) or saltenv in layer:
        return layer.get(saltenv, ())
    return [root.replace(ANY_ENVIRONMENT, saltenv) for root in layer.get(ANY_ENVIRONMENT, ())]
