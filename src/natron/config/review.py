"""Find what a configuration asks for and will not get."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from natron.config import roots, with_defaults
from natron.config.common import Options
from natron.config.files import locate
from natron.errors import Error, Errors
from natron.util.data import Data

_BACKENDS = ("roots", "git", "gitfs")
_OFF: tuple[object, ...] = (None, False, "", [], {}, -1, {"enabled": False})
_SIGNED_MASTER = ("always_verify_signature", "verify_master_pubkey_sign")  # master_finger protects as they do
REMOTE_SETTINGS = (  # what a git remote may set for itself, and `gitfs_NAME` or `git_pillar_NAME` for all
    *("base", "root", "mountpoint", "fallback", "all_saltenvs", "env", "name", "ref_types"),
    *("saltenv", "disable_saltenv_mapping", "saltenv_whitelist", "saltenv_blacklist"),
    *("ssl_verify", "user", "password", "insecure_auth", "privkey", "pubkey"),
)


def check(options: Options, daemon: str | None = None) -> list[Error]:
    """Return the warnings, or refuse options that would restrict or protect. `daemon` is minion or master."""
    found = list(problems(options, daemon))
    if daemon != "master" and options.user and (error := _other_user(options)):
        found.append(error)
    if refused := [each for each in found if each.rule == "refused-option"]:
        raise Errors(refused)
    return [*found, *roots.warnings(options if "__cli" in options else with_defaults(options))]


def problems(options: Options, daemon: str | None) -> Iterator[Error]:
    ignored = [f"fileserver_backend: {name}" for name in options.fileserver_backend if name not in _BACKENDS]
    if daemon == "minion" and options.get("master_type") not in (None, "str", "disable", "failover"):
        ignored.append(f"master_type: {options['master_type']}")
    yield from (_unsupported(options, each) for each in ignored)
    if home := options.get("__unused_home__"):
        message = "natron's own files stay where they already are, and not below root_dir"
        hint = f"to start anew there, make the folder {home}; or set natron_home"
        yield Error(message, hint=hint, where=locate(options, "root_dir"), rule="unsupported-option")
    for key, value in options.items():
        if key not in options.declared and key not in ("config_dir", "conf_file") and not str(key).startswith("__"):
            yield from _undeclared(options, str(key), value, ["run", *filter(None, [daemon])])


def _undeclared(options: Options, key: str, value: Data, scopes: Sequence[str]) -> Iterator[Error]:
    from natron.config.unsupported_options import REFUSED, UNSUPPORTED

    for scope in scopes:
        if key in REFUSED[scope] and value not in _OFF and not (key in _SIGNED_MASTER and options.get("master_finger")):
            message = f"the option {key} is not supported, and to ignore it would not be safe"
            yield Error(message, hint=REFUSED[scope][key], where=locate(options, key), rule="refused-option")
        if key in UNSUPPORTED[scope]:
            usual = UNSUPPORTED[scope][key]
            if value not in (_OFF if usual is None else (None, usual)):
                yield _unsupported(options, key)
    if meant := _near_miss(key):
        message = f"{key} is no option, so it is only data for config.get"
        yield Error(message, hint=f"did you mean {meant}?", where=locate(options, key), rule="misspelt-option")


def known_names() -> set[str]:
    """Return every option of natron's and Salt's. Some are globs."""
    from natron.config.master import MasterOptions
    from natron.config.minion import ProxyOptions
    from natron.config.unsupported_options import REFUSED, UNSUPPORTED, WITHOUT_MEANING

    return {
        *ProxyOptions.declared,
        *MasterOptions.declared,
        *(f"{prefix}_{name}" for prefix in ("gitfs", "git_pillar") for name in REMOTE_SETTINGS),
        *(name for names in WITHOUT_MEANING.values() for name in names.split()),
        *(name for scope in (*UNSUPPORTED.values(), *REFUSED.values()) for name in scope),
    }


def _near_miss(key: str) -> str | None:
    """A short word or a dotted one, such as `users` or `mysql.host`, is too likely to be the site's own."""
    if len(key) < 6 or "." in key or key in (known := known_names()):
        return None
    if any(fnmatchcase(key, name) for name in known if "*" in name):
        return None
    from difflib import get_close_matches

    plain = key.strip().lower().replace("-", "_")
    alike = (name for name in known if len(name) > 5 and abs(len(name) - len(plain)) < 3 and "*" not in name)
    return next(iter(get_close_matches(plain, alike, n=1, cutoff=0.83 if len(plain) < 10 else 0.88)), None)


def _unsupported(options: Options, name: str) -> Error:
    where = locate(options, name.partition(":")[0])
    return Error(f"the option {name} is not supported, so it is ignored", where=where, rule="unsupported-option")


def _other_user(options: Options) -> Error | None:
    """An ordinary user gains nothing by ignoring `user`, but root would."""
    if not hasattr(os, "geteuid") or os.geteuid() or options.user == "root":
        return None
    message = f"the configuration asks to run as {options.user}, and this is root"
    hint = f"run natron as {options.user}, as with User= in its unit, or set `user: root`"
    return Error(message, hint=hint, where=locate(options, "user"), rule="refused-option")
