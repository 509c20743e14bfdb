"""The process that natron runs in."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING

import natron
from natron.facts import Facts, collector, default_id

if TYPE_CHECKING:
    from natron.host import Host

SALT_VERSION = (3008, 4)  # the release whose behaviour trees can expect


@collector()
def configured(host: Host) -> Facts:
    """the configuration"""
    options = host.options
    own = dict(options.get("__configured__", {}))
    return {"id": options.id or default_id(host), "master": options.master, "configured_options": own}


@collector(configured)
def server_id(host: Host, named: Facts) -> Facts:
    """a hash of the ID"""
    from hashlib import sha256

    return {"server_id": int(sha256(str(named["id"]).encode()).hexdigest(), 16) % 2**31}


@collector()
def runtime(host: Host) -> Facts:
    """natron and its Python"""
    return {
        "saltversion": ".".join(map(str, SALT_VERSION)),
        "saltversioninfo": list(SALT_VERSION),
        "saltpath": os.path.dirname(natron.__file__),
        "natronversion": natron.__version__,
        "pythonexecutable": sys.executable,
        "pythonpath": list(sys.path),
        "pythonversion": list(sys.version_info),
    }


@collector()
def surroundings(host: Host) -> Facts:
    """what the process was started with"""
    from natron.host.shell import default_shell

    path = os.environ.get("PATH", "")
    return {
        "cwd": os.getcwd(),
        "pid": os.getpid(),
        "path": path,
        "systempath": path.split(os.pathsep),
        "shell": default_shell(),
    }


@collector()
def account(host: Host) -> Facts:
    """the account database"""
    if sys.platform == "win32":
        return {"username": os.environ.get("USERNAME", "")}
    import grp
    import pwd
    from contextlib import suppress

    facts: Facts = {"uid": os.geteuid(), "gid": os.getegid(), "username": "", "groupname": ""}
    with suppress(KeyError):  # a container may run under a bare number
        facts["username"] = pwd.getpwuid(facts["uid"]).pw_name
        facts["groupname"] = grp.getgrgid(facts["gid"]).gr_name
    return facts


@collector()
def locale_info(host: Host) -> Facts:
    """LC_ALL, LC_CTYPE or LANG, and the time zone"""
    import locale

    chosen = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C")
    language, _, encoding = locale.normalize(chosen).partition("@")[0].partition(".")
    info = {
        "defaultlanguage": None if language == "C" else language,
        "defaultencoding": encoding or None,
        "detectedencoding": sys.getfilesystemencoding(),
        "timezone": time.localtime().tm_zone,
    }
    return {"locale_info": info}
