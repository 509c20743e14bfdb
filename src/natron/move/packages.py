"""Choose a host's package, and install it through Salt."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from natron import config
from natron.config.master import MasterOptions
from natron.errors import Error
from natron.move.salt import Salt
from natron.util.cache import Cache
from natron.util.data import Data

# A shell runs each in a folder that holds only the file, which is its $1.
_INSTALL = {
    ".deb": 'dpkg -i "$1"',
    ".rpm": 'rpm -U "$1"',
    ".tar.gz": 'tar -xzof "$1" && cd natron-*/ && ./install',
}
_NATIVE = {"Debian": ".deb", "RedHat": ".rpm", "Suse": ".rpm"}
_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
_NAME = r"natron[-_][\w.+~-]+?[-_.](x86_64|[a-z][a-z0-9]+)(\.deb|\.rpm|\.tar\.gz)"

_FOLDER = "{% set folder = opts.cachedir ~ '/natron-package' %}{% set file = folder ~ '/' ~ name %}"
_PREPARE = _FOLDER + "{% do salt['file.remove'](folder) %}{% do salt['file.mkdir'](folder, mode='0700') %}"
_FETCH = "{% do salt['cp.get_file'](source, file, saltenv=environment) %}"
_RUN = """
{% if not salt['file.file_exists'](file) %}
  {% set done = {'retcode': 1, 'stdout': "it did not arrive from Salt's master"} %}
{% elif salt['file.get_hash'](file, 'sha256') != digest %}
  {% set done = {'retcode': 1, 'stdout': 'it arrived with another checksum'} %}
{% else %}
  {% set done = salt['cmd.run_all'](
      ['/bin/sh', '-c', script, 'sh', name], cwd=folder, umask='022', python_shell=False, redirect_stderr=True) %}
{% endif %}
{% do salt['file.remove'](folder) %}
{{ done | tojson }}
"""


class Package(NamedTuple):
    path: str
    processor: str
    format: str
    digest: str

    @classmethod
    def read(cls, path: str) -> Package:
        if not (named := re.fullmatch(_NAME, os.path.basename(path))):
            hint = "keep the name that it was built with, such as natron-1.0-linux-x86_64.tar.gz"
            raise Error(f"{path} is not named like a tarball, .deb or .rpm of natron", hint=hint)
        with open(path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return cls(os.path.abspath(path), _PROCESSORS.get(named[1], named[1]), named[2], digest)

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def choose(packages: Sequence[Package], grains: Mapping[str, Data]) -> Package | None:
    """The system's own format goes before the tarball."""
    processor = _PROCESSORS.get(grains["cpuarch"], grains["cpuarch"])
    fitting = [each for each in packages if each.processor == processor and grains["kernel"] == "Linux"]
    formats = (_NATIVE.get(grains["os_family"]), ".tar.gz")
    return next((each for wanted in formats for each in fitting if each.format == wanted), None)


def install(salt: Salt, package: Package, hosts: Sequence[str]) -> dict[str, str]:
    """Return what went wrong, by host."""
    given = {"name": package.name, "digest": package.digest, "script": _INSTALL[package.format]}
    with _served(salt, package) as address:
        if address:
            values, problems = salt.render(hosts, _PREPARE + _FETCH + _RUN, **given, **address)
        else:
            files, problems = salt.render(hosts, _PREPARE + "{{ file | tojson }}", **given)
            for file in set(files.values()):
                salt.copy([name for name in files if files[name] == file], package.path, file)
            values, later = salt.render(list(files), _FOLDER + _RUN, **given)
            problems.update(later)
    failed = {name: done["stdout"].strip()[-1000:] for name, done in values.items() if done["retcode"]}
    return problems | {name: f"{package.name} was not installed: {output}" for name, output in failed.items()}


@contextmanager
def _served(salt: Salt, package: Package) -> Iterator[dict[str, str] | None]:
    """Put the file into one of Salt's file roots for the while, if it has one. `salt-cp` is far slower."""
    options = config.read([salt.folder], "master", MasterOptions, Cache(None))
    roots = config.with_defaults(options)["file_roots"] if "roots" in options.fileserver_backend else {}
    places = ((saltenv, root) for saltenv, each in roots.items() for root in each if os.access(root, os.W_OK))
    if not (place := next(places, None)):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="natron-package-", dir=place[1]) as folder:
        os.chmod(shutil.copyfile(package.path, os.path.join(folder, package.name)), 0o644)
        os.chmod(folder, 0o755)
        yield {"source": f"salt://{os.path.basename(folder)}/{package.name}", "environment": place[0]}
