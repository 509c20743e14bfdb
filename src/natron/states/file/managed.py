"""`file.managed`."""

from __future__ import annotations

from functools import cache

from natron.arguments import signature
from natron.drivers.files.documents import encode
from natron.drivers.files.paths import AbsPath
from natron.drivers.files.windows_access import WindowsAccess
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import Mode, octal
from natron.plan import Note, Plan
from natron.states.file.access import Access, ModeOrKeep, Owner, for_parents, plan_parent
from natron.states.file.accumulators import gathered
from natron.states.file.contents import Download, Inline, Template
from natron.states.file.writing import Writing, locate, plan_file, plan_marks
from natron.tree import fetch
from natron.tree.signatures import Signing
from natron.util.data import Data


def managed(
    host: Host,
    name: AbsPath,
    *,
    source: Data = None,
    inline: Inline,
    template: Template,
    download: Download,
    signing: Signing,
    owner: Owner,
    mode: ModeOrKeep | None = None,
    attrs: str | None = None,
    selinux: Data = None,
    makedirs: bool = False,
    dir_mode: Mode | None = None,
    replace: bool = True,
    create: bool = True,
    follow_symlinks: bool = True,
    encoding: str | None = None,
    encoding_errors: str = "strict",
    keep_source: bool = True,
    writing: Writing,
    windows: WindowsAccess,
) -> Plan:
    """Keep a file's contents, owner and mode as declared.

    source: A salt://, http(s)://, ftp:// or file:// URL or an absolute path; of a list, the first that exists.
    contents: Text or a list of lines, in place of a source.
    contents_pillar: The pillar key, or keys, that hold the contents.
    template: jinja or py. Its variables are `defaults`, overridden by `context`, and the state's own arguments.
    source_hash: The checksum of the source, or the URL of a checksum file.
    source_hash_name: The entry to take from the checksum file.
    use_etag: Ask the server whether the source has changed, in place of a checksum.
    signature: The URL of the source's OpenPGP signature, or True for an inline one.
    source_hash_sig: The same for the checksum file.
    mode: Octal digits, or `keep` for the source's mode.
    attrs: The letters that chattr takes; the file gets these and no others.
    selinux: A mapping of seuser, serole, setype and serange.
    dir_mode: The mode of folders that `makedirs` creates; by default `mode` with search permission.
    replace: False leaves the contents of an existing file alone.
    create: False manages the file only if it exists.
    follow_symlinks: False replaces a link instead of writing to its target.
    keep_source: False removes a download from the cache afterwards.
    Example: {name: /etc/motd, contents: Hello, mode: "0644"}
    """
    if inline.given() + bool(source) > 1:
        raise Error("give only one of source, contents, contents_pillar and contents_grains")
    if str(host.current.low.get("name")).endswith("/"):
        raise Error(f"{name}/ is the name of a folder", hint="name the file itself, or use file.directory")
    keeps_mode = mode == ModeOrKeep.KEEP  # type: ignore[comparison-overlap]
    if keeps_mode and not source:
        host.warn(f"{name}: `mode: keep` has no source to take the mode from, so it is ignored")
    if not create and not host.files.is_file(name):
        yield Note(f"there is no file {name}, and create is False")
        return
    path, info = locate(host, name, follow=follow_symlinks)
    access = yield from owner.resolve(host, None if keeps_mode else mode)  # type: ignore[arg-type]
    new = fetched = None
    if source and (replace or info is None or keeps_mode):
        fetched = download.first(host, source, "" if template.engine() else path, signing)
        access = access.with_mode(fetched.mode()) if keeps_mode else access
    if replace or info is None:
        if fetched and template.engine():
            text = template.render(host, fetched, variables(host, name, fetched.url, access, attrs))
            new = Blob(encode(text, encoding, encoding_errors))
        elif fetched:
            new = fetched.blob(host)
        elif inline.given():
            value = inline.value(host)
            if isinstance(value, str) and template.engine():
                value = template.render_text(host, value, variables(host, name, None, access, attrs))
            new = Blob(value if isinstance(value, bytes) else encode(value, encoding, encoding_errors))
    if info is None:
        yield from plan_parent(host, path, for_parents(access, dir_mode), create=makedirs)
    if windows.applies():
        access = access._replace(permit=windows.permit)
    steps = list(plan_file(host, path, info, new, access, writing, from_source=bool(source)))
    if steps and info and new and fetched and template.engine():
        fetched.refuse_as_target(host, path, new)
    if attrs is not None or selinux:
        steps = list(plan_marks(host, path, iter(steps), attrs, selinux))
    if info:  # first, so that new contents never lie under the old permissions
        yield from windows.plan(path, "file", is_new=False)
    yield from steps
    if info is None:
        yield from windows.plan(path, "file", is_new=True)
    if fetched and not keep_source:
        fetch.forget_later(host, fetched.url)


def variables(host: Host, name: str, source: str | None, access: Access, attrs: str | None = None) -> dict[str, Data]:
    """Return what a template knows of its state: some arguments, and all that the state itself does not take."""
    declared = _declared()
    low = host.current.low if source else {}  # as in Salt, `contents` do not get them
    found = {key: value for key, value in low.items() if key not in declared and not key.startswith("__")}
    mode = None if access.mode is None else octal(access.mode)
    found.update(name=name, source=source, user=access.user, group=access.group, mode=mode, attrs=attrs)
    if accumulator := gathered(host, name):
        found["accumulator"] = accumulator
    return found


@cache
def _declared() -> frozenset[str]:
    return frozenset(signature(managed).parameters) | {"state", "fun", "order"}
