"""Top files: which SLS files this host receives, from which environment, in which order."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from natron import render
from natron.compile.declarations import Place
from natron.errors import Error, Errors, did_you_mean
from natron.host import Host
from natron.match import BadTarget, NoNodegroup, Subject, matches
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


_Top = dict[str, dict[Data, _Target]]  # by environment and expression
_Sections = list[tuple[str, dict[Data, _Target]]]


def assignments(host: Host, top_file: str | None = None, *, to_show: bool = False) -> list[Assignment]:
    """Return what the top files assign to this host, grouped by environment.

    A target that cannot be read stops a run, which would leave its states out. If they are only `to_show`, it warns.
    """
    path = (top_file or str(host.options["state_top"])).removeprefix("salt://").lstrip("/")
    subject = Subject(host.options["id"], host.grains, host.pillar, host.options["nodegroups"])
    errors: list[Error] = []
    by_environment: dict[str, list[Assignment]] = {}
    for saltenv, targets in _merged(host, path):
        for target in targets.values():
            try:
                for assignment in _assigned(saltenv, target, subject):
                    by_environment.setdefault(assignment.saltenv, []).append(assignment)
            except NoNodegroup as error:
                host.warn(target.place.error(f"{target.expression} matches no host: {error.message}", error.hint))
            except BadTarget as error:
                unread = target.place.error(
                    f"the target {target.expression} cannot be read: {error.message}", error.hint
                )
                (host.warn if to_show else errors.append)(unread)
            except Error as error:
                errors.append(error)
    if errors:
        raise Errors(errors)
    return [assignment for assigned in by_environment.values() for assignment in assigned]


def _merged(host: Host, path: str) -> _Sections:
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
    if only:
        return _own(only, tops[only])
    if strategy == "same":
        fallback = tops.get(options["default_top"], {})
        return [section for name in environments for section in _own(name, tops.get(name, fallback))]
    if strategy == "merge_all":
        return [section for top in tops.values() for section in top.items()]
    base = tops.pop("base", {})
    return [*base.items(), *(section for name, top in tops.items() if name not in base for section in _own(name, top))]


def _own(saltenv: str, top: _Top) -> _Sections:
    return [(saltenv, top[saltenv])] if saltenv in top else []


def _read(host: Host, path: str, file: str, saltenv: str) -> _Top:
    """Read a top file and those that it includes, whose targets replace its own."""
    top: _Top = {}
    files = [(path, file)]
    for each_path, each_file in files:
        try:
            document = render.document(host, Source(each_file, host.tree, saltenv, each_path))
        except Error as error:
            raise NoTop(error.message, hint=error.hint, where=error.where) from None
        data, place = document.data or {}, Place(document)
        if not isinstance(data, dict) or not isinstance(data.get("include") or [], list):
            raise place.error("a top file must map environments to targets, and its include must be a list")
        for name, targets in (each for each in data.items() if each[0] != "include"):
            if not isinstance(targets or {}, dict):
                raise place.at(name).error(f"the environment {name} is not a mapping of targets")
            listed = {key: _Target(key, items, place.at(name, key)) for key, items in (targets or {}).items()}
            top.setdefault(str(name), {}).update(listed)
        for index, pattern in enumerate(data.get("include") or ()):
            for sls in expand_sls(host.tree, str(pattern), saltenv):
                if not (found := find_sls(host.tree, sls, saltenv)):
                    host.warn(place.at("include", index).error(f"there is no top file {sls} to include"))
                elif found not in files:
                    files.append(found)
    return top


def _assigned(environment: str, target: _Target, subject: Subject) -> Iterator[Assignment]:
    expression, items, place = target
    if not isinstance(items or [], list):
        raise place.error(f"what {expression} receives is not a list", "begin each SLS with `- `")
    settings = {key: value for item in items or () if isinstance(item, dict) for key, value in item.items()}
    if matches(expression, str(settings.get("match", "compound")), subject):
        for index, item in enumerate(items or ()):
            for saltenv, sls in item.items() if isinstance(item, dict) else [(environment, item)]:
                if saltenv not in ("match", "order", "subfilter") and sls is not None:
                    yield Assignment(str(saltenv), str(sls), str(expression), place.at(index))
