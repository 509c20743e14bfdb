"""Hold saltext-vault to natron's rules: its secrets are hidden, and a pillar is whole or an error."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from natron.errors import Error
from natron.host.secrets import Secrets
from natron.util.data import Data

_GIVE_SECRETS = {
    "vault.query",
    "vault.read_secret",
    "vault_approle.get_secret_id",
    "vault_db.get_creds",
    "vault_gpg.decrypt",
    "vault_ssh.get_creds",
}


def adapted(kind: str, dotted: str, function: Callable[..., Any], secrets: Secrets) -> Callable[..., Any]:
    if (kind, dotted) == ("pillar", "vault.ext_pillar"):
        return _giving_secrets(_whole(function), secrets)
    return _giving_secrets(function, secrets) if kind == "modules" and dotted in _GIVE_SECRETS else function


def _giving_secrets(function: Callable[..., Any], secrets: Secrets) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Data, **keywords: Data) -> Data:
        secrets.add(value := function(*args, **keywords))
        secrets.read_secret = True
        return value

    return call


def _whole(source: Callable[..., Any]) -> Callable[..., Any]:
    """The source logs a failure and goes on without the secrets, so only its log tells that Vault has refused."""

    @wraps(source)
    def call(*args: Data, **keywords: Data) -> Data:
        faults: list[str] = []
        outer = sys.exc_info()[1]

        def note(record: logging.LogRecord) -> bool:
            cause = sys.exc_info()[1]
            # A KeyError is for a pattern that this host's pillar does not fill, and so names no path.
            is_fault = cause not in (None, outer) and type(cause).__name__ != "KeyError"
            if is_fault and record.levelno >= logging.WARNING:
                faults.append(f"{record.getMessage()}: {cause}")
            return True

        (logger := logging.getLogger(source.__module__)).addFilter(note)
        try:
            value = source(*args, **keywords)
        finally:
            logger.removeFilter(note)
        if faults:
            raise Error(faults[0])
        return value

    return call
