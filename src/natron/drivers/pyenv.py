"""Versions of Python that pyenv builds."""

from __future__ import annotations

import os
from collections.abc import Sequence

from natron.drivers.words import operand
from natron.host import Host
from natron.host.owners import current_user
from natron.host.shell import home_folder
from natron.util.data import Data, traverse

SOURCE = "https://github.com/pyenv/pyenv.git"


class Pyenv:
    def __init__(self, host: Host, user: str | None, root: str | None = None) -> None:
        self._host, self._user = host, user
        usual = "/usr/local/pyenv" if (user or current_user()) == "root" else f"{home_folder(user)}/.pyenv"
        self.root = os.path.expanduser(root or self._option("root") or usual)

    def _option(self, key: str) -> Data:
        places = (self._host.options, self._host.pillar)
        return next(filter(None, (each.get(f"pyenv.{key}") or traverse(each, f"pyenv:{key}") for each in places)), None)

    def is_installed(self) -> bool:
        return self._host.files.is_file(f"{self.root}/bin/pyenv")

    def install(self) -> None:
        if not self.is_installed():
            self._host.run(["git", "clone", "--", SOURCE, self.root], user=self._user, cwd="/")

    def update(self) -> None:
        self._host.run(["git", "pull", "--ff-only"], user=self._user, cwd=self.root)

    def run(self, *words: str, harmless: bool = False) -> str:
        return self.within([f"{self.root}/bin/pyenv", *words], harmless=harmless)

    def within(self, argv: Sequence[str], *, harmless: bool = False, **variables: str) -> str:
        """Run a program with pyenv's shims first on its PATH."""
        path = f"{self.root}/shims:{self.root}/bin:{self._host.environment.current(self._user).get('PATH', '')}"
        env = {"PYENV_ROOT": self.root, "PATH": path, **variables}
        return self._host.run(argv, user=self._user, cwd=self.root, env=env, harmless=harmless).stdout.strip()

    def versions(self) -> list[str]:
        return self.run("versions", "--bare", harmless=True).split() if self.is_installed() else []

    def find(self, version: str) -> str | None:
        """pyenv takes 3.12 for the latest 3.12.x, and so does this."""
        have = self.versions()
        return (
            version if version in have else next((each for each in have[::-1] if each.startswith(f"{version}.")), None)
        )

    def default(self) -> str:
        return self.run("global", harmless=True) if self.is_installed() else ""

    def build(self, version: str) -> None:
        import shlex

        wanted = self._option("build_env") or {}
        pairs = wanted.items() if isinstance(wanted, dict) else (word.split("=", 1) for word in shlex.split(wanted))
        argv = [f"{self.root}/bin/pyenv", "install", "--skip-existing", version]
        self.within(argv, harmless=False, **{str(key): str(value) for key, value in pairs})


def version_in(name: str) -> str:
    return operand(name.removeprefix("python-"))
