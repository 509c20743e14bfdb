"""Functions that change what a file holds."""

from __future__ import annotations

import re
import shlex

from natron.arguments import FlagOr
from natron.drivers.files import edits
from natron.drivers.files.blocks import Block
from natron.drivers.files.documents import Document, dated_suffix
from natron.drivers.files.edits import Line, Replacement
from natron.drivers.files.paths import Path, existing
from natron.functions.file.sources import unified_diff
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data


def replace(
    host: Host,
    path: Path,
    replacement: Replacement,
    backup: FlagOr = ".bak",
    dry_run: bool = False,
    search_only: bool = False,
    show_changes: bool = True,
    ignore_if_missing: bool = False,
    *,
    backslash_literal: bool = False,
    encoding: str | None = None,
) -> str | bool:
    """Replace what a regular expression matches, and return the diff.

    backup: The suffix of a copy of the old file, or False.
    search_only: Return whether the pattern matches, and change nothing.
    Example: /etc/ssh/sshd_config '^#?Port .*' 'Port 2222'
    """
    if ignore_if_missing and not host.files.exists(path):
        return False
    document = _load(host, path, encoding, raw=replacement.sees_line_ends())
    if search_only:
        return bool(edits.regex(replacement.pattern, replacement.flags).search(document.text))
    new = replacement.apply(document.text, literal=backslash_literal)
    return _save(host, document, new, backup, show_changes, dry_run)


def line(
    host: Host,
    path: Path,
    edit: Line,
    show_changes: bool = True,
    backup: bool = False,
    quiet: bool = False,
    indent: bool = True,
) -> str | bool:
    """Insert, ensure, replace or delete a line, as the state `file.line` does, and return the diff.

    Example: /etc/hosts content='10.0.0.1 db' mode=insert location=end
    """
    for warning in edit.warnings(path):
        host.warn(warning)
    if quiet and not host.files.exists(path):
        return False
    document = _load(host, path)
    return _save(host, document, edit.apply(document.text, indent=indent), backup and dated_suffix(), show_changes)


def blockreplace(
    host: Host,
    path: Path,
    block: Block,
    backup: FlagOr = ".bak",
    dry_run: bool = False,
    show_changes: bool = True,
    append_newline: bool | None = False,
    insert_before_match: str | None = None,
    insert_after_match: str | None = None,
) -> str | bool:
    """Replace the text between two markers, and return the diff.

    Example: /etc/hosts '# begin' '# end' '10.0.0.1 db' append_if_not_found=True append_newline=True
    """
    document = _load(host, path)
    new = block.apply(document.text, append_newline, insert_before_match, insert_after_match)
    return _save(host, document, new, backup, show_changes, dry_run)


def comment_line(
    host: Host, path: Path, regex: str, char: str = "#", cmnt: bool = True, backup: FlagOr = ".bak"
) -> str | bool:
    """Comment out the lines that match, and return the diff, or False if none did.

    cmnt: False to uncomment them.
    Example: /etc/modules ^pcspkr
    """
    document = _load(host, path)
    new = (edits.commented if cmnt else edits.uncommented)(document.text, regex, char)
    return _save(host, document, new, backup) or False


def comment(host: Host, path: Path, regex: str, char: str = "#", backup: FlagOr = ".bak") -> str | bool:
    """Comment out the lines that match.

    Example: /etc/modules ^pcspkr
    """
    return comment_line(host, path, regex, char, True, backup)


def uncomment(host: Host, path: Path, regex: str, char: str = "#", backup: FlagOr = ".bak") -> str | bool:
    """Uncomment the lines that match.

    Example: /etc/locale.gen en_GB
    """
    return comment_line(host, path, regex, char, False, backup)


def append(host: Host, path: Path, *lines: Data, args: list[str] | None = None) -> str:
    """Add lines at the end of a file.

    args: The lines, where one holds an equals sign.
    Example: /etc/motd 'Welcome'
    """
    document = Document.load(host, path)
    document.save(host, edits.ended(document.text) + _joined(args or lines))
    return f'Wrote {len(args or lines)} lines to "{path}"'


