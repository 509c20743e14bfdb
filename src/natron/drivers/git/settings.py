"""git's configuration."""

from __future__ import annotations

from typing import NamedTuple

from natron.arguments.values import text
from natron.drivers.git import Git, Login, setting_name
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data


class Settings(NamedTuple):
    """A repository's configuration, or a user's global one."""

    git: Git
    scope: str

    @classmethod
    def of(cls, host: Host, folder: str | None, login: Login, is_global: bool) -> Settings:
        if not (folder or is_global):
            raise Error("name a repository, or set `global: True`")
        return cls(Git(host, None if is_global else folder, login), "--global" if is_global else "--local")

    def all(self) -> dict[str, list[str]]:
        return self.git.settings([self.scope])

    def get(self, key: str) -> list[str]:
        return self.all().get(setting_name(key), [])

    def set(self, key: str, values: list[str]) -> None:
        for number, value in enumerate(values):
            self.git("config", self.scope, "--add" if number else "--replace-all", "--", key, value)

    def unset(self, key: str, values: list[str]) -> None:
        for value in dict.fromkeys(values):
            self.git("config", self.scope, "--fixed-value", "--unset-all", "--", key, value)


def text_of(value: Data) -> str:
    return str(value).lower() if isinstance(value, bool) else text(value)


def values_of(value: Data, multivar: Data) -> list[str]:
    if (value is None) == (multivar is None):
        raise Error("give one of value and multivar")
    if value is not None:
        return [text_of(value)]
    values = multivar if isinstance(multivar, list) else text(multivar).split(",")
    if not multivar or None in values:
        raise Error("multivar is empty, or has an empty item", hint="git.config_unset removes a setting")
    return [text_of(each) for each in values]
