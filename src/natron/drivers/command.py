"""A command or script of the user's, with the options that all of `cmd` shares."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from natron.arguments import TextOrFalse
from natron.config import LOG_LEVELS
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.host.identity import identity
from natron.host.owners import Mode
from natron.host.restrictions import check_command
from natron.host.shell import POWERSHELL_FLAGS, Variables, default_shell, home_folder, is_powershell, shell_argv
from natron.util.data import Data

if TYPE_CHECKING:
    from natron.host.process import Completed, Launch

LOCALE_CATEGORIES = (
    "LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_PAPER LC_NAME LC_ADDRESS LC_TELEPHONE"
    " LC_MEASUREMENT LC_IDENTIFICATION LANGUAGE"
)
# In a mount namespace of its own, so that nothing is left mounted however the command ends.
ENTER_ROOT = """root=$1; shift
while [ "$1" != -- ]; do mkdir -p "$root$1" && mount --rbind "$1" "$root$1" || exit 125; shift; done; shift
exec chroot "$@"
"""


class Options(NamedTuple):
    """How a command is run.

    cwd: The working directory; by default the account's home.
    stdin: Text for its standard input, in which `\\n` is a line break unless `stdin_raw_newlines` is set.
    runas: The account, whose login environment the command gets.
    python_shell: Use a shell. States and the command line do by default; templates do not.
    env: More variables, as a mapping or a list of mappings.
    clean_env: Give the command no variables but those of `env`.
    template: Render the command, or the script, with this engine first.
    output_loglevel: The level at which the output is logged; `quiet` logs not even the command.
    hide_output: Leave the output out of the result.
    timeout: Seconds after which the command and all that it started are ended.
    reset_system_locale: Run in the C locale.
    ignore_retcode: A function's non-zero status does not become natron's own.
    redirect_stderr: Put standard error into standard output, as the function `cmd.run` does by default.
    encoded_cmd: For PowerShell, the command is in Base64.
    prepend_path: Folders to search first.
    bg: Leave the command running, and return at once.
    success_retcodes: More statuses that count as zero.
    success_stdout: The status counts as zero if the output holds one of these.
    success_stderr: Likewise for standard error.
    """

    cwd: TextOrFalse | None = None
    stdin: str | None = None
    runas: TextOrFalse | None = None
    group: str | None = None
    shell: TextOrFalse | None = None
    python_shell: bool | None = None
    env: Variables | None = None
    clean_env: bool = False
    template: str | None = None
    rstrip: bool = True
    umask: Mode | None = None
    output_encoding: str | None = None
    output_loglevel: str = "debug"
    hide_output: bool = False
    timeout: float | None = None
    reset_system_locale: bool = True
    ignore_retcode: bool = False
    saltenv: str | None = None
    redirect_stderr: bool | None = None
    bg: bool = False
    encoded_cmd: bool = False
    prepend_path: str | None = None
    success_retcodes: list[str] | None = None
    success_stdout: list[str] | None = None
    success_stderr: list[str] | None = None
    stdin_raw_newlines: bool = False


class Outcome(NamedTuple):
    pid: int
    retcode: int | None  # None while it runs in the background
    stdout: str
    stderr: str
    stopped: str = ""  # why we ended it

    def report(self) -> dict[str, Data]:
        return {"pid": self.pid, "retcode": self.retcode, "stdout": self.stdout, "stderr": self.stderr}


def execute(host: Host, command: str | Sequence[Data], options: Options) -> Outcome:
    """Run a command line, or a list of words. A non-zero status is the caller's to judge."""
    if options.template and isinstance(command, str):
        command = _render(host, command, options)
        options = options._replace(cwd=options.cwd and _render(host, options.cwd, options))
    check_command(host, " ".join(map(str, command)) if isinstance(command, (list, tuple)) else str(command))
    return _execute(host, _argv(command, options), options)


def execute_in_root(host: Host, root: str, command: str, options: Options, binds: Sequence[str] = ()) -> Outcome:
    if not os.path.isdir(root):
        raise Error(f"the root {root} is not a directory")
    if options.template:
        command = _render(host, command, options)
    check_command(host, command)
    shell = options.shell or ("/bin/bash" if os.path.isfile(f"{root}/bin/bash") else "/bin/sh")
    inner = f"cd {shlex.quote(options.cwd)} && {command}" if options.cwd else command
    account = [f"--userspec={options.runas or ''}:{options.group or ''}"] if options.runas or options.group else []
    enter = ["unshare", "--mount", "/bin/sh", "-c", ENTER_ROOT, "sh", root, "/dev", "/proc", "/sys", *binds, "--"]
    outside = options._replace(cwd="/", runas=str(os.geteuid()), group=None)
    return _execute(host, [*enter, *account, root, shell, "-c", inner], outside)


