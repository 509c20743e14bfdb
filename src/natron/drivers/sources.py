"""A fetched file that may be a template."""

from __future__ import annotations

from collections.abc import Mapping

from natron.host import Host
from natron.host.files import Blob
from natron.tree import split_url
from natron.tree.fetch import fetch
from natron.util.data import Data


def contents(host: Host, url: str, template: str | None, context: Mapping[str, Data], saltenv: str | None) -> Blob:
    file = fetch(host, url, saltenv=saltenv)
    if not template:
        return Blob(path=file)
    from natron import render

    path, saltenv = split_url(url, saltenv or host.current.saltenv)
    source = render.Source(file, host.tree, saltenv, path if url.startswith("salt://") else "")
    return Blob.of(render.template(host, source, template, context))
