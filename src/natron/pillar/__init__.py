"""Compile a host's pillar: files, then external sources, then the override. A fault in any part fails the whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from natron import render
from natron.config.roots import require_pillar
from natron.errors import Error, Errors, did_you_mean
from natron.host import Host
from natron.host.secrets.recognise import holds_a_secret
from natron.pillar.files import PillarFiles, layers
from natron.pillar.merging import Merger
from natron.tree.roots import Roots
from natron.util import data
from natron.util.data import Data


def compile_pillar(
    host: Host,
    override: Mapping[str, Data] | None = None,
    into: dict[str, Data] | None = None,
    *,
    pillarenv: str | None = None,
    external: Sequence[Data] = (),
    beneath: Mapping[str, Data] = {},
) -> dict[str, Data]:
    """Fill `into` and return it. While files render, it holds what they may read: the override and earlier sources.

    `pillarenv` replaces the configured one, `external` adds to `ext_pillar`, and all is laid over `beneath`.
    """
    if not isinstance(override := {} if override is None else override, Mapping):
        raise Error(
            f"the pillar override must be a mapping, not {data.kind_of(override)}", hint="pillar='{key: value}'"
        )
    options, merge = host.options, Merger(host)
    pillarenv = pillarenv or chosen_environment(host, options.saltenv)
    if "__roots_checked__" not in options:  # as those of a snapshot were, when it was taken
        require_pillar(options, host.folders.state, pillarenv)
    sources = [*(options.ext_pillar), *external]
    visible = data.Ordered() if into is None else into
    pillar: dict[str, Data] = data.plain(beneath)
    errors: list[Error] = []
    layers(host).clear()

    def publish() -> None:
        visible.clear()
        visible.update(data.ordered(merge(data.plain(pillar), override) if override else pillar))
        host.secrets.learn(visible)

    def add_files() -> None:
        publish()
        files = PillarFiles(host, Roots(options.pillar_roots), visible, errors)
        merge(pillar, files.compile(pillarenv))

    def add_sources() -> None:
        for source in sources:
            from natron.pillar.external import read

            publish()
            try:
                merge(pillar, read(host, source, visible, pillarenv))
            except Error as error:
                errors.append(error)

    for add in (add_sources, add_files) if options.ext_pillar_first else (add_files, add_sources):
        add()
    if options.pillar_opts:
        pillar["master"] = {key: data.plain(value) for key, value in options.items() if key != "grains"}
    publish()
    if errors:
        raise Errors(map(_without_secrets, Errors(errors).each()))
    _decrypt(host, visible)
    return visible


def _without_secrets(error: Error) -> Error:
    """A file that does not render has not told us its secrets, so a line that looks like one is not quoted."""
    if error.where and holds_a_secret(error.where.text):
        error.where = error.where._replace(text="")
    return error


def chosen_environment(host: Host, saltenv: str | None) -> str | None:
    """Return the one environment that the configuration confines the pillar to, if it does."""
    follows = saltenv if host.options.pillarenv_from_saltenv else None
    return follows or host.options.pillarenv


def decrypted(host: Host, renderer: str, value: Data) -> Data:
    allowed = host.options.decrypt_pillar_renderers
    if renderer not in allowed:
        hint = did_you_mean(renderer, allowed) or "add it to decrypt_pillar_renderers"
        raise Error(f"{renderer} is not a renderer that may decrypt pillar", hint=hint)
    return render.transform(host, renderer, value)


def _decrypt(host: Host, pillar: dict[str, Data]) -> None:
    wanted = host.options.decrypt_pillar
    delimiter = host.options.decrypt_pillar_delimiter
    for entry in wanted if isinstance(wanted, list) else [wanted]:
        for key, renderer in (entry if isinstance(entry, Mapping) else {entry: None}).items():
            *parents, last = str(key).split(delimiter)
            parent = data.traverse(pillar, parents)
            if isinstance(parent, dict) and last in parent:
                renderer = renderer or host.options.decrypt_pillar_default
                try:
                    parent[last] = decrypted(host, renderer, parent[last])
                except Error as error:
                    raise Error(f"the pillar key {key}: {error.message}", hint=error.hint) from None
