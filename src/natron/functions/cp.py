"""List, read and copy the files of the tree and of URLs. A file of the tree is local already, so none is cached."""

from __future__ import annotations

import os
import posixpath
import re
import stat
from fnmatch import fnmatchcase

from natron import render
from natron.drivers.files.paths import AbsPath
from natron.errors import Error, false_on_failure
from natron.host import Host
from natron.host.files import Blob
from natron.tree import sls_names, split_url
from natron.tree.fetch import NotFound, cache_path, fetch, file_name, find_local, is_remote
from natron.util.data import Data
from natron.util.folders import private

__all__ = """
    cache_dest cache_dir cache_file cache_files cache_local_file cache_master envs get_dir get_file get_file_str
    get_template get_url hash_file is_cached list_master list_master_dirs list_master_symlinks list_states push
    push_dir receive stat_file
""".split()


def envs(host: Host) -> list[str]:
    """Return the environments of the tree."""
    return host.tree.environments()


def list_master(host: Host, saltenv: str | None = None, prefix: str = "") -> list[str]:
    """Return the files of the tree, or of its folder `prefix`.

    Example: prefix=nginx/files
    """
    return host.tree.files(saltenv or host.current.saltenv, prefix)


def list_master_dirs(host: Host, saltenv: str | None = None, prefix: str = "") -> list[str]:
    """Return the folders of the tree, or `prefix` and those below it.

    Example: prefix=nginx
    """
    prefix = prefix.strip("/")
    nearby = host.tree.folders(saltenv or host.current.saltenv, posixpath.dirname(prefix))
    return [path for path in nearby if not prefix or f"{path}/".startswith(f"{prefix}/")]


def list_master_symlinks(host: Host, saltenv: str | None = None, prefix: str = "") -> dict[str, str]:
    """Return the symbolic links of the tree, with their targets.

    Example: prefix=nginx
    """
    return host.tree.links(saltenv or host.current.saltenv, prefix)


def list_states(host: Host, saltenv: str | None = None) -> list[str]:
    """Return the names of the SLS files.

    Example: saltenv=staging
    """
    return sls_names(host.tree, saltenv or host.current.saltenv)


def cache_file(
    host: Host,
    path: str,
    saltenv: str | None = None,
    source_hash: str | None = None,
    verify_ssl: bool = True,
    use_etag: bool = False,
) -> Data:
    """Return a local file, not to be changed, that has the contents of a URL, or false if there is none.

    Example: salt://nginx/files/nginx.conf
    """
    try:
        return fetch(host, path, saltenv=saltenv, source_hash=source_hash, verify_ssl=verify_ssl, use_etag=use_etag)
    except NotFound:
        return False


def cache_files(host: Host, paths: Data, saltenv: str | None = None) -> list[Data]:
    """Return a local file for each of some URLs.

    Example: salt://a.conf,salt://b.conf
    """
    return [cache_file(host, path, saltenv) for path in (paths.split(",") if isinstance(paths, str) else paths)]


def cache_dir(
    host: Host,
    path: str,
    saltenv: str | None = None,
    *,
    include_pat: str | None = None,
    exclude_pat: str | None = None,
    **ignored: Data,
) -> list[Data]:
    """Return a local file for each file below a folder of the tree.

    include_pat, exclude_pat: A glob, or E@ and a regular expression, for paths in the tree.
    Example: salt://nginx/files include_pat='*.conf'
    """
    folder, saltenv = split_url(path, saltenv or host.current.saltenv)
    wanted = [each for each in host.tree.files(saltenv, folder) if _matches(each, include_pat or "*")]
    return [host.tree.find(each, saltenv) for each in wanted if not (exclude_pat and _matches(each, exclude_pat))]


def cache_master(host: Host, saltenv: str | None = None) -> list[Data]:
    """Return a local file for each file of the tree.

    Example: saltenv=staging
    """
    return cache_dir(host, "salt://", saltenv)


