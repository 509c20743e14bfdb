"""The hosts that a tree is linted as. What a template asks of a machine that is not there stays unchecked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.cache import Cache
from natron.config import Options
from natron.data import merge, nest
from natron.errors import Error, Where
from natron.folders import Folders
from natron.host.read_only import ReadOnly
from natron.lint import trees
from natron.lint.findings import UNRENDERED, UNSUPPORTED, Finding, read_lines
from natron.render import jinja
from natron.runtime import Session
from natron.runtime.lookup import Functions

if TYPE_CHECKING:
    from natron.host.process import Completed

MAX_SAMPLES = 50
# The functions whose answer does not depend on the machine, once its facts are given.
_PORTABLE = (
    r"(config|cp|defaults|grains|hashutil|log|match|pillar|random|slsutil|sys|test)\..*"
    r"|file\.(basename|dirname|join|normpath)|network\.(calc_net|convert_cidr|ip_in_subnet|is_.*|reverse_ip)"
)
_STAND_INS: dict[str, Any] = {"cmd.retcode": 0, "cmd.run_all": {"retcode": 0, "stdout": "", "stderr": ""}}
_MAPPINGS = r"mine\.get|.*\.(info|stats|list_pkgs|interfaces|query)"


def _not_run(what: str) -> Error:
    return Error(f"lint does not let this {what}", rule="unchecked")


READ_ONLY = ReadOnly(_not_run)


class Sample(NamedTuple):
    id: str
    grains: Mapping[str, Any] = {}
    target: str | None = None  # of the top file, if the host was made up to match it


class Imagined(Session):
    def __init__(
        self, options: Mapping[str, Any], folders: Folders, core: Mapping[str, Any], facts: Any, sample: Sample
    ) -> None:
        sources = [each for each in options["ext_pillar"] if isinstance(each, dict) and "file_tree" in each]
        super().__init__(
            Options({**options, "id": sample.id, "ext_pillar": sources, "gitfs_remotes": [], "test": True}), folders
        )
        self.cache = Cache(None)
        self.is_elsewhere = facts is not None
        self._sample = sample
        self._skipped: dict[str, dict[str, None]] = {}  # the functions that were not run, by the file being rendered
        self._incomplete = [
            key for key in ("ext_pillar", "gitfs_remotes") if (options.get(key) or []) != self.options[key]
        ]
        given = {**core, **options["grains"], **(facts or {}), "id": sample.id}
        self.grains = merge(given, dict(sample.grains))

    @cached_property
    def functions(self) -> Functions:
        return _Guarded(self)

    def run(self, argv: Sequence[str], **launch: Any) -> Completed:
        from natron.host.process import Completed

        if argv[0] == "gpg":
            return Completed(0, 0, "encrypted", "")
        READ_ONLY.refused.append("start a program")
        raise _not_run("start a program")

    def log(self, level: str, text: str) -> None:
        """What a template logs is not about the tree."""

    def skip(self, function: str) -> None:
        self._skipped.setdefault(next(iter(self.once(jinja.files_in_progress)), ""), {})[function] = None

    def unchecked(self) -> Iterator[Finding]:
        for file, functions in self._skipped.items():
            error = Error(f"not run, so what depends on it is unchecked: {', '.join(functions)}")
            yield Finding.of(error, "unchecked", _first_mention(file, functions))
        for key in self._incomplete:
            yield Finding.of(Error(f"{key} was not read, so what depends on it is unchecked"), "unchecked")

    def judge(self, finding: Finding) -> Finding:
        """Weaken an error that may be due to what lint does not know."""
        if finding.severity != "error" or finding.rule in UNSUPPORTED:
            return finding
        if self._is_doubtful(finding):
            doubt = Error(f"perhaps only for want of what was not run: {finding.message}")
            return Finding.of(doubt, "unchecked", finding.where)
        if self._sample.target and finding.rule in UNRENDERED:
            message = f"{finding.message} (as {self._sample.id}, a host made up to match {self._sample.target})"
            return finding._replace(severity="warning", message=message)
        return finding

    def _is_doubtful(self, finding: Finding) -> bool:
        lacks_data = self._incomplete or self.custom("grains") or any(map(self._is_pillar_file, self._skipped))
        if lacks_data and finding.rule in UNRENDERED and re.search("undefined|no key|no attribute", finding.message):
            return True
        target = re.search(r"names (?:`\S+ )?(.*?)`?, which", finding.message)
        if finding.rule == "dangling-requisite" and target:
            return any(target[1] in line for file in self._skipped for line in read_lines(file))
        # An error in an imported file has that file's line, so any file that was rendered in part may be its cause.
        return finding.where.file in self._skipped or bool(self._skipped and not finding.where.file.endswith(".sls"))

    def _is_pillar_file(self, file: str) -> bool:
        return file.startswith(tuple(root for roots in self.options["pillar_roots"].values() for root in roots))


class _Guarded(Functions):
    _host: Imagined

    def __getitem__(self, dotted: str) -> Callable[..., Any]:
        function, host = super().__getitem__(dotted), self._host

        def guarded(*values: Any, **keywords: Any) -> Any:
            refused, is_own = len(READ_ONLY.refused), self._custom(dotted) is not None
            if is_own or re.fullmatch(_PORTABLE, dotted) or not (host.is_elsewhere or dotted.startswith("mine.")):
                try:
                    value = function(*values, **keywords)
                except Exception:
                    if len(READ_ONLY.refused) == refused and (is_own or re.fullmatch(_PORTABLE, dotted)):
                        raise
                else:
                    if len(READ_ONLY.refused) == refused:
                        return value
            host.skip(dotted)
            return _STAND_INS.get(dotted, {} if re.fullmatch(_MAPPINGS, dotted) else "")

        return guarded


def samples(host: Imagined) -> list[Sample]:
    """Make up a host for each target of the top file that `host` does not match, where that is simple."""
    found = []
    with suppress(Error):
        for target, kind in trees.unmatched_targets(host):
            sample = _matching(target, kind, host.options.id)
            if sample.grains or sample.id != host.options.id:
                found.append(sample)
    return found[:MAX_SAMPLES]


def _matching(target: str, kind: str, host_id: str) -> Sample:
    alternative = target.split(" or ")[0].split()
    words = {"grain": [f"G@{target}"], "list": [f"L@{target}"], "glob": alternative, "compound": alternative}
    grains: dict[str, Any] = {}
    for word in () if "not" in alternative else words.get(kind, ()):
        if word.startswith("G@") and ":" in word and not word.startswith(("G@os", "G@kernel")):
            *keys, value = _instance(word[2:]).split(":")
            grains = merge(grains, nest(keys, [value] if keys[-1] == "roles" else value))
        elif word.startswith("L@") or ("@" not in word and word not in ("and", "(", ")")):
            host_id = _instance(word.removeprefix("L@").split(",")[0])
    return Sample(host_id, grains, target)


def _instance(glob: str) -> str:
    return re.sub(r"\[(.)[^\]]*\]", r"\1", glob).replace("*", "1").replace("?", "1")


def _first_mention(file: str, functions: Mapping[str, None]) -> Where:
    lines = enumerate(read_lines(file), 1)
    return next((Where(file, number, line) for number, line in lines if any(f in line for f in functions)), Where(file))
