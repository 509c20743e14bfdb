"""Virtual environments."""

from __future__ import annotations

import os
from typing import NamedTuple

from natron.drivers.files.paths import AbsPath, refuse_root
from natron.drivers.pip import SCRIPTS
from natron.errors import Error
from natron.host import Host
from natron.host.shell import Variables
from natron.util.data import Data


class Recipe(NamedTuple):
    """
    venv_bin: A virtualenv program, a Python, or `venv`; by default virtualenv if it is installed, and else venv.
    python: The interpreter that the environment is for.
    clear: Empty an environment that exists.
    system_site_packages, prompt, symlinks, upgrade, extra_search_dir, never_download: As for that program.
    """

    venv_bin: str | None = None
    system_site_packages: bool = False
    clear: bool = False
    python: str | None = None
    extra_search_dir: list[str] | None = None
    never_download: bool = False
    prompt: str | None = None
    symlinks: bool = False
    upgrade: bool = False
    env: Variables | None = None

    def command(self, host: Host) -> list[str]:
        program = self.venv_bin or host.options.get("virtualenv.venv_bin") or host.options.venv_bin
        program = program or ("virtualenv" if host.which("virtualenv") else "venv")
        flags = {
            "--system-site-packages": self.system_site_packages,
            "--clear": self.clear,
            "--symlinks": self.symlinks,
        }
        values = [("--prompt", self.prompt)]
        if program == "venv" or os.path.basename(program).lower().startswith(("python", "pypy")):
            if self.extra_search_dir:
                raise Error("extra_search_dir needs the program virtualenv")
            default = "python" if os.name == "nt" else "python3"
            command = [self.python or (default if program == "venv" else program), "-m", "venv"]
            flags["--upgrade"] = self.upgrade
        else:
            if self.upgrade:
                raise Error("upgrade needs `venv_bin: venv`")
            command = [program]
            flags["--never-download"] = self.never_download
            values.append(("--python", self.python))
            values += [("--extra-search-dir", each) for each in self.extra_search_dir or ()]
        given = [f"{option}={value}" for option, value in values if value]
        return [*command, *(flag for flag, wanted in flags.items() if wanted), *given]


def interpreter(venv: str) -> str:
    return os.path.join(venv, SCRIPTS, "python.exe" if os.name == "nt" else "python")


def create(host: Host, path: AbsPath, recipe: Recipe, *, user: str | None = None, **ignored: Data) -> dict[str, Data]:
    """Make a virtual environment, and return the program's output.

    Example: /srv/app/env python=python3.11
    """
    existed = host.files.exists(interpreter(path), follow=False)
    if recipe.clear:
        refuse_root(host, path)
        recipe = recipe._replace(clear=existed)  # A folder that is no environment is not ours to empty.
    try:
        return host.run([*recipe.command(host), path], user=user, cwd=os.sep, env=recipe.env)._asdict()
    except Error:
        if not existed and host.files.exists(interpreter(path), follow=False):
            host.files.remove(interpreter(path))  # or half an environment would pass for a whole one
        raise
