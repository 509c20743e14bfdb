"""The sources that `ext_pillar` names."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from natron import match, render
from natron.arguments import signature
from natron.errors import Error, Errors, did_you_mean
from natron.host import Host
from natron.host.files import Blob
from natron.pillar.files import PillarFiles
from natron.pillar.kept import kept
from natron.pillar.merging import Merger
from natron.render.text import Text
from natron.tree.roots import ANY_ENVIRONMENT, Roots
from natron.util import data
from natron.util.data import Data


class Request(NamedTuple):
    host: Host
    pillar: dict[str, Data]  # what the sources before this one gave
    pillarenv: str | None


def read(host: Host, entry: Data, pillar: dict[str, Data], pillarenv: str | None) -> Mapping[str, Data]:
    """The option `__external__` keeps each source's answer for later renders. Git needs none, as it has commits."""
    answers = host.options.get("__external__")
    if answers is None or (isinstance(entry, Mapping) and "git" in entry):
        return _read(host, entry, pillar, pillarenv)
    if (key := repr(entry)) not in answers:
        answers[key] = _read(host, entry, pillar, pillarenv)
    return dict(data.plain(answers[key]))


def _read(host: Host, entry: Data, pillar: dict[str, Data], pillarenv: str | None) -> Mapping[str, Data]:
    if not isinstance(entry, Mapping) or len(entry) != 1:
        raise Error("ext_pillar is a list of mappings with one key each", hint="- cmd_yaml: cat /srv/inventory.yaml")
    ((name, given),) = entry.items()
    if name in (host.options.get("exclude_ext_pillar") or ()):
        return {}
    keywords = given if isinstance(given, Mapping) else {}
    values = (
        []
        if given is keywords or (given is None and name == "nodegroups")
        else given
        if isinstance(given, list)
        else [given]
    )
    try:
        if custom := host.extension("pillar", f"{name}.ext_pillar"):
            if extra := host.options.get("__extra_minion_data__"):
                keywords = {**keywords, **_if_taken(custom, "extra_minion_data", extra)}
            found = custom(host.options["id"], pillar, *values, **keywords)
        elif name in SOURCES:
            for key in signature(SOURCES[name]).unknown(keywords):
                host.warn(f"ext_pillar {name} does not honour {key}")
            found = signature(SOURCES[name]).bind(Request(host, pillar, pillarenv), values, keywords)()
        else:
            hint = did_you_mean(name, SOURCES) or f"use {', '.join(SOURCES)}, or a module of the tree's _pillar"
            raise Error("there is no such source", hint=hint)
        if not isinstance(found or {}, Mapping):
            raise Error(f"it gave {data.kind_of(found)}, not a mapping")
    except OSError as error:
        raise Error(f"ext_pillar {name}: {error}") from None
    except Error as error:
        error.message = f"ext_pillar {name}: {error.message}"
        raise
    return found or {}


def _if_taken(function: Callable[..., Any], name: str, value: Data) -> dict[str, Data]:
    import inspect

    return {name: value} if name in inspect.signature(function).parameters else {}


def cmd_yaml(request: Request, command: str) -> Data:
    return _output(request.host, command).as_yaml(request.host.cache)


def cmd_json(request: Request, command: str) -> Data:
    return _output(request.host, command).as_json()


def _output(host: Host, command: str) -> Text:
    from natron.host.shell import run_shell

    done = run_shell(host, command.replace("%s", shlex.quote(host.options["id"])))
    if done.retcode:  # Its standard output may hold secrets.
        raise Error(f"{command} exited with {done.retcode}: {done.stderr.strip()}")
    return Text.written(f"<output of {command}>", done.stdout)


def file_tree(
    request: Request,
    root_dir: str,
    follow_dir_links: bool = False,
    keep_newline: Data = False,
    render_default: str | None = None,
    template: bool = False,
) -> dict[str, Data]:
    """Return the files of the host's folders, each folder as a mapping and each file as text."""
    host = request.host
    globs = ["*"] if keep_newline is True else [keep_newline] if isinstance(keep_newline, str) else keep_newline or []

    def contents(file: str, path: str, tree: Roots) -> Data:
        raw = Blob(path=file).read()
        raw = raw if any(fnmatchcase(path, glob) for glob in globs) else raw.removesuffix(b"\n")
        try:
            text = raw.decode()
        except UnicodeDecodeError:
            return raw
        if not template:
            return text
        source = render.Source(file, tree, "base", path, text=text, is_pillar=True)
        return render.document(host, source, {"pillar": request.pillar}, default=render_default).data

    pillar: dict[str, Data] = {}
    for folder in _own_folders(request, root_dir):
        tree = Roots({"base": [folder]})
        links = () if follow_dir_links else tuple(f"{link}/" for link in tree.links("base"))
        for path in tree.folders("base"):
            if not f"{path}/".startswith(links):
                data.update(pillar, data.nest(path.split("/"), {}))
        for path in tree.files("base"):
            if not path.startswith(links):
                data.update(pillar, data.nest(path.split("/"), contents(f"{folder}/{path}", path, tree)))
    return pillar


