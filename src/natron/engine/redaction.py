"""Decide what of a state's changes may be shown. Its old values are secret wherever its new ones are."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping

from natron.host import Host
from natron.host.secrets import HIDDEN, SECRET_DIFF, Secrets, texts_in
from natron.host.secrets.paths import SecretPaths
from natron.host.secrets.recognise import assigned, by_form, names_a_secret
from natron.plan.result import Low, Result
from natron.util.data import Data, as_list, traverse

PRIVATE_DIFF = "<hidden: holds pillar values, and is not for all to read>"
_PAIRS = (("old", "new"), ("before", "after"))
_EDITORS = ("ini", "sysrc", "augeas")  # they report a file's values, and not a diff of it
_WRITE_WHOLE = ("managed", "recurse")


class Redaction:
    def __init__(self, host: Host, low: Low, *, dry_run: bool) -> None:
        self._host, self._low, self._dry_run = host, low, dry_run
        self._paths = host.once(SecretPaths)
        self._is_secret = False
        self._is_undo = "state" not in low

    def changes(self, result: Result) -> Data:
        low, secrets = self._low, self._host.secrets
        is_file = low.get("state") == "file" or low.get("state") in _EDITORS
        if result.changes or result.result is False:
            secrets.learn({key: value for key, value in low.items() if not key.endswith(("_pillar", "_grains"))})
        elif not (is_file and secrets):
            return result.changes
        self._is_secret = secrets.read_secret or self._was_given_a_secret()
        if is_file and self._is_secret and low.get("fun") != "recurse":
            self._note(str(low["name"]), holds=True)  # also when it is in order, as after a move from Salt
        if low.get("state") in _EDITORS and self._reason(str(low["name"])):
            return without_values(result.changes)
        return self._walk(result.changes, str(low["name"]))

    def comment(self, text: str, result: Result) -> str:
        """A checker or a parser that fails may quote the file."""
        if result.result is False and self._low.get("state") == "file" and self._reads_pillar():
            name = str(self._low["name"])
            if self._is_private(name):
                return Secrets(value for value in texts_in(self._host.pillar) if value not in name).hide(text)
        return text

    def _walk(self, changes: Data, path: str) -> Data:
        if not isinstance(changes, Mapping):
            return changes
        shown = {}
        for key, value in changes.items():
            if key == "diff" and isinstance(value, str) and (value.count("\n") or value == SECRET_DIFF):
                shown[key] = self._diff(value, path)
            elif self._reason(path) if key == "diff" and isinstance(value, Mapping) else self._is_secret_setting(key):
                shown[key] = without_values(value)
            else:
                shown[key] = self._walk(value, key if isinstance(key, str) and os.path.isabs(key) else path)
                if shown[key] and self._is_secret and self._low.get("fun") == "recurse" and os.path.isabs(str(key)):
                    self._note(key, holds=True)
        for old, new in _PAIRS:
            if old in shown and self._is_secret and self._host.secrets.within(changes.get(new)):
                shown[old] = without_values(shown[old])
        return shown

    def _is_secret_setting(self, key: object) -> bool:
        return self._low.get("state") in (*_EDITORS, "environ", "grains") and names_a_secret(str(key))

    def _diff(self, diff: str, path: str) -> str:
        reason = SECRET_DIFF if diff == SECRET_DIFF else self._reason(path)
        if self._is_undo or self._is_secret or reason == PRIVATE_DIFF:
            self._note(path, holds=bool(reason))
        elif reason and self._low.get("fun") in _WRITE_WHOLE:
            self._note(path, holds=bool(self._sources_hold() or (self._is_private(path) and self._reads_pillar())))
        if reason:
            return reason
        # The first run on a machine meets secrets that nobody has told us of.
        old = "\n".join(line[1:] for line in diff.splitlines() if line.startswith(("-", " ")))
        return Secrets([*assigned(old), *by_form(old)]).hide(diff)

    def _reason(self, path: str) -> str | None:
        if self._is_secret or self._paths.holds(path, ever=self._is_undo) or self._sources_hold():
            return SECRET_DIFF
        return PRIVATE_DIFF if self._reads_pillar() and self._is_private(path) else None

    def _was_given_a_secret(self) -> bool:
        low, secrets = self._low, self._host.secrets
        given = {key: value for key, value in low.items() if key not in ("context", "defaults") and key[:2] != "__"}
        for key in (key for name in ("contents_pillar", "dataset_pillar") for key in as_list(low.get(name))):
            given[str(key)] = traverse(self._host.pillar, key, None, str(low.get("contents_delimiter") or ":"))
            if names_a_secret(str(key)):
                return True
        return bool(secrets.within(given))

    def _sources_hold(self) -> bool:
        return any(isinstance(source, str) and self._paths.holds(source) for source in as_list(self._low.get("source")))

    def _reads_pillar(self) -> bool:
        low, secrets = self._low, self._host.secrets
        copies = low.get("source") and not low.get("template")
        given = not copies and low["__sls__"] in secrets.pillar_readers
        return bool(given or secrets.read_pillar or low.get("contents_pillar") or low.get("dataset_pillar"))

    def _is_private(self, path: str) -> bool:
        mode = str(self._low.get("file_mode") or self._low.get("mode") or "")
        if mode.isdecimal() and not int(mode[-1]) & 4:
            return True
        rights = ((path, stat.S_IROTH), (os.path.dirname(path), stat.S_IXOTH))
        try:
            return any((info := self._host.files.stat(each)) and not info.st_mode & right for each, right in rights)
        except (OSError, ValueError):  # the state may have failed over this very name
            return True

    def _note(self, path: str, *, holds: bool) -> None:
        if not self._dry_run and os.path.isabs(path):
            self._paths.note(path, holds=holds)


def without_values(value: Data) -> Data:
    """Keep the keys, which say what has changed."""
    if isinstance(value, Mapping):
        return {key: without_values(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(without_values, value))
    return value if not value or isinstance(value, bool) else HIDDEN
