"""Top files: which SLS files this host receives, from which environment, in which order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from natron import render
from natron.compile.declarations import Place
from natron.errors import Error, Errors, did_you_mean
from natron.host import Host
from natron.match import BadTarget, Index, NoNodegroup, Subject, matches
from natron.render.source import Source
from natron.tree import expand_sls, find_sls
from natron.util.data import Data

_STRATEGIES = ("merge", "merge_all", "same")


class Assignment(NamedTuple):
    saltenv: str
    sls: str  # a name or a glob
    target: str
    place: Place


class NoTop(Error):
    """There is no top file to go by. Salt reports this as one failed state."""


class _Target(NamedTuple):
    expression: Data
    items: Data
    place: Place


_Top = dict[str, dict[Data, list[_Target]]]  # by environment and expression; `merge_all` may give one several


def assignments(host: Host, top_file: str | None = None, *, to_show: bool = False) -> list[Assignment]:
    """Return what the top files assign to this host, grouped by environment.

    A target that cannot be read stops a run, which would leave its states out. If they are only `to_show`, it warns.
    """
    path = (top_file or str(host.options["state_top"])).removeprefix("salt://").lstrip("/")
    subject = Subject(host.options["id"], host.grains, host.pillar, host.options["nodegroups"])
    errors: list[Error] = []
    by_environment: dict[str, list[Assignment]] = {}
    index = host.sharing.recall(("top", path), lambda: _indexed(_merged(host, path)))
    for saltenv, (target, *others) in index.candidates(subject.id):
        try:
            assigned = {each[:2]: each for one in (target, *others) for each in _assigned(saltenv, one, subject)}
            for assignment in assigned.values():
                by_environment.setdefault(assignment.saltenv, []).append(assignment)
        except NoNodegroup as error:
            host.warn(target.place.error(f"{target.expression} matches no host: {error.message}", error.hint))
        except BadTarget as error:
            unread = target.place.error(f"the target {target.expression} cannot be read: {error.message}", error.hint)
            (host.warn if to_show else errors.append)(unread)
        except Error as error:
            errors.append(error)
    if errors:
        raise Errors(errors)
    return [assignment for assigned in by_environment.values() for assignment in assigned]


def _indexed(top: _Top) -> Index[tuple[str, list[_Target]]]:
    def kind(given: list[_Target]) -> str | None:
        return _kind(given[0].items) if len(given) == 1 and isinstance(given[0].items, list) else None

    return Index((key, kind(given), (name, given)) for name, targets in top.items() for key, given in targets.items())


def _merged(host: Host, path: str) -> _Top:
    options = host.options
    strategy, only = options["top_file_merging_strategy"], options["saltenv"]
    if strategy not in _STRATEGIES:
        hint = did_you_mean(strategy, _STRATEGIES)
        host.warn(Error(f"top_file_merging_strategy is {strategy}, which is unknown, so merge is used", hint=hint))
    if strategy == "same" and not only and not options["default_top"]:
        raise NoTop("top_file_merging_strategy is `same`, which needs the option default_top")
    known = host.tree.environments()
    chosen = only or options["state_top_saltenv"]
    environments = (
        [chosen] if chosen else [name for name in dict.fromkeys(options["env_order"] or known) if name in known]
    )
    tops = {name: _read(host, path, file, name) for name in environments if (file := host.tree.find(path, name))}
    if not tops:
        if chosen and chosen not in known and not host.tree.files(chosen):
            raise NoTop(f"the tree has no environment {chosen}", hint=did_you_mean(chosen, known))
        roots = ", ".join(root for name in environments for root in options["file_roots"].get(name, ()))
        if options.get("file_client") == "remote" or not roots:  # the roots are another machine's, or are in git
            roots = " or ".join(f"the environment {name}" for name in environments[:3])
        raise NoTop(f"there is no top file {path} in {roots or 'any environment'}", hint="write one, or name an SLS")
    if strategy == "same":
        fallback = tops.get(options["default_top"], [])
        own = {name: _overlaid(tops.get(name, fallback)).get(name, {}) for name in environments}
        return {name: targets for name, targets in own.items() if targets}
    merged = _joined(tops.values()) if strategy == "merge_all" else _base_first(tops)
    return {name: targets for name, targets in merged.items() if name == (only or name)}


def _overlaid(files: list[_Top]) -> _Top:
    """A target of an included file replaces the same one of the file that includes it."""
    merged: _Top = {}
    for top in files:
        for saltenv, targets in top.items():
            merged.setdefault(saltenv, {}).update(targets)
    return merged


def _joined(tops: Iterable[list[_Top]]) -> _Top:
    merged: _Top = {}
    for top in (top for files in tops for top in files):
        for saltenv, targets in top.items():
            for expression, given in targets.items():
                merged.setdefault(saltenv, {}).setdefault(expression, []).extend(given)
    return merged


def _base_first(tops: dict[str, list[_Top]]) -> _Top:
    """Base speaks for any environment. Another speaks for itself, in the first of its files that does."""
    merged = _overlaid(tops.get("base", []))
    for saltenv, files in tops.items():
        for top in files:
            if saltenv in top:
                merged.setdefault(saltenv, top[saltenv])
    return merged


def _read(host: Host, path: str, file: str, saltenv: str) -> list[_Top]:
    """Read a top file, and then those that it includes."""
    tops: list[_Top] = []
    files = [(path, file)]
    for each_path, each_file in files:
        try:
            document = render.shared_document(host, Source(each_file, host.tree, saltenv, each_path))
        except Error as error:
            raise NoTop(error.message, hint=error.hint, where=error.where) from None
        data, place = document.data or {}, Place(document)
        if not isinstance(data, dict) or not isinstance(data.get("include") or [], list):
            raise place.error("a top file must map environments to targets, and its include must be a list")
        top: _Top = {}
        tops.append(top)
        for name, targets in (each for each in data.items() if each[0] != "include"):
            if not isinstance(targets or {}, dict):
                raise place.at(name).error(f"the environment {name} is not a mapping of targets")
            top[str(name)] = {key: [_Target(key, items, place.at(name, key))] for key, items in (targets or {}).items()}
        for index, pattern in enumerate(data.get("include") or ()):
            for sls in expand_sls(host.tree, str(pattern), saltenv):
                if not (found := find_sls(host.tree, sls, saltenv)):
                    host.warn(place.at("include", index).error(f"there is no top file {sls} to include"))
                elif found not in files:
                    files.append(found)
    return tops


def _assigned(environment: str, target: _Target, subject: Subject) -> Iterator[Assignment]:
    expression, items, place = target
    if not isinstance(items or [], list):
        raise place.error(f"what {expression} receives is not a list", "begin each SLS with `- `")
    if matches(expression, _kind(items or []), subject):
        for index, item in enumerate(items or ()):
            for saltenv, sls in item.items() if isinstance(item, dict) else [(environment, item)]:
                if saltenv not in ("match", "order", "subfilter") and sls is not None:
                    yield Assignment(str(saltenv), str(sls), str(expression), place.at(index))


def _kind(items: list[Data]) -> str:
    settings = {key: value for item in items if isinstance(item, dict) for key, value in item.items()}
    return str(settings.get("match", "compound"))
