"""Turn a file into data through the renderers that its first line names, or into text through a template engine."""

from __future__ import annotations

import io
import time
from collections.abc import Mapping, Sequence
from functools import partial

from natron import saltyaml
from natron.errors import Error, Where, did_you_mean
from natron.host import Host
from natron.host.files import Blob
from natron.render import jinja
from natron.render.source import Document, Source
from natron.render.text import Text
from natron.render.variables import place_variables, run_variables
from natron.util.data import Data, kind_of, ordered

__all__ = ["Document", "Source", "document", "shared_document", "template", "transform"]

RENDERERS = ("jinja", "yaml", "yamlex", "json", "gpg", "nacl", "py")
_OLD_NAMES = {"yaml_jinja": "jinja|yaml", "json_jinja": "jinja|json", "yamlex_jinja": "jinja|yamlex"}


def document(host: Host, source: Source, context: Mapping[str, Data] = {}, *, default: str | None = None) -> Document:
    """Render with the pipeline of the `#!` line, else `default`, else the configured one."""
    written = saltyaml.read_text(source.file) if source.text is None else source.text.removeprefix("\ufeff")
    has_shebang = written.startswith("#!") and not written.startswith("#!/")
    pipeline = written[2:].partition("\n")[0] if has_shebang else default or host.options.renderer
    value: Data = Text.written(source.file, written)
    started = time.perf_counter()
    parsed: Text | None = None  # what the data was read from
    try:
        for name, arguments in _steps(pipeline or "jinja|yaml"):
            if name in ("yaml", "yamlex", "json") and isinstance(value, Text):
                parsed = value
            value = _apply(host, name, arguments, value, source, context)
    except Error as error:
        error.where = error.where or Where.within(source.file, written, int(has_shebang))
        raise
    host.progress.rendered(source.file, time.perf_counter() - started)
    return Document(_unwrapped(value), partial(_locate, source.file, parsed), parsed.text if parsed else "")


def _locate(file: str, parsed: Text | None, path: Sequence[Data]) -> Where:
    """It holds nothing of the host, which a shared document would keep in memory."""
    line = saltyaml.line_of(parsed.text, path) if parsed else 0
    return parsed.origin(line) if parsed and line else Where(file)


def shared_document(host: Host, source: Source, context: Mapping[str, Data] = {}) -> Document:
    """Return the document of a file in the host's tree or a watched one. Other hosts may have it too, so leave it."""

    def compute() -> Document:
        source.tree.find(source.path, source.saltenv)  # which counts as reading it
        return document(host, source, context)

    return host.sharing.recall(("document", source.file, *source[2:]), compute, {**context, "__tree__": source.tree})


def template(host: Host, source: Source, engine: str = "jinja", context: Mapping[str, Data] = {}) -> str:
    """Return the contents of a managed file. Unlike an SLS file, it has no `sls` or `tpldir` of its own."""
    written = Blob(path=source.file).text() if source.text is None else source.text
    _refuse_unlisted(host, engine)
    if engine == "jinja":
        started = time.perf_counter()
        text = jinja.render(host, source, written, ordered(dict(context)), "jinja_env").text
        host.progress.rendered(source.file, time.perf_counter() - started)
        return text
    if engine != "py":
        raise Error(f"the template engine {engine} is not supported", hint="use jinja or py")
    contents = _python(host, source, written, context)
    if not isinstance(contents, str):
        raise Error(f"run() must return text, not {kind_of(contents)}", where=Where(source.file))
    return contents


def transform(host: Host, renderer: str, data: Data) -> Data:
    """Pass data through a renderer that works on data, such as gpg."""
    return _unwrapped(_apply(host, renderer, "", data, Source("<data>", host.tree, host.current.saltenv), {}))


def _refuse_unlisted(host: Host, renderer: str) -> None:
    if renderer in host.options.renderer_blacklist:
        raise Error(f"the renderer {renderer} is in renderer_blacklist")
    if renderer not in (host.options.renderer_whitelist or [renderer]):
        raise Error(f"the renderer {renderer} is not in renderer_whitelist")


def _steps(pipeline: str) -> list[tuple[str, str]]:
    parts = (part.strip().partition(" ") for part in _OLD_NAMES.get(pipeline.strip(), pipeline).split("|"))
    return [(name, arguments.strip()) for name, _, arguments in parts]


def _apply(host: Host, name: str, arguments: str, value: Data, source: Source, context: Mapping[str, Data]) -> Data:
    _refuse_unlisted(host, name)
    if name not in RENDERERS:
        return _custom(host, name, arguments, value, source, context)
    if name in ("gpg", "nacl"):
        from natron.render import gpg, nacl

        opened = (gpg if name == "gpg" else nacl).decrypt(host, _unwrapped(value))
        return _wrapped(source, opened) if isinstance(value, Text) else opened
    if not isinstance(value, Text):
        raise Error(f"the {name} renderer reads text, and the one before it gave {kind_of(value)}")
    if name == "jinja":
        settings = "jinja_sls_env" if source.sls else "jinja_env"
        return jinja.render(host, source, value.text, {**place_variables(source), **context}, settings)
    if name == "py":
        return _wrapped(source, _python(host, source, value.text, {**place_variables(source), **context}))
    data = value.as_json() if name == "json" else value.as_yaml(host.cache)
    return {} if data is None else data


def _python(host: Host, source: Source, text: str, context: Mapping[str, Data]) -> Data:
    variables = {**run_variables(host, source), "context": dict(context), **context}
    if host.pillar and not source.is_pillar:  # Python cannot be followed, so it is taken to have read all that it could
        host.secrets.note_pillar_read(source.sls)
        host.secrets.read_secret |= bool(host.secrets)
    dunders = {"__env__": source.saltenv, "__sls__": source.sls, "__pillar__": variables["pillar"]}
    return host.run_python(source.file, text, {**variables, **dunders})


def _custom(host: Host, name: str, arguments: str, value: Data, source: Source, context: Mapping[str, Data]) -> Data:
    render = host.extension("renderers", f"{name}.render")
    if not render:
        hint = did_you_mean(name, RENDERERS) or f"use {', '.join(RENDERERS)}, or one of the tree's _renderers"
        raise Error(f"the renderer {name!r} is not available", hint=hint, rule="unknown-function")
    keywords = {"tmplpath": source.file, "context": dict(context), **({"argline": arguments} if arguments else {})}
    data = io.StringIO(value.text) if isinstance(value, Text) else value
    return _wrapped(source, render(data, source.saltenv, source.sls, **keywords))


def _wrapped(source: Source, value: Data) -> Data:
    value = value.getvalue() if isinstance(value, io.StringIO) else value
    return Text.generated(source.file, value) if isinstance(value, str) else value


def _unwrapped(value: Data) -> Data:
    return value.text if isinstance(value, Text) else value
