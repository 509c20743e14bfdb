"""Press Tab in the real shells."""

import os
import pty
import shutil
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.bed("with-packages", "zsh", "--")

SHELLS = {"bash": ["bash", "--norc", "-i"], "zsh": ["zsh", "-f", "-i"]}


def until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096) or pytest.fail(repr(seen))


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("appl", "apply"),
        ("apply --undo", "apply --undo-on-failure"),
        ("call state.show_lows", "call state.show_lowstate"),
    ],
)
def test_tab_completes(box, shell, typed, completed):
    # Only the completion asks for help or names. The line that it leaves is noted, and not run.
    real, note = f'exec {sys.executable} -m natron "$@"', f'echo "$*" >{box.path("line")}'
    box.script("natron", f'case "$*" in *--help | completion*) {real};; *) {note};; esac')
    shutil.rmtree("/usr/share/zsh/vendor-completions", ignore_errors=True)  # zsh distrusts them in a user namespace
    child, terminal = pty.fork()
    if not child:
        os.execvp("timeout", ["timeout", "--foreground", "--signal=KILL", "120", *SHELLS[shell]])
    os.write(terminal, f'PS1=rea""dy; eval "$(natron completion {shell})"\n'.encode())
    until(terminal, b"ready")
    os.write(terminal, f"natron {typed}\t; exit\n".encode())
    with suppress(OSError):  # which is how a terminal ends
        until(terminal, b"the end")
    os.waitpid(child, 0)
    os.close(terminal)
    assert box.read("line") == f"{completed}\n"
