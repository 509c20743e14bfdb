"""pacman.

Arch supports no partial upgrade, so the system's lists never move ahead of its packages. A refresh fills lists of our
own, and the system's follow only in a full upgrade.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property

from natron.drivers.packages.manager import Exact, Inventory, Manager, Options, flags, grouped
from natron.drivers.packages.versions import compare_pacman
from natron.errors import Error
from natron.host.files import Blob, Files

NOTHING_TO_LIST = (0, 1)


class Pacman(Manager):
    name = "pacman"
    honours = "reinstall downloadonly fromrepo sysupgrade"
    install_remark = ", with a full upgrade if pacman needs one"
    lock_message = "unable to lock database"
    compare = staticmethod(compare_pacman)

    def read_inventory(self) -> Inventory:
        return grouped(line.split()[:2] for line in self.lines(["pacman", "-Q"], ok=NOTHING_TO_LIST))

    def providers(self, capability: str) -> list[str]:
        return self.lines(["pacman", "-Qq", "--", capability], ok=NOTHING_TO_LIST)

    def available(self, names: Sequence[str], options: Options) -> dict[str, list[str]]:
        argv = ["pacman", "-Sl", *self._newest_lists(), "--", *filter(None, [options.fromrepo])]
        rows = map(str.split, self.lines(argv, ok=NOTHING_TO_LIST))
        return grouped(row[1:3] for row in rows if row[1] in names)

    def upgrades(self, options: Options, *, dist_upgrade: bool) -> dict[str, str]:
        return self._outdated(*self._newest_lists())

    def _outdated(self, *lists: str) -> dict[str, str]:
        rows = map(str.split, self.lines(["pacman", "-Qu", *lists], ok=NOTHING_TO_LIST))
        return {row[0]: row[3] for row in rows if len(row) == 4}  # a fifth word says that it is ignored

    def update_indexes(self, options: Options) -> None:
        files, own = Files(), f"{self._database}/natron"
        if not files.exists(f"{own}/local", follow=False):
            files.make_folders(own)
            files.chmod(own, 0o755)  # pacman may download as another user
            os.symlink("../local", f"{own}/local")
        self.fetch_indexes(["pacman", "-Sy", f"--dbpath={own}"], options, warning="failed to synchronize")
        files.replace(f"{own}/refreshed", Blob(b""))

    def install(self, wanted: Exact, options: Options) -> None:
        source = f"{options.fromrepo}/" if options.fromrepo else ""
        targets = [f"{source}{name}={version}".rstrip("=") for name, version in wanted.items()]
        if options.downloadonly:
            self._change("-S", targets, options, *self._newest_lists())
        elif options.sysupgrade or not self._installs_alone(targets, options):
            if options.sysupgrade is False and self.upgrades(options, dist_upgrade=True).keys() - wanted.keys():
                hint = "run pkg.uptodate first, or take away `sysupgrade: false`"
                raise Error(f"installing {', '.join(wanted)} would be a partial upgrade", hint=hint)
            self._change("-Syu" if self._newest_lists() else "-Su", targets, options)

    def _installs_alone(self, targets: Sequence[str], options: Options) -> bool:
        """Install from the lists that the system is up to date with, if they and the mirror still have it all."""
        if self._outdated() or self.run(["pacman", "-Sp", "--noconfirm", "--", *targets], options, ok=None).retcode:
            return False
        try:
            self._change("-S", targets, options)
        except Error as error:
            if "failed retrieving file" not in error.message:
                raise
            return False
        return True

    def file_version(self, path: str) -> str:
        return self.run(["pacman", "-Qp", "--", path]).stdout.split()[-1]

    def install_files(self, paths: Sequence[str], options: Options) -> None:
        self._change("-U", paths, options)

    def remove(self, names: Sequence[str], options: Options, *, purge: bool) -> None:
        self.run(["pacman", "-Rns" if purge else "-R", "--noconfirm", *(options.options or ()), "--", *names], options)

    def upgrade(self, options: Options, *, dist_upgrade: bool) -> None:
        self._change("-Syu" if self._newest_lists() else "-Su", [], options)

    def owner(self, path: str) -> str:
        return ", ".join(self.lines(["pacman", "-Qqo", "--", path], ok=NOTHING_TO_LIST))

    def files(self, name: str) -> list[str]:
        return self.lines(["pacman", "-Qql", "--", name])

    @cached_property
    def _database(self) -> str:
        return self.run(["pacman-conf", "DBPath"]).stdout.strip().rstrip("/")

    def _newest_lists(self) -> list[str]:
        """Return the flag for our own lists, if they are newer than the system's."""
        ours, theirs = (Files().stat(f"{self._database}/{path}") for path in ("natron/refreshed", "sync"))
        is_ahead = ours and (not theirs or ours.st_mtime_ns >= theirs.st_mtime_ns)
        return [f"--dbpath={self._database}/natron"] if is_ahead else []

    def _change(self, operation: str, targets: Sequence[str], options: Options, *more: str) -> None:
        chosen = flags({"--needed": not options.reinstall, "--downloadonly": options.downloadonly})
        words = ["--noconfirm", "--noprogressbar", *chosen, *more, *(options.options or ())]
        self.run(["pacman", operation, *words, "--", *targets], options)
