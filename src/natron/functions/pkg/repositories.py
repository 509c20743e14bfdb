"""Repositories. They are named and set as in `pkgrepo.managed`."""

from __future__ import annotations

from natron.drivers.repositories import keys, repositories
from natron.errors import Error
from natron.host import Host
from natron.plan import Change, Plan
from natron.util.data import Data


def list_repos(host: Host) -> dict[str, Data]:
    """Return all repositories."""
    return repositories(host).listing()


def get_repo(host: Host, /, repo: str, **settings: Data) -> dict[str, Data]:
    """Return a repository's settings, or nothing if it is absent.

    Example: 'deb https://example.com/apt stable main'
    """
    return repositories(host).find(repo, settings)


def mod_repo(host: Host, repo: str, **settings: Data) -> dict[str, Data]:
    """Add or change a repository, and return it.

    Example: epel enabled=False
    """
    _perform(repositories(host).plan_present(repo, settings))
    return {repo: get_repo(host, repo, **settings)}


def del_repo(host: Host, repo: str, **settings: Data) -> str:
    """Remove a repository.

    Example: epel
    """
    if not _perform(repositories(host).plan_absent(repo, settings)):
        raise Error(f"there is no repository {repo}")
    return f"removed the repository {repo}"


def add_repo_key(
    host: Host,
    path: str | None = None,
    text: str | None = None,
    keyserver: str | None = None,
    keyid: str | None = None,
    *,
    keydir: str = keys.TRUSTED,
    keyfile: str | None = None,
    allow_insecure_key: bool | None = None,
    **ignored: Data,
) -> bool:
    """Have apt trust a key, from a URL, a text or a key server.

    keydir, keyfile: Where it is stored.
    allow_insecure_key: Fetch it over plain HTTP or FTP.
    Example: salt://keys/vendor.asc keyfile=vendor.gpg
    """
    from hashlib import sha256

    origin = {"key_url": path, "key_text": text, "keyserver": keyserver, "keyid": keyid}
    key = keys.Wanted.of({**origin, "allow_insecure_key": allow_insecure_key})
    if key is None:
        raise Error("give one of path, text and keyid")
    key.store(host, f"{keydir}/{keyfile or sha256(repr(key).encode()).hexdigest()[:16] + '.gpg'}")
    return True


def del_repo_key(host: Host, *, keyid: str, **ignored: Data) -> str:
    """Have apt no longer trust a key that has a file of its own in /etc/apt/trusted.gpg.d.

    Example: keyid=0123ABCD0123ABCD
    """
    if not _perform(keys.plan_distrust(host, keyid)):
        raise Error(f"no trusted file holds the key {keyid} alone")
    return keyid


def _perform(plan: Plan) -> bool:
    changes = [step for step in plan if isinstance(step, Change)]
    for change in changes:
        change.action()
    return bool(changes)
