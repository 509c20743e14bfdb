"""What a state reads only when its turn comes: through slots, guards, other states, and the tree's own Python."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Set
from functools import lru_cache

from natron.diff.contents import RUNS_MODULES, Content, is_native, own_python, plain
from natron.diff.host import AbsentHost
from natron.diff.mentions import mentions
from natron.engine import slots
from natron.errors import Where
from natron.host.files import Blob
from natron.host.secrets import texts_in
from natron.plan.result import Low
from natron.sharing.portable import is_portable
from natron.tree import expand_sls, find_sls, split_url
from natron.util.data import Data, as_list, traverse

_SLOT_FUNCTION = re.compile(rf"{slots.MARK}\s*salt:\s*([\w.]+)")
_APPLIES = re.compile(r"\bstate\.(?:apply|sls|sls_id)\b")


def may_read(low: Low) -> bool:
    return slots.any_in(low) or any(_called(low)) or bool(_applier(low))


def read(host: AbsentHost, low: Low, taken: Mapping[str, Content]) -> dict[str, Content]:
    """Return what can be known here, and note the rest as asked. `taken` has the files that the arguments name."""
    function, is_own = f"{low['state']}.{low['fun']}", not is_native(host, low)
    inputs = dict(_answers(host, low))
    own = [function] if is_own else [name for name in _called(low) if host.sharing.ask(("function", name)) is False]
    if own or function in RUNS_MODULES:
        python = dict(own_python(host, ("states", "modules", "utils") if is_own else ("modules", "utils")))
        if is_own and not python:
            host.states[function]  # which says why it is not there
        inputs.update(python)
        if own and (readers := [url for url, content in python.items() if _reads_more(content.text or "")]):
            nearest = [url for url in readers if f"/{own[0].partition('.')[0]}.py" in url]
            _doubt(host, own[0], (nearest or readers)[0])
    may_render = is_own or function in RUNS_MODULES or low["state"] == "http"
    if may_render and not low.get("template"):
        for url in (url for url, content in taken.items() if re.search(r"\{[{%]", content.text or "")):
            _doubt(host, function, url)
    if applier := _applier(low):
        given = [value for key, value in low.items() if key not in ("state", "fun") and not str(key).startswith("__")]
        _doubt_applied(host, applier, given, {low["__sls__"]})
    return inputs


def note_scheduled(host: AbsentHost, schedule: Data, compiled: Set[str]) -> None:
    """Note the SLS files that the pillar's jobs apply. Those in `compiled` are compared anyway, with its own pillar."""
    for job in schedule.values() if isinstance(schedule, dict) else ():
        if found := _APPLIES.search(text := repr(job)):
            _doubt_applied(host, found[0], job, set() if re.search("pillar|saltenv", text) else compiled)


def _answers(host: AbsentHost, low: Low) -> Iterator[tuple[str, Content]]:
    """Make the calls that need no machine. A slot may fill any argument, such as a password."""
    for name, text in _slots(low):
        if is_portable(name, (), {}):
            value = slots.fill(host, {"value": text}, ["value"])["value"]
            yield text, plain(Blob.of(f"{value!r}\n"))._replace(is_secret=True)
    for number, guard in enumerate(_guards(low), 1):
        keywords = {str(key): value for key, value in guard.items() if key not in ("fun", "args", "get_return")}
        if is_portable(name := str(guard["fun"]), values := as_list(guard.get("args")), keywords):
            value = host.functions[name](*values, **keywords)
            passes = bool(traverse(value, str(guard["get_return"])) if "get_return" in guard else value)
            yield f"the answer of guard {number} ({name})", plain(Blob.of(f"{passes}\n"))


def _called(low: Low) -> Iterator[str]:
    yield from (name for name, _ in _slots(low))
    yield from (str(guard["fun"]) for guard in _guards(low))
    if f"{low['state']}.{low['fun']}" in RUNS_MODULES:
        yield from [key.partition(":")[0] for key in map(str, low) if "." in key] or [str(low["name"])]
    elif low["state"] == "loop":
        yield from (str(low[key]) for key in ("name", "compare_operator") if "." in str(low.get(key)))


def _slots(low: Low) -> Iterator[tuple[str, str]]:
    """Yield each one's function and text."""
    return ((found[1], text) for text in texts_in(low) if (found := _SLOT_FUNCTION.match(text)))


def _guards(low: Low) -> Iterator[Mapping[str, Data]]:
    checks = (each for key in ("onlyif", "unless") for each in as_list(low.get(key)))
    return (each for each in checks if isinstance(each, dict) and "fun" in each)


def _applier(low: Low) -> str | None:
    """Return the function by which a call or a command starts another run."""
    found = low["state"] in ("cmd", "cron", "module", "schedule") and _APPLIES.search(repr(low))
    return found[0] if found else None


def _doubt_applied(host: AbsentHost, applier: str, given: Data, compared: Set[str]) -> None:
    """Doubt every other SLS that a word of the arguments names, in the host's environment or one that they name."""
    words = {word for text in texts_in(given) for word in re.findall(r"\w[\w.*/-]*", text)}
    for saltenv in sorted({host.current.saltenv, *words.intersection(host.tree.environments())}):
        for name in sorted({name for word in words for name in expand_sls(host.tree, word, saltenv)} - compared):
            if found := find_sls(host.tree, name, saltenv):
                host.note_asked(applier, Where(found[1]))


@lru_cache(maxsize=1024)
def _reads_more(python: str) -> bool:
    found = mentions("", python)
    return bool(found.prefixes) or found.keys != frozenset()


def _doubt(host: AbsentHost, what: str, url: str) -> None:
    path, saltenv = split_url(url, host.current.saltenv)
    files = (host.tree.find(path, each) for each in (saltenv, *host.tree.environments()))
    host.note_asked(what, Where(next(filter(None, files), path)))
