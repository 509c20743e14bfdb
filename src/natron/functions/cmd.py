"""Run commands and scripts. All take the options of the `cmd.run` state."""

from __future__ import annotations

import os
import re

from natron.drivers.command import Options, Outcome, execute, execute_in_root, execute_script, private_copy
from natron.errors import Error
from natron.host import Host
from natron.host.files import Blob
from natron.util.data import Data, as_list

__all__ = """
    exec_code exec_code_all has_exec powershell powershell_all retcode run run_all run_bg run_chroot run_stderr
    run_stdout script script_retcode shell shell_info shells tty which which_bin
""".split()

USUAL = Options()
VERSION_ARGUMENTS = {"cmd": ["/c", "ver"], "powershell": ["-Command", "$PSVersionTable.PSVersion.ToString()"]}


def run(host: Host, cmd: Data, options: Options, raise_err: bool = False, **ignored: Data) -> str:
    """Run a command, and return its standard output and error as one text.

    raise_err: A non-zero status is an error.
    Example: 'ls -l /etc'
    """
    outcome = _run(host, cmd, options._replace(redirect_stderr=options.redirect_stderr is not False))
    if raise_err and outcome.retcode and not options.ignore_retcode:
        raise Error(f"the command exited with {outcome.retcode}: {outcome.stdout}")
    return outcome.stdout


def shell(host: Host, cmd: Data, options: Options, **ignored: Data) -> str:
    """Like `cmd.run`, but in a shell wherever it is called.

    Example: 'ls /etc | wc -l'
    """
    return run(host, cmd, options._replace(python_shell=options.python_shell is not False))


def run_stdout(host: Host, cmd: Data, options: Options, **ignored: Data) -> str:
    """Run a command, and return its standard output.

    Example: 'uname -r'
    """
    return _run(host, cmd, options).stdout


def run_stderr(host: Host, cmd: Data, options: Options, **ignored: Data) -> str:
    """Run a command, and return its standard error.

    Example: 'nginx -v'
    """
    return _run(host, cmd, options).stderr


def run_all(host: Host, cmd: Data, options: Options, **ignored: Data) -> dict[str, Data]:
    """Run a command, and return its pid, retcode, stdout and stderr.

    Example: 'nginx -t'
    """
    return _run(host, cmd, options).report()


def retcode(host: Host, cmd: Data, options: Options, **ignored: Data) -> int | None:
    """Run a command, and return its exit status.

    Example: 'test -e /etc/motd'
    """
    return _run(host, cmd, options).retcode


def run_bg(host: Host, cmd: Data, options: Options, **ignored: Data) -> dict[str, int]:
    """Start a command, leave it running, and return its pid.

    Example: 'updatedb'
    """
    return {"pid": _run(host, cmd, options._replace(bg=True)).pid}


def run_chroot(
    host: Host, root: str, cmd: str, options: Options, binds: list[str] | None = None, **ignored: Data
) -> dict[str, Data]:
    """Run a command in a chroot that has /dev, /proc and /sys.

    binds: More folders to show inside it.
    Example: /srv/image 'apt-get update'
    """
    return _noted(host, execute_in_root(host, root, cmd, options, binds or ()), options).report()


def script(
    host: Host, source: str, args: Data = None, options: Options = USUAL, context: Data = None, **ignored: Data
) -> dict[str, Data]:
    """Fetch a script, run it, and return its pid, retcode, stdout and stderr.

    context: Variables for the template.
    Example: salt://scripts/report.sh '--since yesterday'
    """
    from natron.tree.fetch import NotFound

    try:
        outcome = execute_script(host, source, args, _with_default_shell(host, options), context or {})
    except NotFound as error:
        host.warn(error)
        host.retcode = 1
        return {"pid": 0, "retcode": 1, "stdout": "", "stderr": "", "cache_error": True}
    return _noted(host, outcome, options).report()


def script_retcode(
    host: Host, source: str, args: Data = None, options: Options = USUAL, context: Data = None, **ignored: Data
) -> Data:
    """Fetch a script, render it with Jinja, run it, and return its exit status.

    Example: salt://scripts/check.sh
    """
    return script(host, source, args, options._replace(template=options.template or "jinja"), context)["retcode"]


def exec_code_all(
    host: Host, lang: str, code: str, options: Options, args: Data = None, **ignored: Data
) -> dict[str, Data]:
    """Run code with an interpreter, and return its pid, retcode, stdout and stderr.

    Example: python3 'print(6 * 7)'
    """
    in_powershell = lang.lower().startswith(("powershell", "pwsh"))
    with private_copy(host, Blob.of(code), ".ps1" if in_powershell else "", options) as path:
        argv = [lang, *(["-File"] if in_powershell else []), path, *as_list(args)]
        return _run(host, argv, options._replace(python_shell=False)).report()