def cache_local_file(host: Host, path: str) -> str:
    """Copy a local file into the cache, and return the copy, or empty text if there is no such file.

    Example: /etc/hosts
    """
    blob = host.files.blob(path)
    return _write(host, blob, cache_path(host, path), makedirs=True) if blob else ""


def cache_dest(host: Host, url: str, saltenv: str | None = None) -> str:
    """Return where the local file of a URL is, or where its download would be.

    Example: https://example.com/app.tar.gz
    """
    return cache_path(host, url) if is_remote(url) else find_local(host, url, saltenv) or ""


def is_cached(host: Host, path: str, saltenv: str | None = None) -> str:
    """Return the local file of a URL without downloading it, or empty text if there is none.

    Example: https://example.com/app.tar.gz
    """
    file = cache_dest(host, path, saltenv)
    return file if file and host.files.is_file(file) else ""


def get_file_str(host: Host, path: str, saltenv: str | None = None) -> Data:
    """Return the text at a URL, or false if there is none.

    Example: salt://motd.txt
    """
    file = cache_file(host, path, saltenv)
    return file and Blob(path=file).text()


@false_on_failure
def get_file(
    host: Host,
    path: str,
    dest: str,
    saltenv: str | None = None,
    makedirs: bool = False,
    template: str | None = None,
    **ignored: Data,
) -> str:
    """Copy a file to `dest` and return that, or empty text if there is no such file.

    template: The engine that renders the two paths.
    Example: salt://motd.txt /etc/motd
    """
    path, dest = (_rendered(host, each, template, saltenv) for each in (path, dest))
    file = cache_file(host, path, saltenv)
    return _write(host, Blob(path=file), _inside(host, dest, path), makedirs) if file else ""


def get_url(
    host: Host,
    path: str,
    dest: str | None = "",
    saltenv: str | None = None,
    makedirs: bool = False,
    source_hash: str | None = None,
) -> Data:
    """Copy a URL to `dest` and return that. Without it, return a local file; if it is null, return the text.

    Example: https://example.com/index.html /tmp/index.html
    """
    file = cache_file(host, path, saltenv, source_hash)
    if not file or dest == "":
        return file
    blob = Blob(path=file)
    return blob.text() if dest is None else _write(host, blob, _inside(host, dest, path), makedirs)


@false_on_failure
def get_template(
    host: Host,
    path: str,
    dest: str,
    template: str = "jinja",
    saltenv: str | None = None,
    makedirs: bool = False,
    **variables: Data,
) -> str:
    """Render a file to `dest` and return that, or empty text if there is no such file. Further keywords are variables.

    Example: salt://motd.j2 /etc/motd owner=ops
    """
    file = cache_file(host, path, saltenv)
    if not file:
        return ""
    inside, saltenv = split_url(path if path.startswith("salt://") else "", saltenv or host.current.saltenv)
    text = render.template(host, render.Source(file, host.tree, saltenv, inside), template, variables)
    return _write(host, Blob.of(text), dest or cache_path(host, path), makedirs or not dest, mode=0o600)


def get_dir(
    host: Host, path: str, dest: str, saltenv: str | None = None, template: str | None = None, **ignored: Data
) -> list[str]:
    """Copy a folder of the tree into `dest`, and return the copies.

    template: The engine that renders the two paths.
    Example: salt://nginx/sites /etc/nginx
    """
    path, dest = (_rendered(host, each, template, saltenv) for each in (path, dest))
    folder, saltenv = split_url(path, saltenv or host.current.saltenv)
    above = posixpath.dirname(folder.rstrip("/"))

    def target(inside: str) -> str:
        return os.path.join(dest, inside.removeprefix(above).lstrip("/"))

    for inside in host.tree.folders(saltenv, folder):
        host.files.make_folders(target(inside))
    return [get_file(host, f"salt://{each}", target(each), saltenv, True) for each in host.tree.files(saltenv, folder)]


def hash_file(host: Host, path: str, saltenv: str | None = None) -> Data:
    """Return a file's hash and its kind, or empty text if there is no such file.

    Example: salt://motd.txt
    """
    file, kind = cache_file(host, path, saltenv), host.options.hash_type
    return {"hash_type": kind, "hsum": Blob(path=file).digest(kind)} if file else ""


