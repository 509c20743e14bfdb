"""npm."""

from __future__ import annotations

import json

from natron.errors import Error
from natron.host import Host
from natron.host.shell import Variables
from natron.util.data import Data


def install(
    host: Host,
    pkg: str | None = None,
    pkgs: list[str] | None = None,
    dir: str | None = None,
    runas: str | None = None,
    registry: str | None = None,
    env: Variables | None = None,
    dry_run: bool = False,
    silent: bool = True,
) -> Data:
    """Install packages, or those that the package.json in `dir` names.

    Example: typescript@5
    """
    names = [pkg] if pkg else pkgs or []
    words = ["--global"] * (not dir) + ["--dry-run"] * dry_run + ["--loglevel=error"] * silent
    words += [f"--registry={registry}"] if registry else []
    text = host.run(["npm", "install", "--json", *words, "--", *names], cwd=dir, user=runas, env=env).stdout
    return json.loads(text[text.rfind("\n{") + 1 :] or "{}")  # Packages' scripts may print before it.


def uninstall(
    host: Host, pkg: str, dir: str | None = None, runas: str | None = None, env: Variables | None = None
) -> bool:
    """Remove a package.

    Example: typescript
    """
    host.run(["npm", "uninstall", *["--global"] * (not dir), "--", pkg], cwd=dir, user=runas, env=env)
    return True


def list_(
    host: Host,
    pkg: str | None = None,
    dir: str | None = None,
    runas: str | None = None,
    env: Variables | None = None,
    depth: int = 0,
) -> dict[str, Data]:
    """Return the installed packages and their versions."""
    argv = ["npm", "list", "--json", f"--depth={depth}", *["--global"] * (not dir), "--", *filter(None, [pkg])]
    done = host.run(argv, cwd=dir, user=runas, env=env, check=False)  # An unmet dependency is a failure to npm.
    if not done.stdout.strip():
        raise Error(f"npm list failed: {done.stderr.strip()}")
    return {name: each for name, each in json.loads(done.stdout).get("dependencies", {}).items() if "version" in each}


def cache_clean(
    host: Host, path: str | None = None, runas: str | None = None, env: Variables | None = None, force: bool = False
) -> bool:
    """Empty npm's cache, or remove one entry.

    force: npm refuses to empty it without this.
    """
    host.run(["npm", "cache", "clean", *["--force"] * force, "--", *filter(None, [path])], user=runas, env=env)
    return True


def cache_list(
    host: Host, path: str | None = None, runas: str | None = None, env: Variables | None = None
) -> list[str]:
    """Return the entries of npm's cache."""
    return host.run(["npm", "cache", "ls", "--", *filter(None, [path])], user=runas, env=env).stdout.splitlines()
