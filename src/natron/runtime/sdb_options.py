"""Look up the `sdb://` addresses in a configuration."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from natron import config
from natron.config import Options
from natron.config.files import locate
from natron.config.minion import MinionOptions
from natron.drivers import sdb
from natron.errors import Error
from natron.host.secrets import Secrets
from natron.host.secrets.recognise import names_a_secret
from natron.runtime import Session
from natron.util.data import Data
from natron.util.folders import own_folders

Kind = TypeVar("Kind", bound=Options)


def resolved(written: Kind, role: str) -> Kind:
    """The built-in drivers go first, so that they can supply the profiles and the settings of the others."""
    options, secrets = type(written)(written), Secrets()
    for built_in in (True, False):
        host = _host(options, role)
        for key in list(options):
            try:
                options[key] = _within(options[key], _reader(host, options, key, secrets, built_in))
                options.update(options.parse({key: options[key]}))
            except Error as error:
                message = secrets.hide(f"{key} cannot be read from sdb: {error.message}")
                raise Error(message, hint=error.hint, where=error.where or locate(options, key)) from None
    options["__secrets__"] = secrets.values()
    return options


def _host(options: Options, role: str) -> Session:
    """It has no pillar, which may need these very options."""
    known = {key: value for key, value in options.items() if not sdb.is_address(value)}
    own = {"file_client": "local", "pillar_roots": {}, "ext_pillar": [], "__role": role}
    complete = config.with_defaults({**known, **own, **({"__cli": "salt-run"} if role == "master" else {})})
    return Session(complete, own_folders(complete.natron_home))


def _reader(host: Session, options: Options, key: str, secrets: Secrets, built_in: bool) -> Callable[[str], Data]:
    is_master = host.options["__role"] == "master"
    # `natron call` reads only a run's options at first, but it connects with a minion's, such as master_finger.
    is_option = key in options.declared or (not is_master and key in MinionOptions.declared)
    has_master = not is_master and options.get("master") and options.get("file_client") != "local"

    def read(uri: str) -> Data:
        profile = options.get(uri.removeprefix(config.SDB).partition("/")[0])
        is_ours = isinstance(profile, dict) and profile.get("driver") in sdb.BUILT_IN
        # A minion's other drivers may need its master, so the site's own settings wait for `config.get`.
        if not is_ours and (built_in or (has_master and not is_option)):
            return uri
        if (value := sdb.call(host, "get", uri)) is None and is_option:
            raise Error(f"there is nothing at {uri}")
        if not (is_option and options[key] == uri) or names_a_secret(key):  # an ID or a port must stay readable
            secrets.add(value)
        return value

    return read


def _within(value: Data, read: Callable[[str], Data]) -> Data:
    if isinstance(value, dict):
        return {key: _within(item, read) for key, item in value.items()}
    if isinstance(value, list):
        return [_within(item, read) for item in value]
    return read(value) if sdb.is_address(value) else value
