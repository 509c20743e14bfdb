"""Functions that look for text in a file."""

from __future__ import annotations

import glob
import io
import re
from fnmatch import translate

from natron.drivers.files.edits import regex as compiled
from natron.drivers.files.paths import Path, existing
from natron.functions.file.editing import sed_escaped
from natron.host import Host
from natron.util.data import Data


def search(
    host: Host,
    path: Path,
    pattern: str,
    flags: Data = re.MULTILINE,
    bufsize: Data = 1,
    ignore_if_missing: bool = False,
    multiline: bool = False,
) -> bool:
    """Tell whether a regular expression matches anywhere in a file, which is searched whole.

    Example: /etc/fstab '^/dev/sdb1 '
    """
    if not ignore_if_missing:
        existing(host, path)
    text = _text(host, path)
    flags = compiled(pattern, flags).flags | (re.MULTILINE if multiline else 0)
    return text is not None and _found(compiled(pattern, flags), text)


def contains(host: Host, path: Path, text: str) -> bool:
    """Tell whether a file holds a text.

    Example: /etc/crontab backup
    """
    contents = _text(host, path)
    return contents is not None and text.strip() in contents


def contains_regex(host: Host, path: Path, regex: str, lchar: str = "") -> bool:
    """Tell whether a regular expression matches a line.

    lchar: Characters to take from the start of each line first.
    Example: /etc/crontab '^@daily'
    """
    lines = io.StringIO(_text(host, path), newline="")
    return any(_found(compiled(regex), line.lstrip(lchar)) for line in lines)


def contains_glob(host: Host, path: Path, glob_expr: str) -> bool:
    """Tell whether a glob matches a file's whole text.

    Example: /etc/crontab '*backup*'
    """
    contents = _text(host, path)
    return contents is not None and bool(re.match(translate(glob_expr), contents))


def sed_contains(host: Host, path: Path, text: str, limit: str = "", flags: str = "g") -> bool:
    """Tell whether the program sed finds a pattern.

    Example: /etc/app.conf 'level warn'
    """
    script = f"{f'/{sed_escaped(limit)}/ ' if limit else ''}s/{sed_escaped(text)}/$/p{flags}"
    return host.files.exists(path) and bool(host.run(["sed", "-n", "-E", "-e", script, "--", path]).stdout)


def grep(host: Host, path: Path, pattern: str, *opts: str) -> dict[str, Data]:
    """Run grep on a file, or on the files that a glob matches.

    Example: /etc/passwd nobody -- -i
    """
    options = [word for option in opts for word in str(option).split()]
    done = host.run(["grep", *options, "-e", pattern, "--", *(sorted(glob.glob(path)) or [path])], check=False)
    host.retcode = done.retcode
    return {**done._asdict(), "stdout": done.stdout.rstrip(), "stderr": done.stderr.rstrip()}


def _found(pattern: re.Pattern[str], text: str) -> bool:
    """`$` matches before a CRLF too, and a pattern may still look for the CR."""
    return bool(pattern.search(text) or ("\r\n" in text and pattern.search(text.replace("\r\n", "\n"))))


def _text(host: Host, path: str) -> str | None:
    text = host.files.text(path)
    return text and text.removeprefix("\ufeff")
