"""RubyGems."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from natron.errors import Error
from natron.host import Host


class Ruby(NamedTuple):
    """Whose gems are meant.

    ruby: A version that rvm or rbenv manages.
    gem_bin: The path of the program gem.
    """

    ruby: str | None = None
    gem_bin: str | None = None
    runas: str | None = None

    def gem(self, host: Host, *words: str, env: Mapping[str, str] | None = None) -> str:
        start = [self.gem_bin or "gem"]
        if self.ruby and not self.gem_bin:
            start = ["rvm", self.ruby, "do", "gem"] if host.which("rvm") else ["rbenv", "exec", "gem"]
            env = {**(env or {}), "RBENV_VERSION": self.ruby}
        return host.run([*start, *words], user=self.runas, env=env).stdout


class Options(NamedTuple):
    """How gems are installed.

    version: A version, or requirements such as `>= 1.2, < 2`.
    rdoc, ri: Make this documentation.
    """

    version: str | None = None
    rdoc: bool = False
    ri: bool = False
    pre_releases: bool = False
    proxy: str | None = None
    source: str | None = None


def install(host: Host, gems: list[str], ruby: Ruby, options: Options) -> str:
    """Install gems.

    Example: rake
    """
    given = {"version": options.version, "source": options.source}
    words = [f"--{key}={value}" for key, value in given.items() if value]
    formats = ["rdoc"] * options.rdoc + ["ri"] * options.ri
    words += [f"--document={','.join(formats)}" if formats else "--no-document", *["--pre"] * options.pre_releases]
    env = {"http_proxy": options.proxy, "https_proxy": options.proxy} if options.proxy else None
    return ruby.gem(host, "install", *gem_names(gems), *words, env=env)


def uninstall(host: Host, gems: list[str], ruby: Ruby) -> str:
    """Remove every version of gems.

    Example: rake
    """
    return ruby.gem(host, "uninstall", *gem_names(gems), "--all", "--executables")


def version(host: Host, ruby: Ruby) -> str:
    """Return the version of RubyGems."""
    return ruby.gem(host, "--version").strip()


def list_(host: Host, prefix: str = "", *, ruby: Ruby) -> dict[str, list[str]]:
    """Return the versions of each installed gem."""
    found = re.findall(r"(?m)^(\S+) \((.+)\)$", ruby.gem(host, "list", "--local"))
    return {
        name: [each.removeprefix("default: ").split()[0] for each in versions.split(", ")]
        for name, versions in found
        if name.startswith(prefix)
    }


def sources_list(host: Host, ruby: Ruby) -> list[str]:
    """Return where gems come from."""
    return [line for line in ruby.gem(host, "sources", "--list").splitlines() if "://" in line]


def sources_add(host: Host, source_uri: str, ruby: Ruby) -> str:
    """Add a source of gems.

    Example: https://gems.example.com
    """
    return ruby.gem(host, "sources", f"--add={source_uri}")


def sources_remove(host: Host, source_uri: str, ruby: Ruby) -> str:
    """Remove a source of gems.

    Example: https://gems.example.com
    """
    return ruby.gem(host, "sources", f"--remove={source_uri}")


def gem_names(gems: list[str]) -> list[str]:
    names = [name for text in gems for name in text.split()]
    if any(name.startswith("-") for name in names):
        raise Error("a gem's name cannot begin with a dash")
    return names
