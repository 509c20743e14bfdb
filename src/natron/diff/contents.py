"""What a state takes from the tree and the pillar: the files that it would write, and all else that it reads."""

from __future__ import annotations

import base64
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

from natron.arguments import signature
from natron.diff.host import AbsentHost
from natron.drivers import pip
from natron.drivers.files.sources import candidates
from natron.drivers.packages import winrepo_definitions
from natron.engine.keywords import KEYWORDS
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.secrets import texts_in
from natron.host.secrets.recognise import is_innocent, names_a_secret
from natron.plan.result import Low
from natron.states.file import managed, recurse, serialize
from natron.states.file.access import Access, ModeOrKeep
from natron.states.file.contents import Fetched, Template
from natron.states.test import check_pillar
from natron.tree import split_url
from natron.util.data import Data, as_list, traverse

LONGEST_SHOWN = 1 << 20
# The arguments that only decide what a file holds, so that to change them is no change if that stays.
_FOR_CONTENTS = {"source", "template", "context", "defaults", "dataset", "dataset_pillar", "serializer", "formatter"}
_FOR_CONTENTS |= {"contents", "contents_pillar", "contents_grains", "contents_newline", "contents_delimiter"}
_FOR_CONTENTS |= {"serializer_opts", "encoded_data", "include_pat", "maxdepth"}
_NAME_A_FILE = ("source", "source_hash", "key_url", "requirements")
_URL = re.compile(r"""salt://[\w.-][^\s'";|&)]*""")
RUNS_MODULES = ("module.run", "module.wait", "module.watch")


class Content(NamedTuple):
    digest: str
    text: str | None  # if it is text, and not too long to show
    is_secret: bool = False
    mode: int | None = None  # where the state takes it from the source


class Taken(NamedTuple):
    files: dict[str, Content]  # by their path on the host
    inputs: dict[str, Content]  # by their URL, or their key in the pillar
    spent: frozenset[str] = frozenset()  # the arguments that `files` stands for


def may_take(host: AbsentHost, low: Low) -> bool:
    """Tell whether there can be more to a state than its arguments."""
    function = f"{low['state']}.{low['fun']}"
    is_named = any(key.endswith(("_pillar", "_grains")) or key == "template" for key in map(str, low))
    is_known = function in (*_WRITERS, *RUNS_MODULES, "test.check_pillar") or any(_definitions(host, low))
    return is_known or is_named or "salt://" in repr(low)


def taken(host: AbsentHost, low: Low) -> Taken:
    writer = _WRITERS.get(f"{low['state']}.{low['fun']}")
    if writer and "__slot__:" not in repr(low) and is_native(host, low):
        state, write = writer
        # Its name is left out, as a path of Windows is none here.
        given = cast("partial[Any]", signature(state).bind(host, (), {**low, "name": "/"})).keywords
        if (files := write(host, str(low["name"]), given)) is not None:
            variables = low.keys() - signature(state).parameters.keys() - KEYWORDS
            return Taken(files, {}, frozenset(_FOR_CONTENTS | variables))
    if is_native(host, low) and low["state"] not in ("module", "test"):
        _require_sources(host, low)
    elif is_native(host, low) and low["fun"] == "check_pillar" and "__slot__:" not in repr(low):
        list(signature(check_pillar).bind(host, (), low)())
    return Taken({}, dict(_inputs(host, low)))


def _managed(host: AbsentHost, name: str, given: Mapping[str, Data]) -> dict[str, Content] | None:
    inline, template = given["inline"], given["template"]
    access = _access(given, "mode")
    if given["source"]:
        urls = [url for url, _ in candidates(given["source"])]
        found = (url for url in urls if not url.startswith("salt://") or _find(host, url, given["download"].saltenv))
        if not next(found, "salt://").startswith("salt://"):
            return None  # only the host or a server has it
        fetched = given["download"].first(host, given["source"])
        variables = partial(managed.variables, host, name, fetched.url, access, given["attrs"])
        return {name: _rendered(host, template, fetched, variables, keeps_mode=given["mode"] == ModeOrKeep.KEEP)}
    if not inline.given():
        return None
    _begin(host)
    value = inline.value(host)
    if isinstance(value, str) and template.engine():
        value = template.render_text(host, value, managed.variables(host, name, None, access, given["attrs"]))
    return {name: _content(host, Blob(value) if isinstance(value, bytes) else Blob.of(value))}


