"""Functions for a repository's remotes."""

from __future__ import annotations

import os
import re

from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Git, Login, address
from natron.drivers.git.calls import Call, operand
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


def clone(host: Host, cwd: AbsPath, url: str, name: str | None = None, *, call: Call) -> bool:
    """Clone into the folder `cwd`, or into `name` within it.

    Example: /srv/app https://example.com/app.git
    """
    call(host, None, "clone", "--", address(url), os.path.join(cwd, name) if name else cwd, url=url)
    return True


def fetch(
    host: Host,
    cwd: AbsPath,
    remote: str | None = None,
    force: bool = False,
    refspecs: list[str] | None = None,
    *,
    call: Call,
) -> dict[str, Data]:
    """Fetch, and return the branches and tags that are new or have moved.

    Example: /srv/app origin
    """
    git = Git(host, cwd, call.login)
    listing = ("for-each-ref", "--format=%(objectname:short) %(refname)", "refs/remotes/", "refs/tags/")
    before = git.refs(*listing)
    specs = ",".join(refspecs).split(",") if refspecs else []
    source = remote or ("origin" if specs else None)
    url = _url(host, cwd, call, remote)
    call(host, cwd, "fetch", *["--force"] * force, operand(source), *map(operand, specs), url=url)
    found: dict[str, Data] = {}
    for ref, sha in git.refs(*listing).items():
        is_tag = ref.startswith("refs/tags/")
        kind, name = ("tags", ref.split("/", 2)[2]) if is_tag else ("branches", ref.split("/", 3)[-1])
        if ref not in before and name != "HEAD":
            found.setdefault(f"new {kind}", []).append(name)
        elif before.get(ref) != sha and name != "HEAD":
            found.setdefault(f"updated {kind}", {})[name] = {"old": before[ref], "new": sha}
    return found


def pull(host: Host, cwd: AbsPath, call: Call) -> str:
    """Run git pull.

    Example: /srv/app opts=--ff-only
    """
    return call(host, cwd, "pull", url=_url(host, cwd, call, None))


def push(host: Host, cwd: AbsPath, remote: str | None = None, ref: str | None = None, *, call: Call) -> str:
    """Run git push.

    Example: /srv/app origin main
    """
    return call(host, cwd, "push", operand(remote), operand(ref), url=_url(host, cwd, call, remote))


def submodule(host: Host, cwd: AbsPath, command: str, call: Call) -> str:
    """Run git submodule.

    Example: /srv/app update opts='--init --recursive'
    """
    return call(host, cwd, f"submodule {operand(command)}", url=_url(host, cwd, call, None))


def ls_remote(
    host: Host, cwd: AbsPath | None = None, remote: str = "origin", ref: str | None = None, *, call: Call
) -> dict[str, str]:
    """Return the refs of a remote, which is given by name or URL.

    Example: remote=https://example.com/app.git
    """
    url = _url(host, cwd, call, remote) or remote
    lines = call(host, cwd, "ls-remote", "--", address(remote), ref, url=url).splitlines()
    return {name: sha for sha, name in (line.split(None, 1) for line in lines)}


def remote_refs(
    host: Host, url: str, heads: bool = False, tags: bool = False, *, filter: str | None = None, login: Login
) -> dict[str, str]:
    """Return the refs at a URL.

    Example: https://example.com/app.git tags=True
    """
    call = Call([*["--heads"] * heads, *["--tags"] * tags], login=login)
    return ls_remote(host, None, url, filter, call=call)


def remotes(host: Host, cwd: AbsPath, *, redact_auth: bool = True, call: Call) -> dict[str, dict[str, str]]:
    """Return each remote's URLs.

    Example: /srv/app
    """
    found: dict[str, dict[str, str]] = {}
    for name, url, way in re.findall(r"(?m)^(\S+)\t(.*) \((fetch|push)\)", call(host, cwd, "remote", "--verbose")):
        found.setdefault(name, {})[way] = address(url) if redact_auth else url
    return found


def remote_get(
    host: Host, cwd: AbsPath, remote: str = "origin", *, redact_auth: bool = True, call: Call
) -> dict[str, str]:
    """Return one remote's URLs.

    Example: /srv/app origin
    """
    found = remotes(host, cwd, redact_auth=redact_auth, call=call)
    if remote not in found:
        raise Error(f"{cwd} has no remote {remote}")
    return found[remote]


def remote_set(
    host: Host, cwd: AbsPath, url: str, remote: str = "origin", user: str | None = None, *, push_url: str | None = None
) -> dict[str, str]:
    """Add a remote, or change its URL.

    Example: /srv/app https://example.com/app.git
    """
    call = Call(login=Login(user))
    call(host, cwd, "remote set-url" if remote in remotes(host, cwd, call=call) else "remote add", "--", remote, url)
    if push_url:
        call(host, cwd, "remote set-url", "--push", "--", remote, push_url)
    return remote_get(host, cwd, remote, call=call)


def _url(host: Host, cwd: str | None, call: Call, remote: str | None) -> str:
    """Return the URL that `https_user` is for."""
    if not (cwd and call.login.https_user):
        return ""
    return Git(host, cwd, call.login).ask("remote", "get-url", "--", remote or "origin") or ""