def stat_file(host: Host, path: str, saltenv: str | None = None, octal: bool = True) -> Data:
    """Return a file's mode, or null if there is no such file.

    Example: salt://bin/backup
    """
    file = find_local(host, path, saltenv)
    if not file:
        return None
    mode = os.stat(file).st_mode
    return f"{mode & 0o7777:04o}" if octal else mode


def _matches(path: str, pattern: str) -> bool:
    return bool(re.search(pattern[2:], path)) if pattern.startswith("E@") else fnmatchcase(path, pattern)


def _rendered(host: Host, text: str, engine: str | None, saltenv: str | None) -> str:
    source = render.Source("<path>", host.tree, saltenv or host.current.saltenv, text=text)
    return render.template(host, source, engine) if engine else text


def _inside(host: Host, dest: str, url: str) -> str:
    return os.path.join(dest, file_name(url)) if dest.endswith(("/", os.sep)) or host.files.is_dir(dest) else dest


def _write(host: Host, blob: Blob, dest: str, makedirs: bool, mode: int | None = None) -> str:
    folder = os.path.dirname(os.path.abspath(dest))
    if makedirs:
        host.files.make_folders(folder)
    elif not host.files.is_dir(folder):
        raise Error(f"the folder {folder} does not exist", hint="use makedirs=True")
    host.files.replace(path := host.files.follow(dest), blob, mode=None if host.files.exists(path) else mode)
    return dest


def receive(host: Host, files: dict[str, Data], dest: str, into_folder: bool = False) -> dict[str, bool]:
    """Fetch the files that `natron cp` has handed to the master, and put each in place whole.

    Example: "{}" /tmp
    """
    if not host.master:
        raise Error("this host has no master")
    placed = {}
    for name, staged in files.items():
        path = os.path.join(dest, name) if into_folder or host.files.is_dir(dest) else dest
        if not os.path.isabs(path):
            raise Error(f"the destination {dest} is not an absolute path")
        local = os.path.join(private(host.folders.cache, "received"), f"{os.getpid()}")
        try:
            with open(local, "wb") as out:
                chunks = (host.master.ask("download", name=staged["name"], index=n) for n in range(staged["count"]))
                out.writelines(chunks)
            if Blob(path=local).digest() != staged["digest"]:
                raise Error(f"{name} did not arrive whole")
            host.files.make_folders(os.path.dirname(path))
            host.files.replace(host.files.follow(path), Blob(path=local), mode=staged["mode"])
        finally:
            os.unlink(local)
        placed[path] = True
    return placed


def push(
    host: Host, path: AbsPath, keep_symlinks: bool = False, upload_path: str | None = None, remove_source: bool = False
) -> bool:
    """Send a file to `master/minions/ID/files` in the master's cache folder. The master needs `file_recv: true`.

    keep_symlinks: Name it there by this path, and not by the one that its links lead to.
    upload_path: Another name for it there.
    Example: /etc/fstab
    """
    from natron.drivers import push as pushing

    named = os.path.normpath(path) if keep_symlinks else host.files.resolve(path)
    pushing.push(host, path, upload_path or named)
    if remove_source:
        host.files.remove(named)
    return True


def push_dir(host: Host, path: AbsPath, glob: str | None = None, upload_path: str | None = None) -> bool:
    """Send the files below a folder, as `cp.push` does. Links within it are left out.

    glob: Only the files whose names match.
    upload_path: Another name for the folder there.
    Example: /etc/nginx glob='*.conf'
    """
    if not host.files.is_dir(folder := host.files.resolve(path)):
        return push(host, path, upload_path=upload_path)
    for file, info in host.files.walk(folder):
        if stat.S_ISREG(info.st_mode) and fnmatchcase(os.path.basename(file), glob or "*"):
            push(host, AbsPath(file), True, upload_path and os.path.join(upload_path, os.path.relpath(file, folder)))
    return True
