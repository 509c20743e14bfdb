"""Recognise command lines that only read, as most guards do, and answer the plainest without a shell.

What is not recognised may change anything.
"""

from __future__ import annotations

import os
import re
import shlex
import stat
from contextlib import suppress

from natron.errors import Error
from natron.host import Host
from natron.host.shell import default_shell, home_folder, shell_name

_BUILT_INS = ("test", "[", "[[", "true", "false", "echo", "command -v", "type", "which")  # in some shell
_PROGRAMS = (
    *("ls", "stat", "readlink", "realpath", "cat", "cmp", "diff", "md5sum", "sha256sum"),
    *("grep", "egrep", "fgrep", "head", "tail", "wc", "cut", "tr"),
    *("id", "getent", "pgrep", "pidof", "mountpoint", "findmnt", "lsmod", "uname"),
    *("dpkg-query", "dpkg -l", "dpkg -s", "rpm -q"),
    *("systemctl is-active", "systemctl is-enabled", "systemctl is-failed"),
)
_STARTS = tuple(f"{folder}{name} " for name in (*_BUILT_INS, *_PROGRAMS) for folder in ("", "/bin/", "/usr/bin/"))
_DISCARDED_OUTPUT = r">(&[12]| */dev/null)(?=$|[\s;&|)])"
_BEFORE_A_COMMAND = r"[;&|(\n]"
_PLAIN_COMMAND = r"""(?a)((?:[\w@%+=:,./ -]|'[^']*'|"[^"$`\\]*")+?)(?: [12]?>(?:&[12]| ?/dev/null))*"""
# What is below /dev and /proc depends on the process that looks.
_PATH = r"/(?!/|dev/|proc/)[\w@%+=:,./-]*"
_FILE_TEST = rf"""(?a)(?:test|(\[)) +(! +)?-([edfsLh]) +(["']?)({_PATH})\4(?(1) +\])"""


def only_reads(line: str) -> bool:
    """Quotes are not followed. So a quoted `|` or `>` can give a needless no, and nothing can give a wrong yes."""
    line = re.sub(_DISCARDED_OUTPUT, " ", line)
    if ">" in line or "`" in line:
        return False
    commands = filter(None, (part.strip().removeprefix("! ") for part in re.split(_BEFORE_A_COMMAND, line)))
    return all(f"{command} ".startswith(_STARTS) for command in commands)


def answer_without_shell(host: Host, line: str) -> bool | None:
    """Tell whether a line succeeds, if it is so plain that a shell would add nothing but its own start."""
    if shell_name(default_shell()) not in ("sh", "bash", "dash") or os.name == "nt":
        return None
    words = plain_words(line)
    if (answer := listing(words) if words else file_test(line)) is not None:
        host.executor.leaving_files()  # the answer is the real disk's, as a command's would be
        return answer
    if words:
        with suppress(Error):  # as when there is no such program, for which the shell has a status
            return not host.run(words, cwd=home_folder(None), check=False).retcode
    return None


def plain_words(line: str) -> list[str] | None:
    """Return the words of a line that is one of the programs, with nothing for a shell to expand."""
    found = re.fullmatch(_PLAIN_COMMAND, line.strip(" \n"))
    return shlex.split(found[1]) if found and line.startswith(tuple(f"{name} " for name in _PROGRAMS)) else None


def listing(words: list[str]) -> bool | None:
    """Answer `ls /etc/motd`, which is how many guards ask for a file. What one `ls` may do otherwise gives None."""
    if len(words) != 2 or words[0] != "ls" or not re.fullmatch(_PATH, words[1], re.ASCII):
        return None
    try:
        return stat.S_ISREG(os.lstat(words[1]).st_mode) or None
    except OSError:
        return False


def file_test(line: str) -> bool | None:
    """Answer a line such as `test -f /etc/motd` or `[ ! -d /srv ]` without a process. Any other gives None."""
    if not (found := re.fullmatch(_FILE_TEST, line.strip(" \n"))):
        return None
    _, negated, flag, _, path = found.groups()
    try:
        info = os.stat(path, follow_symlinks=flag not in "Lh")
    except OSError:
        return bool(negated)
    kinds = {"d": stat.S_ISDIR, "f": stat.S_ISREG, "L": stat.S_ISLNK, "h": stat.S_ISLNK}
    holds = kinds[flag](info.st_mode) if flag in kinds else flag == "e" or info.st_size > 0
    return holds != bool(negated)
