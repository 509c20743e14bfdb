"""Package repositories, for apt, dnf and zypper."""

from __future__ import annotations

from natron.drivers.repositories import repositories
from natron.host import Host
from natron.plan import Plan
from natron.util.data import Data

__all__ = ["absent", "managed"]


def managed(
    host: Host, name: str, *, ppa: str | None = None, copr: str | None = None, aptkey: bool = True, **settings: Data
) -> Plan:
    """Keep a repository. For apt the name is its line of sources.list, and otherwise its ID.

    enabled, disabled: Whether packages come from it.
    comments: Text for its file.
    file: For apt, the .list or .sources file; `clean_file` takes all else out of it.
    dist, comps, architectures, signedby: For apt, in place of those parts of the name.
    key_url, key_text, keyid, keyserver: For apt, its key, which is stored where `signed-by` says.
    aptkey: If false, refuse to trust the key for every source, so that `signed-by` is needed. apt-key is never run.
    allow_insecure_key: Fetch `key_url` over plain HTTP or FTP.
    ppa, ppa_auth: On Ubuntu, an archive on Launchpad, as `owner/name`.
    refresh: For apt, refresh the package lists after a change.
    humanname, baseurl: For dnf and zypper, keys of the .repo file, as is any other argument.
    copr: For dnf, a project on Copr, as `owner/name`.
    gpgautoimport: For zypper, trust its key.
    Example: {name: deb https://example.com/apt stable main, file: /etc/apt/sources.list.d/example.list}
    """
    settings.update({key: value for key, value in (("ppa", ppa), ("copr", copr)) if value})
    yield from repositories(host).plan_present(name, settings if aptkey else {**settings, "aptkey": False})


def absent(host: Host, name: str, **settings: Data) -> Plan:
    """Remove a repository.

    ppa, ppa_auth, copr: As for `pkgrepo.managed`.
    keyid: For apt, a key to remove too.
    Example: {name: deb https://example.com/apt stable main}
    """
    yield from repositories(host).plan_absent(name, settings)
