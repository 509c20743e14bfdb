"""States that edit part of a file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from natron.arguments import FlagOr, TextOrFalse
from natron.drivers.files import edits
from natron.drivers.files.blocks import Block
from natron.drivers.files.documents import Document, dated_suffix
from natron.drivers.files.edits import Assignments, Line, Replacement
from natron.drivers.files.paths import AbsPath
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import Mode
from natron.plan import Diff, Missing, Note, Plan, Report
from natron.states.file.access import Access, Owner, plan_access, plan_parent
from natron.states.file.accumulators import gathered
from natron.states.file.contents import Download, Template
from natron.states.file.steps import assumed, change, plan_rewrite
from natron.util.data import Data, as_list, kind_of


class Passages(NamedTuple):
    """The arguments that give text from sources, which are Jinja templates unless `template` says otherwise."""

    source: Data = None
    source_hash: TextOrFalse | None = None
    sources: Data = None
    source_hashes: list[str] | None = None
    template: str | None = "jinja"
    context: Data = None
    defaults: Data = None
    skip_verify: bool = False
    saltenv: str | None = None

    def texts(self, host: Host, name: str) -> list[str]:
        if self.source and self.sources:
            raise Error("give only one of source and sources")
        listed = self.sources if isinstance(self.sources, list) else [self.sources] * bool(self.sources)
        pairs = [(self.source, self.source_hash)] if self.source else zip_longest(listed, self.source_hashes or ())
        template = Template(self.template, self.context, self.defaults)
        found = [
            Download(checksum, skip_verify=self.skip_verify, saltenv=self.saltenv).first(host, source)
            for source, checksum in pairs
            if source
        ]
        for each in found:
            each.refuse_as_target(host, name)
        blobs = [template.blob(host, each, partial(dict, name=name, source=each.url)) for each in found]
        return [blob.text().removeprefix("\ufeff").replace("\r\n", "\n") for blob in blobs]


def replace(
    host: Host,
    name: AbsPath,
    *,
    replacement: Replacement,
    backslash_literal: bool = False,
    backup: FlagOr = ".bak",
    show_changes: bool = True,
    ignore_if_missing: bool = False,
    encoding: str | None = None,
) -> Plan:
    r"""Replace what a regular expression matches.

    repl: The new text, in which \1 stands for a group.
    count: How many matches to replace; 0 for all.
    flags: Names such as IGNORECASE, or their number. The default makes ^ and $ match at each line.
    not_found_content: What append_if_not_found and prepend_if_not_found add, in place of `repl`.
    backslash_literal: Take backslashes in `repl` as they are.
    backup: The suffix of a copy of the old file, or False.
    Example: {name: /etc/ssh/sshd_config, pattern: "^#?Port .*", repl: Port 2222}
    """
    document = Document.load(host, name, encoding, raw=replacement.sees_line_ends())
    if document.old or not ignore_if_missing:
        yield from _plan(host, document, partial(replacement.apply, literal=backslash_literal), backup, show_changes)


def line(
    host: Host,
    name: AbsPath,
    *,
    edit: Line,
    indent: bool = True,
    create: bool = False,
    owner: Owner,
    file_mode: Mode | None = None,
    backup: bool = False,
    show_changes: bool = True,
    quiet: bool = False,
) -> Plan:
    """Insert, ensure, replace or delete a line.

    mode: insert or ensure put `content` beside `before` or `after`; replace and delete act on what `match` finds.
    match: A part of the line, or a regular expression; by default `content`, unless `before` or `after` is given.
    before, after: The same, but each must find one line.
    location: start or end, for insert.
    indent: Indent the line like its neighbour.
    create: Create the file if it is absent.
    backup: Keep a copy of the old file, with the time in its name.
    quiet: Do nothing if the file is absent.
    Example: {name: /etc/hosts, mode: ensure, after: localhost, content: 10.0.0.1 db}
    """
    for warning in edit.warnings(name):
        host.warn(warning)
    access = yield from owner.resolve(host, file_mode)
    document = Document.load(host, name)
    if document.old is None and create:
        yield from _plan_new(host, document, edit.apply("", indent=indent), access, show_changes)
    elif document.old or not quiet:
        if info := host.files.stat(document.path):
            yield from plan_access(host, document.path, info, access)
        yield from _plan(host, document, partial(edit.apply, indent=indent), backup and dated_suffix(), show_changes)


def blockreplace(
    host: Host,
    name: AbsPath,
    *,
    block: Block,
    passages: Passages,
    append_newline: bool | None = None,
    insert_before_match: str | None = None,
    insert_after_match: str | None = None,
    backup: FlagOr = ".bak",
    show_changes: bool = True,
) -> Plan:
    """Keep the text between two marker lines: `content`, the sources, and what `file.accumulated` has gathered.

    append_newline: Whether a newline is added to the content; by default, only if it has none.
    insert_before_match: Add an absent block before the first line that this regular expression matches.
    Example: {name: /etc/hosts, content: 10.0.0.1 db, append_if_not_found: true}
    """
    extra = [str(item) for items in gathered(host, name, awaited=True).values() for item in items]
    parts = [part for part in (block.content, *extra) if part]
    joined = "".join([*map(edits.ended, parts[:-1]), *parts[-1:]])
    if texts := passages.texts(host, name):  # as in Salt, nothing is put between the content and a source
        joined = "".join([edits.ended(joined) if extra else joined, *texts])
    block = block._replace(content=joined.replace("\r\n", "\n"))
    edit = partial(block.apply, append_newline=append_newline, before=insert_before_match, after=insert_after_match)
    yield from _plan(host, Document.load(host, name), edit, backup, show_changes)


def append(
    host: Host,
    name: AbsPath,
    *,
    text: Data = None,
    passages: Passages,
    makedirs: bool = False,
    ignore_whitespace: bool = True,
    show_changes: bool = True,
) -> Plan:
    """Add text at the end of a file, unless it is somewhere in it. An absent file is created.

    text: One passage or a list; each is looked for on its own.
    ignore_whitespace: False looks for the exact text, in any part of a line.
    Example: {name: /etc/profile, text: export EDITOR=vi}
    """
    document = Document.load(host, name)
    added = _lacking(document.text, _passages(host, name, text, passages), ignore_whitespace)
    new = edits.ended(document.text) + added if added else document.text
    yield from _plan_or_create(host, document, new, makedirs, show_changes)


def prepend(
    host: Host,
    name: AbsPath,
    *,
    text: Data = None,
    passages: Passages,
    header: bool = False,
    makedirs: bool = False,
    ignore_whitespace: bool = True,
    show_changes: bool = True,
) -> Plan:
    """Add text at the start of a file, unless it is somewhere in it. An absent file is created.

    header: Add it unless the file begins with exactly this text.
    Example: {name: /etc/motd, text: Authorised use only}
    """
    document = Document.load(host, name)
    wanted = _passages(host, name, text, passages)
    if header:
        added = "" if edits.ended(document.text).startswith("".join(wanted)) else "".join(wanted)
    else:
        added = _lacking(document.text, wanted, ignore_whitespace)
    yield from _plan_or_create(host, document, added + document.text, makedirs, show_changes)


def comment(
    host: Host, name: AbsPath, *, regex: str, char: str = "#", backup: FlagOr = ".bak", ignore_missing: bool = False
) -> Plan:
    """Comment out the lines that begin with a match of a regular expression.

    ignore_missing: Succeed even if no line matches, commented or not.
    Example: {name: /etc/fstab, regex: ^/swapfile}
    """

    def edit(text: str) -> str:
        new = edits.commented(text, regex, char)
        comments = "".join(each for each in edits.lines_of(text) if each.lstrip().startswith(char))
        if new == text and not ignore_missing and not edits.regex(regex.lstrip("^"), "M").search(comments):
            hint = "a match within a line needs `.*` before it; `ignore_missing: True` accepts that there is none"
            raise Error(f"no line of {name} begins with {regex}", hint=hint)
        return new

    yield from _plan(host, Document.load(host, name), edit, backup, predicted={name: "updated"})


def uncomment(host: Host, name: AbsPath, *, regex: str, char: str = "#", backup: FlagOr = ".bak") -> Plan:
    """Uncomment the lines whose text, after the comment sign, a regular expression matches.

    Example: {name: /etc/locale.gen, regex: en_GB.UTF-8}
    """

    def edit(text: str) -> str:
        new, matches = edits.uncommented(text, regex, char), edits.regex(regex).match
        if new == text and not any(matches(each) or matches(each.lstrip()) for each in text.split("\n")):
            raise Error(f"no line of {name} matches {regex}")
        return new

    yield from _plan(host, Document.load(host, name), edit, backup, predicted={name: "updated"})


def keyvalue(
    host: Host,
    name: AbsPath,
    *,
    key: str | None = None,
    value: str | None = None,
    key_values: Data = None,
    assignments: Assignments,
    search_only: bool = False,
    show_changes: bool = True,
    ignore_if_missing: bool = False,
    create_if_missing: bool = False,
) -> Plan:
    """Keep the values of keys in a file of `key=value` lines.

    key_values: A mapping, in place of `key` and `value`.
    count: How many lines a key may have; further ones go. -1 keeps and corrects all, 0 removes all.
    uncomment: The characters that may stand before a key that is commented out.
    prune: Remove all other lines.
    search_only: Say whether the file is right, and change nothing.
    Example: {name: /etc/default/grub, key: GRUB_TIMEOUT, value: 2}
    """
    if (key is None) == (key_values is None) or (key is not None and value is None and assignments.count_):
        raise Error("give either key and value, or key_values")
    if key_values is not None and not (key_values and isinstance(key_values, Mapping)):
        raise Error("key_values must be a mapping with at least one key")
    edit = partial(assignments.apply, values={str(k): str(v) for k, v in (key_values or {key: value}).items()})
    document = Document.load(host, name)
    if search_only and (document.old or ignore_if_missing or create_if_missing):
        yield Note(f"{name} {'has' if document.old and edit(document.text) == document.text else 'lacks'} the values")
    elif search_only:
        raise Error(f"{name} does not exist")
    elif document.old is None and create_if_missing:
        yield from _plan_new(host, document, edit(""), Access(), show_changes)
    elif document.old or not ignore_if_missing:
        yield from _plan(host, document, edit, None, show_changes)


def _plan(
    host: Host,
    document: Document,
    edit: Callable[[str], str],
    backup: Data,
    show_changes: bool = True,
    predicted: Report | None = None,
) -> Plan:
    if document.old is None:
        yield Missing(f"file {document.path}", hint="require the state that makes it", is_path=True)
        yield assumed(f"edit {document.path}")
    else:
        new = edit(document.text)
        yield from plan_rewrite(
            host, document, new, _diff(document, new, show_changes), predicted=predicted, backup=backup
        )


def _plan_new(host: Host, document: Document, text: str, access: Access, show: bool, makedirs: bool = False) -> Plan:
    yield from plan_parent(host, document.path, Access(), create=makedirs)
    write = partial(
        host.files.replace, document.path, document.blob(text), mode=access.mode, uid=access.uid, gid=access.gid
    )
    report = _diff(document, text, show) if text else {"new": document.path}
    yield change(f"create {document.path}", write, report, document.path, predicted={"new": document.path, **report})


def _plan_or_create(host: Host, document: Document, new: str, makedirs: bool, show_changes: bool) -> Plan:
    if document.old is None:
        return _plan_new(host, document, new, Access(), show_changes, makedirs)
    return plan_rewrite(host, document, new, _diff(document, new, show_changes))


def _diff(document: Document, new: str, show: bool) -> Report:
    return {"diff": Diff(Blob.of(document.text), Blob.of(new)) if show else True}


def _passages(host: Host, name: str, text: Data, passages: Passages) -> list[str]:
    if sourced := passages.texts(host, name):
        return [edits.ended(each) for each in sourced if each]
    given = [] if text == "" else as_list(text)
    if odd := [each for each in given if isinstance(each, (Mapping, list))]:
        raise Error(f"the text holds {kind_of(odd[0])}", hint="quote a line that has a colon or begins with a bracket")
    if text is None:
        raise Error("give one of text, source and sources")
    return [edits.ended(str(each).replace("\r\n", "\n")) or "\n" for each in given]


def _lacking(text: str, passages: list[str], ignore_whitespace: bool) -> str:
    return "".join(each for each in passages if not edits.holds(text, each, ignore_whitespace=ignore_whitespace))