def execute_script(host: Host, source: str, args: Data, options: Options, context: Mapping[str, Data]) -> Outcome:
    from natron.drivers import sources
    from natron.tree.fetch import file_name

    contents = sources.contents(host, source, options.template, context, options.saltenv)
    suffix = os.path.splitext(file_name(source))[1]
    listed = isinstance(args, (list, tuple))
    words = _join([str(word) for word in args]) if listed else "" if args is None else str(args)
    check_command(host, f"{source} {words}")
    with private_copy(host, contents, suffix, options) as path:
        if suffix.lower() == ".ps1":
            shell = options.shell if options.shell and is_powershell(options.shell) else "powershell"
            start = _join([shell, *POWERSHELL_FLAGS, "-File", path])
            options = options._replace(shell=None)
        else:
            start = _join([path])
        return _execute(host, _argv(f"{start} {words}".rstrip(), options), options)


@contextmanager
def private_copy(host: Host, contents: Blob, suffix: str, options: Options) -> Iterator[str]:
    """Give a script a file that only the account which runs it can read."""
    import tempfile

    account = identity(options.runas or host.current.runas)
    descriptor, path = tempfile.mkstemp(suffix, "natron-")
    try:
        with open(descriptor, "wb") as out:
            out.writelines(contents.chunks())
            if sys.platform != "win32":
                os.fchmod(descriptor, 0o500)
                os.fchown(descriptor, account.uid if account else -1, -1)
        yield path
    finally:
        if not options.bg:  # its interpreter may not have opened it yet
            with suppress(OSError):
                os.unlink(path)


def _join(words: Sequence[str]) -> str:
    if sys.platform == "win32":
        return " ".join(f'"{word}"' if " " in word or not word else word for word in words)
    return shlex.join(words)


def _argv(command: str | Sequence[Data], options: Options) -> Sequence[str]:
    shell = options.shell or default_shell()
    if options.encoded_cmd and is_powershell(shell):
        return [shell, *POWERSHELL_FLAGS, "-EncodedCommand", str(command)]
    in_shell = options.python_shell or is_powershell(shell)
    if isinstance(command, (list, tuple)):
        words = [str(word) for word in command]
        return shell_argv(shell, " ".join(words)) if in_shell else words
    if in_shell or sys.platform == "win32":  # much of what Windows users type is built into cmd
        return shell_argv(shell, str(command))
    try:
        return shlex.split(str(command))
    except ValueError as error:
        raise Error(f"cannot split the command into words: {str(error).lower()}") from None


def _execute(host: Host, argv: Sequence[str], options: Options) -> Outcome:
    from natron.host.process import Stopped

    if options.output_loglevel.lower() not in LOG_LEVELS:
        raise Error(f"{options.output_loglevel} is not a log level", hint=f"use one of {', '.join(LOG_LEVELS)}")
    try:
        done, stopped = host.run(argv, **_launch(host, options)), ""
    except Stopped as error:
        done, stopped = error.done._replace(retcode=1), error.message
    if options.output_loglevel.lower() != "quiet":
        host.log("debug", f"ran {argv if isinstance(argv, str) else shlex.join(argv)}: status {done.retcode}")
        if not options.hide_output and (printed := (done.stdout + done.stderr).rstrip()):
            host.log(options.output_loglevel.lower(), printed)
    stdout, stderr = (_tidy(text, options) for text in (done.stdout, done.stderr))
    retcode = None if options.bg else 0 if not stopped and _is_accepted(done, options) else done.retcode
    return Outcome(done.pid, retcode, stdout, stderr, stopped)


def _launch(host: Host, options: Options) -> Launch:
    user = options.runas or host.current.runas
    if options.cwd and not os.path.isabs(options.cwd):
        raise Error(f"the working directory {options.cwd} is not an absolute path")
    env = dict.fromkeys(LOCALE_CATEGORIES.split(), "C") if options.reset_system_locale and os.name != "nt" else {}
    env.update(options.env or {})
    if options.prepend_path:
        path = env.get("PATH") or host.environment.current(user).get("PATH", os.defpath)
        env["PATH"] = f"{options.prepend_path.rstrip(os.pathsep)}{os.pathsep}{path}"
    raw = options.stdin_raw_newlines or not options.stdin
    return {
        "check": False,
        "label": "the command",
        "cwd": options.cwd or home_folder(user),
        "env": env,
        "clean_env": options.clean_env,
        "stdin": options.stdin if raw else str(options.stdin).replace("\\n", "\n"),
        "user": user,
        "group": options.group,
        "umask": options.umask,
        "timeout": options.timeout,
        "merge_stderr": bool(options.redirect_stderr),
        "background": options.bg,
        "encoding": options.output_encoding,
    }


def _is_accepted(done: Completed, options: Options) -> bool:
    return (
        str(done.retcode) in (options.success_retcodes or ())
        or any(text and text in done.stdout for text in options.success_stdout or ())
        or any(text and text in done.stderr for text in options.success_stderr or ())
    )


def _tidy(text: str, options: Options) -> str:
    return "" if options.hide_output else text.rstrip() if options.rstrip else text


def _render(host: Host, text: str, options: Options) -> str:
    from natron import render

    source = render.Source("<command>", host.tree, options.saltenv or host.current.saltenv, text=text)
    return render.template(host, source, options.template or "jinja")
