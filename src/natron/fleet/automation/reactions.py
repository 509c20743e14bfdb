"""Render a reactor file for an event, and start what it asks for."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from natron import render
from natron.arguments import signature
from natron.arguments.command_line import parted, split_arguments
from natron.compile.declarations import REQUISITES
from natron.errors import Error, Where, as_error, did_you_mean
from natron.fleet.automation.master_link import MasterLink
from natron.fleet.automation.session import Pillarless, open_host
from natron.host import Host
from natron.pillar.kept import kept
from natron.render import Source
from natron.util import data
from natron.util.data import Data

_COMMON = ("args", "arg", "kwarg", "order")


class Reaction(NamedTuple):
    function: str
    arguments: dict[str, Data]
    where: Where

    def order(self) -> float:
        given = self.arguments.get("order")
        return given if isinstance(given, int) else {"first": 0, "last": 1e9}.get(str(given), 10_000)


def react(link: MasterLink, file: str, tag: str, payload: dict[str, Data]) -> tuple[int, list[str]]:
    """Return how many reactions there were, and what went wrong. One that fails keeps no other from starting."""
    since = time.time() - link.options.gitfs_update_interval
    host = open_host(link, Pillarless, **{"__fetched_since__": since, **link.own_release()})
    count, problems = 0, list[str]()
    host.secrets.learn(payload)

    @contextmanager
    def failing_alone(where: Where | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as exception:
            error = as_error(exception)
            error.where = error.where or where
            problems.append(host.secrets.hide(host.as_reported(error.describe())))

    sources: list[Source] = []
    with failing_alone():
        sources = _sources(host, file)
    for source in sources:
        reactions: list[Reaction] = []
        with failing_alone():
            document = render.document(host, source, {"tag": tag, "data": data.ordered(payload)})
            if not isinstance(document.data or {}, dict):
                raise Error("this is not a mapping of IDs to reactions", where=document.locate(()))
            for name, body in (document.data or {}).items():
                with failing_alone(where := document.locate((name,))):
                    reactions += _reactions(name, body, where)
        count += len(reactions)
        for reaction in sorted(reactions, key=Reaction.order):
            with failing_alone(reaction.where):
                _start(host, link, reaction)
    return count, problems


def _sources(host: Host, file: str) -> list[Source]:
    path, _, saltenv = file.removeprefix("salt://").partition("?saltenv=")
    saltenv = saltenv or "base"
    if file.startswith("salt://"):
        found = [Source(local, host.tree, saltenv, path) for local in [host.tree.find(path, saltenv)] if local]
    else:
        files = sorted(glob.glob(kept(host, file)))
        found = [Source(local, host.tree, saltenv) for local in files if os.path.isfile(local)]
    if not found:
        raise Error(f"there is no file {file}")
    return found


def _reactions(name: Data, body: Data, where: Where) -> Iterator[Reaction]:
    if name in ("include", "extend", "exclude"):
        raise Error(f"a reactor file cannot have {name}", hint="list each file under the tag, or use Jinja's include")
    if not isinstance(body, (dict, str)):
        raise Error(f"{name} is not a mapping of a function to its arguments")
    for function, items in (body if isinstance(body, dict) else {body: None}).items():
        words = [item for item in items if isinstance(item, str)] if isinstance(items, list) else []
        arguments = _merged([item for item in items or () if item not in words] if words else items)
        yield Reaction(".".join([str(function), *words]), arguments, where)


def _start(host: Host, link: MasterLink, reaction: Reaction) -> None:
    kind, _, function = reaction.function.partition(".")
    if kind not in ("local", "cmd", "runner", "wheel", "caller") or not function:
        hint = "write local., runner., wheel. or caller. before the function"
        raise Error(f"{reaction.function} is no reaction", hint=hint)
    given = reaction.arguments.get("args") or []
    loose = [item for item in given if not isinstance(item, dict)] if isinstance(given, list) else []
    named = _merged([item for item in given if isinstance(item, dict)] if loose else given)
    positionals, keywords = split_arguments(reaction.arguments.get("arg"), reaction.arguments.get("kwarg"))
    positionals, keywords = [*positionals, *loose], {**keywords, **named}
    beside = {key: value for key, value in reaction.arguments.items() if key not in _COMMON}
    for key in [key for key in beside if key.removesuffix("_in") in REQUISITES]:
        del beside[key]
        hint = "no reaction is waited for; an orchestration can do that"
        host.warn(Error(f"a reaction has no {key}, so it is ignored", hint=hint, where=reaction.where))
    if kind in ("local", "cmd"):
        schema = signature(_start_job)
        for key in schema.unknown(beside):
            hint = did_you_mean(key, schema.parameters) or "if it is for the function, put it under args"
            host.warn(Error(f"a local reaction has no {key}, so it is ignored", hint=hint, where=reaction.where))
        if beside.get("tgt") is None:
            raise Error("a local reaction needs tgt")
        schema.bind((link, (function, positionals, keywords)), (), beside)()
        return
    keywords.update(beside)  # in the older form, the function's arguments stand beside `args`
    if kind == "wheel":
        if (reply := link.wheel((function, positionals, keywords), for_effect=True))["retcode"]:
            raise Error(reply["return"].removeprefix("error: "))
    elif kind == "runner":
        link.run((function, positionals, keywords), detached=True)
    else:
        link.run(("salt.cmd", [function, *positionals], keywords), detached=True)


def _start_job(
    task: tuple[MasterLink, tuple[Data, ...]],
    tgt: Data,
    tgt_type: str | None = None,
    expr_form: str = "glob",
    ret: list[str] | None = None,
    timeout: float | None = None,
    batch: str | None = None,
    metadata: Data = None,
) -> None:
    link, call = task
    manner: dict[str, Data] = {"batch": batch, "timeout": timeout, "returners": parted(ret), "metadata": metadata}
    if not link.job(tgt, call, tgt_type or expr_form, detached=True, **manner)["jid"]:
        raise Error(f"no minion matches {tgt}")


def _merged(items: Data) -> dict[str, Data]:
    mappings = items if isinstance(items, list) else [items or {}]
    if not all(isinstance(item, dict) for item in mappings):
        raise Error("the arguments are not a list of `- key: value`")
    return {str(key): value for mapping in mappings for key, value in mapping.items()}
