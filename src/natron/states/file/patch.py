"""`file.patch`. The program patch works on copies, so that a patch applies whole or not at all."""

from __future__ import annotations

import os
import re
import shlex
import stat
import tempfile
from functools import partial

from natron.drivers.files.paths import AbsPath
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob, Files
from natron.host.process import Completed
from natron.plan import Failure, Missing, Note, Plan
from natron.states.file.access import Access, plan_parent
from natron.states.file.contents import Download, Template
from natron.states.file.steps import assumed, change, removal
from natron.util.data import Data

_OURS = ("-N", "--forward", "-r", "--reject-file", "-o", "--output", "-d", "--directory", "-i", "--input")


def patch(
    host: Host,
    name: AbsPath,
    *,
    source: Data,
    download: Download,
    template: Template,
    options: str = "",
    strip: int | None = None,
    reject_file: AbsPath | None = None,
) -> Plan:
    """Keep a patch applied to a file, or to the files in a folder.

    options: More options for the program patch.
    strip: How many leading folders to take from the paths in the patch.
    reject_file: Where to write the parts of the patch that do not apply.
    Example: {name: /opt/app/main.py, source: "salt://app/fix.patch"}
    """
    words = shlex.split(options)
    if refused := [word for word in words if word.partition("=")[0] in _OURS]:
        raise Error(f"the option {refused[0]} cannot be used here")
    if not host.files.exists(name):
        yield Missing(f"file {name}", hint="require the state that makes it", is_path=True)
        yield assumed(f"patch {name}")
        return
    fetched = download.first(host, source)
    difference = template.blob(host, fetched, partial(dict, name=name, source=fetched.url))
    target = host.files.follow(name)
    is_folder = host.files.is_dir(target)
    top, alone = (target, []) if is_folder else (os.path.dirname(target), [os.path.basename(target)])
    argv = ["patch", "--force", "--no-backup-if-mismatch", *words, *([] if strip is None else [f"-p{strip}"])]
    with tempfile.TemporaryDirectory() as scratch:
        work, rejects = os.path.join(scratch, "work"), os.path.join(scratch, "rejects")
        os.mkdir(work)
        old = {
            inner: blob for inner in alone or _named(difference.text()) if (blob := host.files.blob(f"{top}/{inner}"))
        }
        for inner, blob in old.items():
            Files().make_folders(os.path.dirname(f"{work}/{inner}"))
            Files().replace(f"{work}/{inner}", blob)

        def run(*more: str) -> Completed:
            return host.run([*argv, *more, "--", *alone], cwd=work, stdin=difference.read(), check=False)

        if not run("--reverse", "--dry-run", "--fuzz=0").retcode:
            yield Note("the patch is applied already")
            return
        done = run(f"--reject-file={rejects}")
        if done.retcode:
            if not run("--reverse", "--dry-run").retcode and _unchanged(work, old):
                yield Note("the patch is applied already")
                return
            error = Error(f"the patch does not apply: {(done.stdout + done.stderr).strip()}")
            if not (reject_file and (rejected := Files().blob(rejects))):
                raise error
            write = partial(host.files.replace, reject_file, Blob(rejected.read()))
            yield change(f"write {reject_file}", write, {}, reject_file)
            yield Failure(error)
            return
        new = {
            os.path.relpath(path, work).replace(os.sep, "/"): Blob(Blob(path=path).read())
            for path, info in Files().walk(work)
            if stat.S_ISREG(info.st_mode)
        }
    report = {"retcode": 0, "stdout": done.stdout.strip(), "stderr": done.stderr.strip()}
    for inner, blob in new.items():
        if inner not in old or not blob.same_as(old[inner]):
            path = host.files.follow(os.path.join(top, inner))
            yield from plan_parent(host, path, Access(), create=True)
            yield change(f"patch {path}", partial(host.files.replace, path, blob), report, path)
    yield from (removal(host, os.path.join(top, inner), report) for inner in old if inner not in new)


def _named(difference: str) -> list[str]:
    """Return each path that a patch may mean, whatever number of folders is stripped."""
    headers = re.findall(
        r"^(?:---|\+\+\+|\*\*\*|Index:|(?:rename|copy) (?:from|to)) ([^\t\r\n]+)", difference, re.MULTILINE
    )
    paths = [each.strip('"').split("/") for header in headers for each in {header, *header.split()[:1]}]
    tails = [
        [part for part in parts[start:] if part not in ("", ".")] for parts in paths for start in range(len(parts))
    ]
    return sorted({"/".join(tail) for tail in tails if tail and ".." not in tail})


def _unchanged(work: str, old: dict[str, Blob]) -> bool:
    return all((now := Files().blob(f"{work}/{inner}")) and now.same_as(blob) for inner, blob in old.items())