def prepend(host: Host, path: Path, *lines: Data, args: list[str] | None = None) -> str:
    """Add lines at the start of a file.

    Example: /etc/motd 'Welcome'
    """
    document = Document.load(host, path)
    document.save(host, _joined(args or lines) + document.text)
    return f'Prepended {len(args or lines)} lines to "{path}"'


def write(host: Host, path: Path, *lines: Data, args: list[str] | None = None) -> str:
    """Replace a file's contents by lines.

    Example: /etc/motd 'Welcome' 'to the lab'
    """
    host.files.replace(host.files.follow(path), Blob.of(_joined(args or lines)))
    return f'Wrote {len(args or lines)} lines to "{path}"'


def seek_write(host: Host, path: Path, data: Data, offset: int) -> int:
    """Overwrite bytes in place, and return how many.

    Example: /srv/disk.img data 4096
    """
    with host.files.in_place(path) as stream:
        stream.seek(offset)
        return stream.write(data if isinstance(data, bytes) else str(data).encode())


def truncate(host: Host, path: Path, length: int) -> None:
    """Cut a file to a length, in place, so that a program that has it open writes on.

    Example: /var/log/app.log 0
    """
    with host.files.in_place(path) as stream:
        stream.truncate(length)


def sed(
    host: Host,
    path: Path,
    before: str,
    after: str,
    limit: str = "",
    backup: FlagOr = ".bak",
    options: str = "-r -e",
    flags: str = "g",
    escape_all: bool = False,
    negate_match: bool = False,
) -> dict[str, Data] | bool:
    """Substitute with the program sed.

    limit: Only in lines that match this.
    Example: /etc/app.conf 'level warn' 'level info'
    """
    if not host.files.exists(path):
        return False
    limit, before, after = (sed_escaped(text, escape_all) for text in (limit, before, after))
    script = f"{f'/{limit}/ ' if limit else ''}{'!' if negate_match else ''}s/{before}/{after}/{flags}"
    document = _load(host, path, raw=True)
    done = host.run(["sed", *shlex.split(options), script, "--", document.path], check=False)
    if not done.retcode:
        _save(host, document, done.stdout.removeprefix(document.mark), backup)
    return {**done._asdict(), "stdout": ""}


def psed(
    host: Host,
    path: Path,
    before: str,
    after: str,
    limit: str = "",
    backup: FlagOr = ".bak",
    flags: str = "gMS",
    escape_all: bool = False,
    multi: bool = False,
) -> None:
    """Substitute as sed does, with Python's regular expressions.

    flags: Any of g (every match), I, M, S, U and X.
    multi: Take the file as one line.
    Example: /etc/app.conf 'level warn' 'level info'
    """
    pattern = edits.regex(re.escape(before) if escape_all else before, list(flags.replace("g", "")))
    document = _load(host, path)
    pieces = [document.text] if multi else edits.lines_of(document.text)
    limited = edits.regex(limit).search
    new = "".join(pattern.sub(after, piece, "g" not in flags) if limited(piece) else piece for piece in pieces)
    _save(host, document, new, backup)


def patch(host: Host, originalfile: Path, patchfile: Path, options: str = "", dry_run: bool = False) -> dict[str, Data]:
    """Apply a patch to a file or folder with the program patch.

    Example: /opt/app/main.c /tmp/fix.patch
    """
    argv = ["patch", "--batch", "--forward", "--reject-file=-", *shlex.split(options), *["--dry-run"] * dry_run]
    argv += ["-i", patchfile, "-d" if host.files.is_dir(originalfile) else "--", originalfile]
    return host.run(argv, check=False)._asdict()


def sed_escaped(text: str, everything: bool = False) -> str:
    return re.sub(r"([/^$.\[\]()|*+?{}])" if everything else r"(/)", r"\\\1", text)


def _joined(lines: Data) -> str:
    return "".join(f"{line}\n" for line in lines)


def _load(host: Host, path: str, encoding: str | None = None, *, raw: bool = False) -> Document:
    existing(host, path)
    return Document.load(host, path, encoding, raw=raw)


def _save(
    host: Host, document: Document, new: str, backup: Data, show: bool = True, dry_run: bool = False
) -> str | bool:
    if new != document.text and not dry_run:
        document.save(host, new, backup)
    return unified_diff(document.text, new) if show else new != document.text
