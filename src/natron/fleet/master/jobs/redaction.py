"""Hide secrets from all but whoever asked. The store has the real values, and others are shown these copies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar

from natron.fleet import daemon, wire
from natron.fleet.master.storage.history import Returned
from natron.host.secrets import HIDDEN, Secrets
from natron.host.secrets.recognise import is_innocent, names_a_secret
from natron.report import is_state_run
from natron.util.data import Data

_LARGEST_SEARCHED = 1 << 20  # for all the secrets of a fleet, which would hold the master up
_STORE_SECRETS = ("sdb.set", "vault.write_secret", "vault.patch_secret", "vault.write_raw", "vault.patch_raw")
_PASSWORD_SECOND = ("user.add", "user.setpassword", "rabbitmq.add_user", "rabbitmq.change_password")
# Who has called the runner in hand through the API. Those at the master's socket could read the pillar's files anyway.
api_user: ContextVar[str | None] = ContextVar("api_user", default=None)


def arguments_of(job: wire.Job) -> list[Data]:
    """Return them as Salt lists them."""
    arguments = [[*positionals, *([keywords] if keywords else [])] for _, positionals, keywords in job.calls]
    listed = arguments[0] if len(arguments) == 1 else arguments
    return list(without_secrets(listed, [*typed_secrets(job), *daemon.seen_secrets.within(listed)]))


def extras_of(job: wire.Job) -> dict[str, Data]:
    """A target or the metadata may hold a secret too."""
    typed = {key: job.extras[key] for key in ("tgt", "metadata") if key in job.extras}
    return {**job.extras, **without_secrets(typed, [*job.secrets, *daemon.seen_secrets.within(typed)])}


def typed_secrets(job: wire.Job) -> list[str]:
    (secrets := Secrets(job.secrets)).learn_typed([[*positionals, keywords] for _, positionals, keywords in job.calls])
    for function, positionals, keywords in job.calls:
        secrets.add(_entrusted(function.removeprefix("runner."), positionals, keywords))
    return secrets.values()


def _entrusted(function: str, positionals: Sequence[Data], keywords: Mapping[str, Data]) -> list[Data]:
    """Return what a function is given to set, store or encrypt, which no name marks as a secret."""
    if function in _STORE_SECRETS:
        return [*positionals[1:], *(value for key, value in keywords.items() if key not in ("uri", "path"))]
    if function in _PASSWORD_SECOND:  # on Unix, user.add has the uid there
        return [each for each in positionals[1:2] if function != "user.add" or not str(each).isdecimal()]
    return [*positionals, *keywords.values()] if function.startswith("nacl.") else []


def return_of(job: wire.Job, returned: Returned) -> Data:
    value = returned.value
    if "family" in job.extras:
        value = HIDDEN if job.extras["private"] else value["return"]
    # The master's own knowledge counts for a minion that is too old to tell, or has not seen a new pillar yet.
    seen = daemon.seen_secrets.within(value) if len(wire.encode(value)) < _LARGEST_SEARCHED else []
    return without_secrets(value, [*typed_secrets(job), *returned.secrets, *seen])


def return_for_caller(job: wire.Job, returned: Returned) -> Data:
    if api_user.get() in (None, job.extras.get("user")):
        return returned.value
    shown = return_of(job, returned)
    return {**returned.value, "return": shown} if "family" in job.extras else shown


def without_secrets(value: Data, known: Iterable[str]) -> Data:
    secrets = Secrets(known)
    if is_state_run(value) or (isinstance(value, dict) and value.get("out") == "highstate"):  # its host has cleaned it
        return secrets.hide_within(value) if secrets else value
    secrets.learn(value)
    return _without_named(secrets.hide_within(value)) if secrets else value


def _without_named(value: Data) -> Data:
    """This is for values that are too short to search for."""
    if isinstance(value, list):
        return list(map(_without_named, value))
    if not isinstance(value, dict):
        return value
    return {key: HIDDEN if _is_named(key, item) else _without_named(item) for key, item in value.items()}


def _is_named(key: Data, item: Data) -> bool:
    return type(item) in (str, int) and bool(item) and names_a_secret(str(key)) and not is_innocent(item)