def _recursed(host: AbsentHost, name: str, given: Mapping[str, Data]) -> dict[str, Content]:
    files, access = {}, _access(given, "file_mode")
    found = recurse.chosen_entries(host, given["source"], given["saltenv"] or host.current.saltenv, given["selection"])
    for inner, entry in sorted(found.items()):
        path = f"{name.rstrip('/')}/{inner}"
        if entry.kind == stat.S_IFREG:
            url = f"salt://{entry.origin}?saltenv={entry.saltenv}"
            fetched = Fetched(url, _find(host, url) or "", entry.saltenv)
            variables, keeps_mode = (
                partial(managed.variables, host, path, url, access),
                given["file_mode"] == ModeOrKeep.KEEP,
            )
            files[path] = _rendered(host, given["template"], fetched, variables, keeps_mode=keeps_mode)
        elif entry.kind == stat.S_IFLNK:
            files[path] = plain(Blob.of(f"a link to {entry.origin}\n"))
        elif given["selection"].include_empty:
            files[path] = plain(Blob.of("a folder\n"))
    return files


def _serialized(host: AbsentHost, name: str, given: Mapping[str, Data]) -> dict[str, Content]:
    _begin(host)
    data = given["dataset"] if given["dataset_pillar"] is None else serialize.from_pillar(host, given["dataset_pillar"])
    text = serialize.as_text(data, given["serializer"] or given["formatter"], given["serializer_opts"])
    return {name: _content(host, Blob.of(text))}


def _decoded(host: AbsentHost, name: str, given: Mapping[str, Data]) -> dict[str, Content] | None:
    key = given["contents_pillar"]
    encoded = str(given["encoded_data"] if key is None else serialize.from_pillar(host, key))
    _begin(host)
    host.secrets.read_secret = host.secrets.found_in(encoded)
    try:
        return {name: _content(host, Blob(base64.b64decode(encoded)))}
    except ValueError:
        return None


_WRITERS: dict[str, tuple[Data, Data]] = {
    "file.managed": (managed.managed, _managed),
    "file.recurse": (recurse.recurse, _recursed),
    "file.serialize": (serialize.serialize, _serialized),
    "file.decode": (serialize.decode, _decoded),
}


def _inputs(host: AbsentHost, low: Low) -> Iterator[tuple[str, Content]]:
    """Yield what any state may read, going by the conventions of Salt's arguments."""
    declared = getattr(host.states.get(f"{low['state']}.{low['fun']}"), "signature", None)
    default = declared.parameters["template"].default if declared and "template" in declared.parameters else None
    template = Template(low.get("template", default) or None, low.get("context"), low.get("defaults"))
    variables = {key: value for key, value in low.items() if not str(key).startswith("__")}
    urls = [text for text in texts_in(variables, keys=True) if text.startswith("salt://")]
    urls += filter(None, [_script(low)])
    keeps_mode = low["state"] == "rsync" or "keep" in (low.get("mode"), low.get("file_mode"))
    for url in sorted(set(urls)):
        path, saltenv = split_url(url, host.current.saltenv)
        for each in [path] if _find(host, url) else host.tree.files(saltenv, path):
            fetched = Fetched(f"salt://{each}", host.tree.find(each, saltenv) or "", saltenv)
            yield fetched.url, _rendered(host, template, fetched, variables.copy, keeps_mode=keeps_mode)
    yield from ((f"salt://{path}", plain(blob)) for path, blob in _untemplated(host, low, urls))
    if low.get("template") and not urls:
        host.note_asked("a template that only the host has", host.node.declaration.where() if host.node else None)
    for argument in (key for key in map(str, low) if key.endswith(("_pillar", "_grains"))):
        data = host.pillar if argument.endswith("_pillar") else host.grains
        delimiter = low.get("contents_delimiter") or ":"
        for key in as_list(low[argument]):
            _begin(host)
            yield f"{argument} {key}", _content(host, Blob.of(f"{traverse(data, key, None, delimiter)}\n"))


def _untemplated(host: AbsentHost, low: Low, urls: list[str]) -> Iterator[tuple[str, Blob]]:
    """Yield the files that a state reads though no argument is their URL."""
    if low["state"] == "cmd":
        yield from named_files(host, low, but=urls)
    for url in texts_in(low.get("requirements")):
        if url.startswith("salt://") and _find(host, url):
            yield from islice(pip.with_includes(host, url), 1, None)
    if (definitions := list(_definitions(host, low))) and host.grains.get("os") == "Windows":
        names = list(texts_in([low["name"], low.get("pkgs")], keys=True))
        yield from (each for each in definitions if any(name in each[0] or name in each[1].text() for name in names))


