"""Top files: which SLS files this host receives, from which environment, in which order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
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


class _Section(NamedTuple):
    """What one top file says about one environment, or about one of its targets."""

    saltenv: str
    targets: Data
    place: Place


def assignments(host: Host, top_file: str | None = None, *, to_show: bool = False) -> list[Assignment]:
    """Return what the top files assign to this host, each SLS once, grouped by environment.

    A target that cannot be read stops a run, which would leave its states out. If they are only `to_show`, it warns.
    """
    path = (top_file or str(host.options["state_top"])).removeprefix("salt://").lstrip("/")
    subject = Subject(host.options["id"], host.grains, host.pillar, host.options["nodegroups"])
    errors: list[Error] = []
    unreadable = host.warn if to_show else errors.append
    by_environment: dict[str, dict[str, Assignment]] = {}
    for section in _merged(host, path):
        for assignment in _matching(host, section, subject, errors, unreadable):
            by_environment.setdefault(assignment.saltenv, {}).setdefault(assignment.sls, assignment)
    if errors:
        raise Errors(errors)
    return [assignment for assigned in by_environment.values() for assignment in assigned.values()]


def _merged(host: Host, path: str) -> list[_Section]:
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
        return [section for section in tops[only] if section.saltenv == only]
    if strategy == "same":
        fallback = tops.get(options["default_top"], [])
        return [section for name in environments for section in tops.get(name, fallback) if section.saltenv == name]
    if strategy == "merge_all" or chosen:
        return [section for sections in tops.values() for section in sections]
    base = tops.pop("base", [])
    spoken_for = {section.saltenv for section in base}
    return base + [
        each for name, top in tops.items() for each in top if each.saltenv == name and name not in spoken_for
    ]


def _read(host: Host, path: str, file: str, saltenv: str) -> list[_Section]:
    sections: dict[tuple[str, Data], _Section] = {}  # one for each target, which an included file may replace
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
            parts = {key: {key: value} for key, value in targets.items()} if isinstance(targets, dict) else {}
            for key, part in (parts or {(each_file,): targets}).items():
                sections[str(name), key] = _Section(str(name), part, place.at(name))
        for index, pattern in enumerate(data.get("include") or ()):
            for sls in expand_sls(host.tree, str(pattern), saltenv):
                if not (found := find_sls(host.tree, sls, saltenv)):
                    host.warn(place.at("include", index).error(f"there is no top file {sls} to include"))
                elif found not in files:
                    files.append(found)
    return list(sections.values())


def _matching(
    host: Host, section: _Section, subject: Subject, errors: list[Error], unreadable: Callable[[Error], None]
) -> Iterator[Assignment]:
    if not isinstance(section.targets or {}, dict):
        errors.append(section.place.error(f"the environment {section.saltenv} is not a mapping of targets"))
        return
    for target, items in (section.targets or {}).items():
        place = section.place.at(target)
        if not isinstance(items or [], list):
            errors.append(place.error(f"what {target} receives is not a list", "begin each SLS with `- `"))
            continue
        settings = {key: value for item in items or () if isinstance(item, dict) for key, value in item.items()}
        try:
            if not matches(target, str(settings.get("match", "compound")), subject):
                continue
        except NoNodegroup as error:
            host.warn(place.error(f"{target} matches no host: {error.message}", error.hint))
            continue
        except BadTarget as error:
            unreadable(place.error(f"the target {target} cannot be read: {error.message}", error.hint))
            continue
        for index, item in enumerate(items or ()):
            for saltenv, sls in item.items() if isinstance(item, dict) else [(section.saltenv, item)]:
                if saltenv not in ("match", "order", "subfilter") and sls is not None:
                    yield Assignment(str(saltenv), str(sls), str(target), place.at(index))
