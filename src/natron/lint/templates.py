"""Render the templates that states name."""

from __future__ import annotations

from collections.abc import Iterator

from natron.arguments import BadArgument
from natron.compile.nodes import Node
from natron.errors import Error
from natron.host import CurrentState, Host
from natron.render import Source
from natron.states.file.access import Access
from natron.states.file.contents import Template
from natron.states.file.managed import variables
from natron.states.file.recurse import Selection, copied_files
from natron.tree import split_url
from natron.util.data import Data, as_list

_JINJA_BY_DEFAULT = ("file.append", "file.prepend", "file.blockreplace")
_NAMED_BY_URL = ("cmd.script", "cmd.wait_script", "cron.file")


def check(host: Host, node: Node, accumulators: list[Node]) -> Iterator[Error]:
    low = node.low
    named = low.get("template", "jinja" if node.function in _JINJA_BY_DEFAULT else None)
    template = Template(named and str(named), low.get("context"), low.get("defaults"))
    if not (engine := template.engine()) or not (low["state"] == "file" or node.function in _NAMED_BY_URL):
        return
    if engine not in ("jinja", "py"):
        message = f"the template engine {engine} is not supported"
        yield BadArgument("template", message, hint="use jinja or py", rule="unknown-function")
        return
    host.current = CurrentState(saltenv_of(node), low)
    for url, source in _sources(host, node):
        known = variables(host, low["name"], url, Access()) | {key: low.get(key) for key in ("user", "group", "mode")}
        try:
            template.render_source(host, source, known | _accumulated(accumulators, low["name"]))
        except Error as error:
            if error.where and error.where.file == "<contents>":
                error.where = node.declaration.where("contents")
            yield error


def saltenv_of(node: Node) -> str:
    return str(node.low.get("saltenv") or node.low["__env__"])


def urls(source: Data) -> list[str]:
    items = source if isinstance(source, list) else [source] if source else []
    return [str(next(iter(item), "") if isinstance(item, dict) else item) for item in items]


def _sources(host: Host, node: Node) -> Iterator[tuple[str | None, Source]]:
    """Yield every source of a list, since another host may get a later one."""
    low, saltenv = node.low, saltenv_of(node)
    if node.function == "file.managed" and isinstance(low.get("contents"), str):
        yield None, Source("<contents>", host.tree, saltenv, text=low["contents"])
    named = [*urls(low.get("source")), *urls(low.get("sources"))]
    if not named and node.function in _NAMED_BY_URL:
        named = str(low["name"]).split()[:1]
    for url in (url for url in named if url.startswith("salt://")):
        for path, environment in _files(host, node, url):
            if file := host.tree.find(path, environment):
                yield url, Source(file, host.tree, environment, path)


def _files(host: Host, node: Node, url: str) -> list[tuple[str, str]]:
    low = node.low
    if node.function != "file.recurse":
        return [split_url(url, saltenv_of(node))]
    included, excluded = ([str(each) for each in as_list(low.get(key))] for key in ("include_pat", "exclude_pat"))
    depth = None if low.get("maxdepth") is None else int(low["maxdepth"])
    try:
        return copied_files(host, url, saltenv_of(node), Selection(included, excluded, depth))
    except Error:  # a missing folder is reported with the sources
        return []


def _accumulated(accumulators: list[Node], name: Data) -> dict[str, Data]:
    gathered: dict[Data, list[Data]] = {}
    for low in (node.low for node in accumulators):
        if low.get("filename") == name:
            gathered.setdefault(low["name"], []).extend(as_list(low.get("text")))
    return {"accumulator": gathered} if gathered else {}
