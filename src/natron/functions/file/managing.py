"""What custom states build on. Each runs `file.managed`, so it is journalled, and changes nothing in a dry run."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from contextlib import suppress
from typing import NamedTuple, cast

from natron.drivers.files.documents import encode
from natron.errors import Error, as_error
from natron.host import Host
from natron.host.executor import Executor
from natron.host.files import Blob, Files
from natron.host.owners import octal
from natron.plan.result import Result
from natron.tree import fetch
from natron.tree.signatures import Signing
from natron.util.data import Data
from natron.util.folders import private

_RENDERED = "rendered"  # in the cache
_KEPT_S = 3600


class Access(NamedTuple):
    user: Data
    group: Data
    mode: Data
    attrs: Data


class Label(NamedTuple):
    seuser: str | None = None
    serole: str | None = None
    setype: str | None = None
    serange: str | None = None


class Manner(NamedTuple):
    """These are as in `file.managed`."""

    label: Label
    verify_ssl: bool = True
    use_etag: bool = False
    ignore_ordering: bool = False
    ignore_whitespace: bool = False
    ignore_comment_characters: Data = None
    new_file_diff: bool = False

    def arguments(self) -> dict[str, Data]:
        given = self._asdict()
        return {**given, "selinux": {key: it for key, it in given.pop("label")._asdict().items() if it} or None}


def get_managed(
    host: Host,
    name: str,
    template: Data,
    source: Data,
    source_hash: Data,
    source_hash_name: Data,
    access: Access,
    saltenv: Data,
    context: Data,
    defaults: Data,
    skip_verify: bool = False,
    *,
    manner: Manner,
    signing: Signing,
    **variables: Data,
) -> list[Data]:
    """Return a local file with the rendered template, the source's checksum, and what went wrong, each perhaps empty.

    Example: /etc/motd jinja salt://motd None None root root 644 None base None None
    """
    try:
        if source and template:
            given = {"source": source, "source_hash": source_hash, "source_hash_name": source_hash_name}
            known = {"name": name, **access._asdict(), **variables, **(defaults or {})}
            given.update(template=template, context=context, defaults=known, skip_verify=skip_verify)
            file = _rendered(host, name, saltenv, {**given, **manner.arguments(), **signing._asdict(), "selinux": None})
            return [file, _sum_of(host, file), ""]
        if source and not fetch.is_remote(source):
            return ["", _sum_of(host, fetch.fetch(host, source, saltenv=saltenv)), ""]
        source_hash = source and fetch.hash_in_force(host, source, source_hash, skip_verify)
        if not source or skip_verify or (manner.use_etag and not source_hash):
            return ["", {}, ""]
        if not source_hash:
            raise Error("a remote source needs a source_hash, or skip_verify")
        checks: dict[str, Data] = {"verify_ssl": manner.verify_ssl, "destination": name, "signing": signing}
        found = fetch.expected_checksum(host, source, source_hash, source_hash_name, saltenv=saltenv, **checks)
        return ["", {"hash_type": found.algorithm, "hsum": found.digest}, ""]
    except (Error, OSError) as error:
        return ["", {}, as_error(error).describe()]


def _sum_of(host: Host, file: str) -> dict[str, str]:
    return {"hash_type": host.options.hash_type, "hsum": Blob(path=file).digest(host.options.hash_type)}


def _rendered(host: Host, name: str, saltenv: str | None, arguments: dict[str, Data]) -> str:
    """`manage_file` removes the file. One that nobody takes there goes with a later call."""
    folder = private(host.folders.cache, _RENDERED)
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - _KEPT_S:
                os.unlink(entry.path)
    file = os.path.join(folder, hashlib.sha256(os.fsencode(name) + os.urandom(16)).hexdigest())
    with host.using(files=Files(), executor=Executor()):
        result = _managed(host, file, saltenv, {**arguments, "mode": "0600", "show_changes": False}, dry_run=False)
    if result.error:
        raise result.error
    return file


def manage_file(
    host: Host,
    name: str,
    sfn: Data,
    ret: Data,
    source: Data,
    source_sum: Data,
    access: Access,
    saltenv: Data,
    backup: Data,
    makedirs: bool = False,
    template: Data = None,
    show_changes: bool = True,
    contents: Data = None,
    dir_mode: Data = None,
    follow_symlinks: bool = True,
    skip_verify: bool = False,
    keep_mode: bool = False,
    encoding: str | None = None,
    encoding_errors: str = "strict",
    *,
    manner: Manner,
    signing: Signing,
    **others: Data,
) -> dict[str, Data]:
    """Make a file as `file.managed` would, and return a state's mapping: `ret`, filled in.

    sfn, source_sum: What `file.get_managed` has returned.
    Example: /etc/motd '' None salt://motd '{}' root root 644 None base None
    """
    origin = _origin(sfn, source, source_sum, contents, template, encoding, encoding_errors)
    arguments = {**origin, **access._asdict(), **manner.arguments()}
    arguments.update(signing._replace(source_hash_sig=None)._asdict())  # which `get_managed` has checked
    arguments.update(backup=backup, makedirs=makedirs, show_changes=show_changes, dir_mode=dir_mode)
    arguments.update(follow_symlinks=follow_symlinks, skip_verify=skip_verify)
    arguments.update(encoding=encoding, encoding_errors=encoding_errors)
    arguments.update(_kept_mode(host, source, saltenv) if keep_mode else {})
    result = _managed(host, name, saltenv, arguments, dry_run=host.options.test)
    if sfn and os.path.dirname(sfn) == os.path.join(host.folders.cache, _RENDERED) and not host.options.test:
        os.unlink(sfn)
    ret = ret or {"name": name}
    done = f"File {name} {'updated' if result.changes else 'is in the correct state'}"
    comment = result.error.describe() if result.error else done if result.result else result.comment
    ret.update(changes={**(ret.get("changes") or {}), **result.changes}, comment=comment, result=result.result)
    ret.update(result.extra)
    return cast("dict[str, Data]", ret)


def check_file_meta(
    host: Host,
    name: str,
    sfn: Data,
    source: Data,
    source_sum: Data,
    access: Access,
    saltenv: Data,
    contents: Data = None,
    *,
    follow_symlinks: bool = False,
    manner: Manner,
) -> dict[str, Data]:
    """Return the changes that `file.manage_file` would make.

    follow_symlinks: It makes no difference: a link's target is what is compared.
    Example: /etc/motd '' salt://motd '{}' root root 644 None base
    """
    arguments = {**_origin(sfn, source, source_sum, contents, None), **access._asdict(), **manner.arguments()}
    return _predicted(host, name, saltenv, arguments)


def check_managed_changes(
    host: Host,
    /,
    name: str,
    source: Data,
    source_hash: Data,
    source_hash_name: Data,
    access: Access,
    template: Data,
    context: Data,
    defaults: Data,
    saltenv: Data,
    contents: Data = None,
    skip_verify: bool = False,
    keep_mode: bool = False,
    *,
    follow_symlinks: bool = False,
    manner: Manner,
    **variables: Data,
) -> dict[str, Data]:
    """Return the changes that `file.managed` would make.

    follow_symlinks: It makes no difference: a link's target is what is compared.
    Example: /etc/motd salt://motd None None root root 644 None jinja None None base
    """
    arguments = {**_origin("", source, None, contents, template), **access._asdict(), **manner.arguments()}
    arguments.update(source_hash=source_hash, source_hash_name=source_hash_name, skip_verify=skip_verify)
    arguments.update(context=context, defaults={**variables, **(defaults or {})})
    return _predicted(host, name, saltenv, {**arguments, **({"mode": "keep"} if keep_mode else {})})


def check_managed(
    host: Host,
    name: str,
    source: Data,
    source_hash: Data,
    source_hash_name: Data,
    access: Access,
    template: Data,
    context: Data,
    defaults: Data,
    saltenv: Data,
    contents: Data = None,
    skip_verify: bool = False,
    *,
    follow_symlinks: bool = False,
    manner: Manner,
    **variables: Data,
) -> list[Data]:
    """Return the result and the comment of a dry run of `file.managed`.

    follow_symlinks: It makes no difference: a link's target is what is compared.
    Example: /etc/motd salt://motd None None root root 644 None jinja None None base
    """
    given = (source, source_hash, source_hash_name, access, template, context, defaults, saltenv, contents, skip_verify)
    try:
        changes = check_managed_changes(host, name, *given, manner=manner, **variables)
    except Error as error:
        return [False, error.describe()]
    if not changes:
        return [True, f"The file {name} is in the correct state"]
    return [
        None,
        "The following values are set to be changed:\n" + "".join(f"{key}: {it}\n" for key, it in changes.items()),
    ]


def _origin(
    sfn: Data,
    source: Data,
    source_sum: Data,
    contents: Data,
    template: Data,
    encoding: str | None = None,
    errors: str = "strict",
) -> dict[str, Data]:
    if isinstance(contents, str):  # as bytes, or `file.managed` would redo its line ends
        return {"contents": encode(contents, encoding, errors)}
    if contents is not None:
        return {"contents": contents, "contents_newline": False}
    if sfn or not source:
        return {"source": sfn or None}
    is_checked = source_sum and source_sum.get("hsum") and not template
    checksum = f"{source_sum.get('hash_type', 'sha256')}={source_sum['hsum']}" if is_checked else None
    return {"source": source, "source_hash": checksum, "template": template}


def _kept_mode(host: Host, source: Data, saltenv: str | None) -> dict[str, Data]:
    local = source and not fetch.is_remote(source) and fetch.find_local(host, source, saltenv)
    return {"mode": octal(stat.S_IMODE(os.stat(local).st_mode)) if local else "keep"}


def _predicted(host: Host, name: str, saltenv: str | None, arguments: dict[str, Data]) -> dict[str, Data]:
    with host.using(executor=Executor()):  # a mere question must leave a plan's files as they are
        result = _managed(host, name, saltenv, arguments, dry_run=True)
    if result.error:
        raise result.error
    return dict(result.changes)


def _managed(host: Host, name: str, saltenv: str | None, arguments: dict[str, Data], *, dry_run: bool) -> Result:
    given = {key: value for key, value in arguments.items() if value is not None and key != "label"}
    low = {**given, "name": name, "state": "file", "fun": "managed"}
    current = host.current._replace(low={**host.current.low, **low}, saltenv=saltenv or host.current.saltenv)
    try:
        with host.using(current=current):
            return host.states["file.managed"].run(low, dry_run=dry_run)
    except (Error, OSError) as error:
        return Result.failure(as_error(error))