def exec_code(host: Host, lang: str, code: str, options: Options, args: Data = None, **ignored: Data) -> Data:
    """Run code with an interpreter, and return its standard output.

    Example: python3 'print(6 * 7)'
    """
    return exec_code_all(host, lang, code, options, args)["stdout"]


def powershell_all(
    host: Host,
    cmd: str,
    options: Options,
    depth: int | None = None,
    encode_cmd: bool = False,
    force_list: bool = False,
    **ignored: Data,
) -> dict[str, Data]:
    """Run a PowerShell pipeline, and return its pid, retcode, stderr and, as `result`, its objects.

    depth: How many levels of contained objects to include.
    encode_cmd: Pass the command in Base64, so that no character is lost.
    force_list: Return a lone object as a list of one.
    Example: 'Get-Service Spooler'
    """
    import base64
    import json

    if "convertto-json" not in cmd.lower():
        cmd = f"{cmd} | ConvertTo-Json{f' -Depth {depth}' if depth else ''}"
    if encode_cmd:
        cmd = base64.b64encode(f"$ProgressPreference='SilentlyContinue'; {cmd}".encode("utf-16-le")).decode()
    report = run_all(host, cmd, options._replace(shell=options.shell or "powershell", encoded_cmd=encode_cmd))
    if printed := report.pop("stdout"):
        try:
            objects = json.loads(printed)
        except ValueError:
            raise Error(f"PowerShell did not print JSON: {printed}") from None
        report["result"] = [objects] if force_list and not isinstance(objects, list) else objects
    elif force_list:
        report["result"] = []
    return report


def powershell(
    host: Host, cmd: str, options: Options, depth: int | None = None, encode_cmd: bool = False, **ignored: Data
) -> Data:
    """Run a PowerShell pipeline, and return its objects.

    Example: '$PSVersionTable.PSVersion'
    """
    return powershell_all(host, cmd, options, depth, encode_cmd).get("result", {})


def which(host: Host, cmd: str) -> str | None:
    """Return the path of a program.

    Example: git
    """
    return host.which(cmd)


def which_bin(host: Host, cmds: list[str]) -> str | None:
    """Return the path of the first of several programs that is there.

    Example: '[pip3, pip]'
    """
    return next(filter(None, map(host.which, cmds)), None)


def has_exec(host: Host, cmd: str) -> bool:
    """Return whether a program is on the PATH.

    Example: git
    """
    return host.which(cmd) is not None


def shells(host: Host) -> list[str]:
    """Return the login shells of /etc/shells."""
    lines = (line.strip() for line in (host.files.text("/etc/shells") or "").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def shell_info(host: Host, shell: str) -> dict[str, Data]:
    """Return whether a shell or interpreter is installed, with its path and version.

    Example: bash
    """
    path = host.which(shell)
    if not path:
        return {"installed": False, "error": f"{shell} is not on the PATH"}
    done = host.run([path, *VERSION_ARGUMENTS.get(shell, ["--version"])], check=False, merge_stderr=True, timeout=10)
    version = re.search(r"(\d+(?:\.\d+){1,2})\S*", done.stdout)
    if not version:
        return {"installed": None, "path": path, "error": f"{shell} did not print a version", "stdout": done.stdout}
    return {"installed": True, "path": path, "version": version[1], "version_raw": version[0]}


def tty(host: Host, device: str, echo: str = "") -> dict[str, str]:
    """Write a text to a terminal.

    Example: pts3 'Restarting in five minutes'
    """
    if not re.fullmatch(r"tty\w*|pts/?\d+", device):
        raise Error(f"{device} is not a terminal", hint="name one such as tty1 or pts3")
    path = "/dev/" + re.sub("^pts/?", "pts/", device)
    with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "w") as terminal:
        terminal.write(echo)
    return {"Success": f"Message was successfully echoed to {path}"}


def _with_default_shell(host: Host, options: Options) -> Options:
    if options.python_shell is not None:
        return options
    typed = str(host.options.get("__cli_function__", "")).startswith("cmd.") and not host.current.low
    return options._replace(python_shell=typed)


def _run(host: Host, command: Data, options: Options) -> Outcome:
    return _noted(host, execute(host, command, _with_default_shell(host, options)), options)


def _noted(host: Host, outcome: Outcome, options: Options) -> Outcome:
    host.changed()
    if outcome.stopped:
        host.warn(outcome.stopped)
    if outcome.retcode and not options.ignore_retcode:
        host.retcode = outcome.retcode
    return outcome
