"""Plan the file that holds a key or certificate. `ssh_pki` does it in the same way."""

from __future__ import annotations

import stat
from collections.abc import Callable
from typing import NamedTuple

from natron.drivers.files.private import closed_mode
from natron.drivers.pki import keys
from natron.drivers.pki.pem import Absent, to_be_renewed
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.owners import Mode, octal
from natron.plan import Change, Missing, Note, Plan, Report
from natron.states.file.access import Owner, for_parents, plan_access, plan_parent
from natron.states.file.steps import assumed
from natron.states.file.writing import Writing, locate, plan_marks
from natron.util.data import Data


class Renewal(NamedTuple):
    """Why a file is to be written, and how to make its contents. With no changes, it stays."""

    changes: Report
    make: Callable[[], bytes]
    private: bool = False  # the file holds a private key


class Placement(NamedTuple):
    """The arguments of `file.managed` that apply.

    mode: A file with a private key is closed to others unless this says otherwise.
    backup: True or `minion` keeps each earlier version for `file.restore_backup`.
    replace: False leaves the contents of an existing file alone.
    create: False manages the file only if it exists.
    """

    owner: Owner
    mode: Mode | None = None
    attrs: str | None = None
    selinux: Data = None
    makedirs: bool = False
    dir_mode: Mode | None = None
    replace: bool = True
    create: bool = True
    follow_symlinks: bool = True
    backup: Data = False
    check_cmd: list[str] | None = None
    tmp_dir: str | None = None
    tmp_ext: str = ""

    def plan(self, host: Host, name: str, what: str, decide: Callable[[bytes | None], Renewal]) -> Plan:
        """`decide` gets the file's contents, or None if it is absent or empty."""
        path, info = locate(host, name, follow=self.follow_symlinks)
        if info is None and not self.create:
            yield Note(f"{name} is absent, and create is False")
            return
        access = yield from self.owner.resolve(host, self.mode)
        blob = host.files.blob(path) if info and not stat.S_ISLNK(info.st_mode) else None
        old = (blob.read() if blob else None) or None
        if info is None:
            yield from plan_parent(host, path, for_parents(access, self._folder_mode()), create=self.makedirs)
        try:
            renewal = (
                decide(old) if self.replace or info is None else Renewal({}, bytes, b"PRIVATE KEY" in (old or b""))
            )
        except Absent as absent:
            host.once(to_be_renewed).add(host.files.resolve(path))
            yield Missing(absent.path, hint="require the state that makes it", is_path=True)
            yield assumed(f"write the {what} {path}")._replace(expected={"replaced" if old else "created": name})
            return
        if renewal.private and self.mode is None:
            access = access.with_mode(closed_mode(info))
        elif renewal.private and self.mode and self.mode & stat.S_IROTH:
            host.warn(f"{name} holds a private key, and the mode {octal(self.mode)} lets everyone read it")

        def write() -> None:
            self.writing().write(host, path, Blob(renewal.make()), access)

        if info and old and not renewal.changes:
            steps = plan_access(host, path, info, access)
        elif info and not self.replace:
            steps = iter(())
        else:  # It names no paths, so that a plan makes no key and has nothing signed.
            report = renewal.changes if old else {"created": name}
            if report.keys() - {"expiration", "encoding"}:
                host.once(to_be_renewed).add(host.files.resolve(path))
            steps = iter([Change(f"{'renew' if old else 'create'} the {what} {path}", write, report)])
        yield from self.marked(host, path, steps)

    def writing(self) -> Writing:
        backup = "minion" if self.backup is True else self.backup
        return Writing(backup, check_cmd=self.check_cmd, tmp_dir=self.tmp_dir, tmp_ext=self.tmp_ext)

    def marked(self, host: Host, path: str, steps: Plan) -> Plan:
        wanted = self.attrs is not None or self.selinux
        return plan_marks(host, path, steps, self.attrs, self.selinux) if wanted else steps

    def _folder_mode(self) -> int | None:
        """Whoever owns a key that is only to be read must still be able to write in its folder."""
        return (
            self.dir_mode if self.dir_mode is not None or self.mode is None else Mode(self.mode).for_folders() | 0o700
        )


def refuse_key(name: str, data: bytes | None) -> None:
    """A slip in a path must not cost a private key."""
    try:
        keys.stored(data or b"", None, name)
    except Error as error:
        if not isinstance(error, keys.Locked):
            return
    raise Error(f"{name} holds a private key, which would be lost")


class Rotation(NamedTuple):
    """When a private key is given up.

    new: Make a new key in every run. With a `prereq` on its certificate, that is whenever the certificate is renewed.
    overwrite: Replace a file that cannot be read as a key, or that the passphrase does not open.
    """

    new: bool = False
    overwrite: bool = False


def plan_private_key(
    host: Host,
    name: str,
    asked: keys.Kind,
    kind: keys.Kind,
    passphrase: str | None,
    encoding: str,
    rotation: Rotation,
    placement: Placement,
    *,
    legacy: bool = False,
) -> Plan:
    """`kind` is what is `asked`, with its defaults. A key stays the same through a new passphrase or encoding."""
    host.secrets.add(passphrase)

    def renewal(changes: Report, kept: keys.Private | None = None) -> Renewal:
        if kept is None:
            kind.refuse_weak()
        return Renewal(
            changes, lambda: keys.encoded(kept or kind.generate(), encoding, passphrase, legacy=legacy), True
        )

    def decide(data: bytes | None) -> Renewal:
        if data is None or rotation.new:
            return renewal({"replaced": name})
        try:
            old = keys.stored(data, passphrase, name)
        except Error as error:
            if not rotation.overwrite:
                raise Error(error.message, hint=error.hint or "`overwrite: True` replaces it with a new key") from None
            return renewal(
                {"passphrase": True, "created": name} if isinstance(error, keys.Locked) else {"replaced": name}
            )
        changes: Report = {}
        if old.encrypted != bool(passphrase):
            changes["passphrase"] = True
        if (present := keys.kind_of(old.key)).algo != kind.algo:
            changes["algo"] = kind.algo
        elif asked.keysize and present.keysize != kind.keysize:
            changes["keysize"] = kind.keysize
        if old.encoding != encoding:
            changes["encoding"] = encoding
        return renewal(changes, None if changes.keys() & {"algo", "keysize"} else old.key)

    mode = Mode(0o400) if placement.mode is None else placement.mode
    return placement._replace(mode=mode).plan(host, name, "private key", decide)
