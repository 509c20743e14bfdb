"""Which pillar files a host gets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from natron import match, render
from natron.arguments.values import flag
from natron.errors import Error, Where, did_you_mean
from natron.host import Host, Tree
from natron.tree import expand_sls, find_sls
from natron.util.data import Data, as_list, kind_of

_SETTINGS = ("match", "order", "ignore_missing")


class Wanted(NamedTuple):
    """An SLS name or glob, and the place that asks for it."""

    sls: str
    saltenv: str
    where: Callable[[], Where]
    optional: bool = False


class _Target(NamedTuple):
    expression: str
    settings: dict[str, Data]
    names: list[Wanted]
    where: Callable[[], Where]


class Top:
    def __init__(self, host: Host, tree: Tree, pillar: dict[str, Data], errors: list[Error]) -> None:
        self._host, self._tree, self._pillar, self._errors = host, tree, pillar, errors
        self._targets: dict[str, dict[str, _Target]] = {}
        self._read: set[str] = set()

    def matches(self, only: str | None) -> list[Wanted]:
        """Return what the top files of all environments, or of `only`, give to the host."""
        inputs = {"pillar": self._pillar, "tree": self._tree}
        index = self._host.sharing.recall(("pillar top", only), partial(self._index, only), inputs)
        wanted: dict[tuple[str, str], Wanted] = {}
        for target in filter(self._matches, index.candidates(self._host.options.id)):
            for each in target.names:
                wanted.setdefault((each.sls, each.saltenv), each)
        return list(wanted.values())

    def _index(self, only: str | None) -> match.Index[_Target]:
        options = self._host.options
        name = options.state_top.removeprefix("salt://")
        unmerged = options.pillar_source_merging_strategy == "none" and (options.saltenv or "base")
        for saltenv in [one] if (one := only or unmerged) else self._tree.environments():
            if file := self._tree.find(name, saltenv):
                self._add_file(render.Source(file, self._tree, saltenv, name, is_pillar=True))
        ordered = []
        for targets in (targets.values() for saltenv, targets in self._targets.items() if only in (None, saltenv)):
            # As in Salt, a file may be missing if any target says so, even one that does not match.
            optional = {each.sls for target in targets for each in target.names if each.optional}
            for target in sorted(targets, key=lambda target: target.settings.get("order", 0)):
                names = [each._replace(optional=each.sls in optional) for each in target.names]
                ordered.append(target._replace(names=names))
        return match.Index((each.expression, each.settings.get("match", "compound"), each) for each in ordered)

    def _matches(self, target: _Target) -> bool:
        options = self._host.options
        subject = match.Subject(options.id, self._host.grains, self._pillar, options.nodegroups)
        try:
            return match.matches(target.expression, target.settings.get("match", "compound"), subject)
        except match.NoNodegroup as error:
            message = f"{target.expression} matches no host: {error.message}"
            self._host.warn(Error(message, hint=error.hint, where=target.where()))
        except match.BadTarget as error:
            message = f"the target {target.expression} cannot be read: {error.message}"
            self._errors.append(Error(message, hint=error.hint, where=target.where()))
        return False

    def _add_file(self, source: render.Source) -> None:
        if (key := f"{source.saltenv}:{source.file}") in self._read:
            return
        self._read.add(key)
        try:
            document = render.document(self._host, source, {"pillar": self._pillar})
            for saltenv, targets in _entries(document, [], document.data, "environments"):
                if saltenv != "include":
                    for expression, body in _entries(document, [saltenv], targets, "targets"):
                        target = _target(document, saltenv, expression, body)
                        self._targets.setdefault(str(saltenv), {})[target.expression] = target
            self._add_includes(source, document)
        except Error as error:
            self._errors.append(error)
            self._host.sharing.note_change()  # each host must meet it

    def _add_includes(self, source: render.Source, document: render.Document) -> None:
        included = document.data.get("include") or []
        for pattern in included if isinstance(included, list) else [included]:
            for sls in expand_sls(self._tree, str(pattern), source.saltenv):
                found = find_sls(self._tree, sls, source.saltenv)
                if not found:
                    raise Error(f"the top file {sls} does not exist", where=document.locate(["include"]))
                self._add_file(source._replace(path=found[0], file=found[1]))


def _entries(document: render.Document, path: list[Data], value: Data, what: str) -> Iterator[tuple[Data, Data]]:
    if value is not None and not isinstance(value, Mapping):
        raise Error(f"expected a mapping of {what}, not {kind_of(value)}", where=document.locate(path))
    return iter((value or {}).items())


def _target(document: render.Document, saltenv: Data, expression: Data, body: Data) -> _Target:
    where = partial(document.locate, [saltenv, expression])
    settings: dict[str, Data] = {}
    names = []
    for index, item in enumerate(as_list(body)):
        place = partial(document.locate, [saltenv, expression, index])
        if isinstance(item, list):
            raise Error("expected the name of a pillar file, not a list", where=place())
        if isinstance(item, Mapping):
            for key in item.keys() - _SETTINGS:
                hint = did_you_mean(key, _SETTINGS) or "a target holds names, match, order and ignore_missing"
                raise Error(f"a target has no setting {key}", hint=hint, where=place())
            settings.update(item)
        elif item is not None:
            names.append(Wanted(str(item), str(saltenv), place))
    try:
        settings["order"] = int(settings.get("order", 0))
    except (TypeError, ValueError):
        raise Error(f"the order {settings['order']} is not a whole number", where=where()) from None
    optional = flag(settings.get("ignore_missing"))
    return _Target(str(expression), settings, [name._replace(optional=optional) for name in names], where)