def _own_folders(request: Request, root_dir: str) -> Iterator[str]:
    options = request.host.options
    roots = [kept(request.host, root_dir)]
    if not os.path.isabs(root_dir):
        roots = [os.path.join(root, root_dir) for root in options["pillar_roots"].get(request.pillarenv or "base", ())]
    if not any(map(os.path.isdir, roots)):
        raise Error(f"{root_dir} is not a folder")
    below = [f"nodegroups/{group}" for group in sorted(_own_groups(request))]
    for root in roots:
        yield from filter(os.path.isdir, (f"{root}/{each}" for each in [*below, f"hosts/{options['id']}"]))


class Checkout(NamedTuple):
    saltenv: str
    folder: str
    is_default: bool = True  # a host with no pillarenv gets it too

    def is_for(self, pillarenv: str | None) -> bool:
        return self.saltenv == pillarenv if pillarenv else self.is_default


def git_checkouts(host: Host, remotes: Sequence[Data], pillarenv: str | None) -> list[Checkout]:
    from natron.tree.remote import Remote, entries

    checkouts: list[Checkout] = []
    for line, settings in entries(list(remotes)):
        *branch, url = line.split(None, 1)
        remote = Remote(host, url, settings, "git_pillar")
        own = remote.settings
        ref = branch[0] if branch else host.options.get("git_pillar_branch") or remote.base
        if ref == ANY_ENVIRONMENT:
            saltenv = pillarenv or host.options.get("saltenv") or "base"
            ref = own.get("all_saltenvs") or (remote.base if saltenv == "base" else saltenv)
        else:
            saltenv = own.get("env") or ("base" if ref == remote.base else ref)
        if pillarenv in (None, saltenv):
            refs = map(str, filter(None, [ref, own.get("fallback")]))
            folder = next(
                filter(None, (remote.checkout(each, own.get("root"), own.get("mountpoint")) for each in refs)), None
            )
            if not folder:
                raise Error(f"{remote} has no {ref}{':' + own['root'] if own.get('root') else ''}")
            checkouts.append(Checkout(saltenv, folder))
    return checkouts


def git(request: Request, *remotes: Data) -> dict[str, Data]:
    """Compile each repository, written as `BRANCH URL` or checked out already, as a tree with its own top file."""
    host, is_checked_out = request.host, all(isinstance(each, Checkout) for each in remotes)
    every = remotes if is_checked_out else git_checkouts(host, remotes, request.pillarenv)
    checkouts = [each[:2] for each in every if each.is_for(request.pillarenv)]
    pillar: dict[str, Data] = {}
    errors: list[Error] = []
    for saltenv, folder in checkouts:
        if os.path.isfile(os.path.join(folder, "top.sls")):
            others = [
                each for env, each in checkouts if env == saltenv and host.options.get("git_pillar_includes", True)
            ]
            files = PillarFiles(host, Roots({saltenv: [folder, *others]}), request.pillar, errors)
            Merger(host)(pillar, files.compile(saltenv))
    if errors:
        raise Errors(errors)
    return pillar


def stack(request: Request, *files: Data, **choices: Data) -> dict[str, Data]:
    from natron.pillar.stack import compile_stack

    return compile_stack(request.host, request.pillar, request.pillarenv, list(files), choices)


def nodegroups(request: Request, pillar_name: str = "nodegroups") -> dict[str, Data]:
    return {pillar_name: _own_groups(request)}


def _own_groups(request: Request) -> list[str]:
    options = request.host.options
    subject = match.Subject(options["id"], request.host.grains, request.pillar, options.nodegroups)
    return [group for group in options.nodegroups if match.matches(group, "nodegroup", subject)]


SOURCES: dict[str, Callable[..., Any]] = {
    "cmd_yaml": cmd_yaml,
    "cmd_json": cmd_json,
    "file_tree": file_tree,
    "git": git,
    "nodegroups": nodegroups,
    "stack": stack,
}
