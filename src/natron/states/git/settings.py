"""Git's configuration."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial

from natron.drivers.files.edits import regex
from natron.drivers.files.paths import AbsPath
from natron.drivers.git import Login, setting_name
from natron.drivers.git.settings import Settings, values_of
from natron.errors import Error
from natron.host import Host
from natron.plan import Missing, Plan, Step
from natron.states.file.steps import assumed, change
from natron.states.git.clones import is_ready
from natron.util.data import Data


def config_set(
    host: Host,
    name: str,
    *,
    value: Data = None,
    multivar: Data = None,
    repo: AbsPath | None = None,
    global_: bool = False,
    user: str | None = None,
) -> Plan:
    """Keep a setting of a repository, or a user's global one.

    multivar: A list of values, in place of `value`.
    Example: {name: user.email, value: ops@example.com, global: true}
    """
    new = values_of(value, multivar)
    settings = yield from _settings(host, repo, user, global_, f"set {name}")
    # YAML makes a boolean of True and true alike, and git takes both.
    if settings and (old := settings.get(name)) not in (new, [str(value)]):
        difference = {"old": old or None, "new": new}
        yield change(f"set {name}", partial(settings.set, name, new), {name: difference}, predicted=difference)


def config_unset(
    host: Host,
    name: str,
    *,
    value_regex: str | None = None,
    all: bool = False,
    repo: AbsPath | None = None,
    global_: bool = False,
    user: str | None = None,
) -> Plan:
    """Remove the settings whose whole key the regular expression `name` matches.

    all: Needed where a key has several values that match.
    Example: {name: user.email, repo: /srv/app}
    """
    if value_regex == "":
        raise Error("value_regex is empty, so it would match every value", hint="to remove them all, leave it out")
    settings = yield from _settings(host, repo, user, global_, f"unset {name}")
    for key, values in settings.all().items() if settings else ():
        unwanted = list(filter(regex(value_regex or "").search, values))
        if settings and unwanted and (key == setting_name(name) or regex(name).fullmatch(key)):
            if len(unwanted) > 1 and not all:
                raise Error(f"{key} has several values that match", hint="`all: True` removes them all")
            yield change(f"unset {key}", partial(settings.unset, key, unwanted), {key: unwanted})


def _settings(
    host: Host, repo: str | None, user: str | None, is_global: bool, summary: str
) -> Generator[Step, None, Settings | None]:
    settings = Settings.of(host, repo, Login(user), is_global)
    if repo and not is_global and not host.files.is_dir(repo):
        yield Missing(f"repository {repo}", hint="require the state that makes it")
        yield assumed(summary)
        return None
    return settings if (yield from is_ready(host, Login(user), summary)) else None