def named_files(host: Host, data: Data, but: Iterable[str] = ()) -> Iterator[tuple[str, Blob]]:
    """Yield the files and the folders' files whose URLs stand anywhere in these texts."""
    for url in sorted({url for text in texts_in(data) for url in _URL.findall(text)}.difference(but)):
        path, saltenv = split_url(url, host.current.saltenv)
        for each in [path] if host.tree.find(path, saltenv) else host.tree.files(saltenv, path):
            yield each, Blob(path=host.tree.find(each, saltenv) or "")


def _definitions(host: AbsentHost, low: Low) -> Iterator[tuple[str, Blob]]:
    saltenv = str(low.get("saltenv") or low["__env__"])
    for path in winrepo_definitions.files(host, saltenv) if low["state"] == "pkg" else ():
        yield path, Blob(path=host.tree.find(path, saltenv) or "")


def _require_sources(host: AbsentHost, low: Low) -> None:
    """Of a `source` one must be there, and of `sources` all."""
    given = [low.get(key) for key in _NAME_A_FILE] + list(texts_in(low.get("sources"), keys=True))
    for source in filter(None, [*given, None if low.get("source") else _script(low)]):
        urls = [url for url, _ in candidates(source)]
        if all(url.startswith("salt://") and not _is_there(host, url) for url in urls):
            saltenv = split_url(urls[0], host.current.saltenv)[1]
            raise Error(f"the source {', '.join(urls)} was not found in the environment {saltenv}")


def _is_there(host: AbsentHost, url: str) -> bool:
    path, saltenv = split_url(url, host.current.saltenv)
    return bool(host.tree.find(path, saltenv) or host.tree.files(saltenv, path))


def _script(low: Low) -> str | None:
    """Its name may go on with arguments."""
    is_script = low["state"] == "cmd" and low["fun"].endswith("script") and str(low["name"]).startswith("salt://")
    return str(low["name"]).split()[0] if is_script else None


def own_python(host: Host, kinds: tuple[str, ...]) -> Iterator[tuple[str, Content]]:
    chosen = host.options.saltenv
    for saltenv in dict.fromkeys(["base", chosen]) if chosen else host.tree.environments():
        for path in (path for kind in kinds for path in host.tree.files(saltenv, f"_{kind}") if path.endswith(".py")):
            url = f"salt://{path}" if saltenv == "base" else f"salt://{path}?saltenv={saltenv}"
            yield url, plain(Blob(path=host.tree.find(path, saltenv) or ""))


def is_native(host: AbsentHost, low: Low) -> bool:
    return hasattr(host.states.get(f"{low['state']}.{low['fun']}"), "signature")


def _find(host: AbsentHost, url: str, saltenv: str | None = None) -> str | None:
    return host.tree.find(*split_url(url, saltenv or host.current.saltenv))


def _access(given: Mapping[str, Data], mode: str) -> Access:
    owner = given["owner"]
    return Access(owner.user or owner.owner, owner.group, mode=None if given[mode] == ModeOrKeep.KEEP else given[mode])


def _rendered(
    host: AbsentHost, template: Template, fetched: Fetched, variables: Data, *, keeps_mode: bool = False
) -> Content:
    _begin(host)
    content = _content(host, template.blob(host, fetched, variables))
    return content._replace(mode=stat.S_IMODE(os.stat(fetched.file).st_mode)) if keeps_mode else content


def _begin(host: AbsentHost) -> None:
    host.secrets.read_secret = host.secrets.read_pillar = False


def _content(host: AbsentHost, blob: Blob) -> Content:
    """As in a run, a file is not shown if it has a secret, or has values of the pillar and is not for all to read."""
    content, low, secrets = plain(blob), host.current.low, host.secrets
    keys = [key for name in ("contents_pillar", "dataset_pillar") for key in as_list(low.get(name))]
    is_named = any(names_a_secret(str(key)) and not is_innocent(traverse(host.pillar, key)) for key in keys)
    mode = str(low.get("file_mode") or low.get("mode") or "")
    is_private = mode.isdecimal() and not int(mode[-1]) & 4
    has_pillar = secrets.read_pillar or keys or (host.pillar and (low.get("template") or not low.get("source")))
    is_secret = secrets.read_secret or is_named or secrets.found_in(content.text or "") or (is_private and has_pillar)
    return content._replace(is_secret=bool(is_secret) or low.get("show_changes") is False or bool(low.get("no_log")))


def plain(blob: Blob) -> Content:
    data = blob.read() if blob.size() <= LONGEST_SHOWN else b"\0"
    return Content(blob.digest(), None if b"\0" in data else data.decode(errors="backslashreplace"))
