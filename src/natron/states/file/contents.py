"""Where a file's contents come from: the state itself, pillar, grains, or a source that may be a template."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from natron import render
from natron.arguments import TextOrFalse
from natron.drivers.files.sources import first_found
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.urls import shown
from natron.render.source import Source
from natron.tree import fetch, split_url
from natron.util.data import Data, kind_of, traverse

if TYPE_CHECKING:
    from natron.tree.signatures import Signing

_ABSENT = object()


class Fetched(NamedTuple):
    url: str
    file: str
    saltenv: str

    def mode(self) -> int:
        if fetch.is_remote(self.url):
            raise Error("`mode: keep` needs a salt:// or local source")
        return stat.S_IMODE(os.stat(self.file).st_mode)

    def refuse_as_target(self, host: Host, path: str, new: Blob | None = None) -> None:
        """What is made from a source must not take its place, or the source is lost."""
        source, target = host.files.stat(self.file), host.files.stat(path)
        if source and target and source.st_size != target.st_size:
            return  # as with most templates; to resolve both names would take a tenth of a run
        if host.files.resolve(self.file) == host.files.resolve(path) and not (new and new.same_as(self.blob(host))):
            raise Error(f"{path} is its own source, which it would overwrite", hint="keep the source somewhere else")

    def blob(self, host: Host) -> Blob:
        is_the_hosts = not self.url.startswith("salt://") and not fetch.is_remote(self.url)
        return (is_the_hosts and host.files.blob(self.file)) or Blob(path=self.file)


class Download(NamedTuple):
    """The arguments that say how a source is fetched and checked."""

    source_hash: TextOrFalse | None = None
    source_hash_name: str | None = None
    skip_verify: bool = False
    verify_ssl: bool = True
    use_etag: bool = False
    saltenv: str | None = None

    def first(self, host: Host, source: Data, destination: str = "", signing: Signing | None = None) -> Fetched:
        """Fetch the first source that exists. One whose checksum `destination` has is not fetched again."""
        one = partial(self._one, host, destination, signing)
        return first_found(source, self.source_hash, one, checked=not self.skip_verify)

    def _one(self, host: Host, destination: str, signing: Signing | None, url: str, given: str | None) -> Fetched:
        saltenv = self.saltenv or host.current.saltenv
        checksum = None
        remote = fetch.is_remote(url)
        given = fetch.hash_in_force(host, url, given, self.skip_verify)
        if given and (remote or fetch.find_local(host, url, saltenv)):
            checksum = fetch.expected_checksum(
                host,
                url,
                given,
                self.source_hash_name,
                saltenv=saltenv,
                verify_ssl=self.verify_ssl,
                destination=destination,
                signing=signing,
            )
            if remote and destination and (present := host.files.blob(destination)) and checksum.matches(present):
                return Fetched(url, destination, saltenv)
        elif remote and not (self.skip_verify or self.use_etag or (signing and signing.signature)):
            raise Error(f"{shown(url)} cannot be verified", hint="give a `source_hash`, or set `skip_verify: True`")
        file = fetch.fetch(
            host,
            url,
            saltenv=saltenv,
            source_hash=str(checksum) if checksum else None,
            verify_ssl=self.verify_ssl,
            use_etag=self.use_etag,
        )
        if signing and signing.signature:
            fetch.check_signature(host, url, file, signing.signature, signing, saltenv, self.verify_ssl)
        return Fetched(url, file, saltenv)


class Template(NamedTuple):
    """The arguments that make a source a template."""

    template: str | None = None
    context: Data = None
    defaults: Data = None

    def engine(self) -> str | None:
        return None if self.template in ("", "False", "None") else self.template

    def render(self, host: Host, fetched: Fetched, variables: Mapping[str, Data]) -> str:
        path, saltenv = "", fetched.saltenv
        if fetched.url.startswith("salt://"):
            path, saltenv = split_url(fetched.url, saltenv)
        texts = host.recent(Template) if path else {}  # one of the tree's often serves many files
        if fetched.file not in texts:
            texts[fetched.file] = fetched.blob(host).text()
        source = Source(fetched.file, host.tree, saltenv, path, text=texts[fetched.file])
        return self.render_source(host, source, variables)

    def render_text(self, host: Host, text: str, variables: Mapping[str, Data]) -> str:
        return self.render_source(host, Source("<contents>", host.tree, host.current.saltenv, text=text), variables)

    def blob(self, host: Host, fetched: Fetched, variables: Callable[[], Mapping[str, Data]]) -> Blob:
        """Return a source's contents, rendered if it is a template."""
        return Blob.of(self.render(host, fetched, variables())) if self.engine() else fetched.blob(host)

    def render_source(self, host: Host, source: Source, variables: Mapping[str, Data]) -> str:
        for name, given in (("context", self.context), ("defaults", self.defaults)):
            if given and not isinstance(given, Mapping):
                raise Error(f"{name} must be a mapping, not {kind_of(given)}", hint="indent its keys by four spaces")
        variables = {**variables, **(self.defaults or {}), **(self.context or {})}
        return render.template(host, source, self.template or "jinja", variables)


class Inline(NamedTuple):
    """The arguments that give contents without a source."""

    contents: Data = None
    contents_pillar: Data = None
    contents_grains: Data = None
    contents_newline: bool = True
    contents_delimiter: str = ":"
    allow_empty: bool = True

    def given(self) -> int:
        return (self.contents is not None) + (self.contents_pillar is not None) + (self.contents_grains is not None)

    def value(self, host: Host) -> str | bytes:
        value = self.contents
        if self.contents_pillar is not None:
            value = self._looked_up("pillar", host.pillar, self.contents_pillar)
        elif self.contents_grains is not None:
            value = self._looked_up("grain", host.grains, self.contents_grains)
        if isinstance(value, bytes):
            return value
        if isinstance(value, str) and "\0" in value:
            return value
        lines = _lines(value)
        if not any(lines) and not self.allow_empty:
            raise Error("the contents are empty, and allow_empty is False")
        return os.linesep.join([*lines, ""] if lines and self.contents_newline else lines)

    def _looked_up(self, kind: str, data: Data, key: Data) -> Data:
        if isinstance(key, list):
            values = [self._looked_up(kind, data, each) for each in key]
            return "\n".join(values) if all(isinstance(value, str) for value in values) else values
        value = traverse(data, key, _ABSENT, self.contents_delimiter)
        if value is _ABSENT or value is None:
            raise Error(f"the {kind} {key} {'is null' if value is None else 'does not exist'}")
        return value


def _lines(value: Data) -> list[str]:
    """Return the lines of a text, or of each in a list, without their ends. As in Salt, an empty item has none."""
    if isinstance(value, Mapping):
        raise Error("the contents are a mapping, not text", hint="quote a line with a colon, or use file.serialize")
    if isinstance(value, (list, tuple)):
        return [line for item in value for line in _lines(item)]
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    return [line.decode(errors="surrogateescape") for line in data.splitlines()]  # text would split at a form feed too
