"""The hosts that a tree is linted as. What a template asks of a machine that is not there stays unchecked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from natron import render
from natron.config import Options
from natron.errors import Error, Where
from natron.host import Host, Progress
from natron.host.read_only import ReadOnly
from natron.lint.findings import UNRENDERED, UNSUPPORTED, Finding, read_lines
from natron.lint.samples import Sample
from natron.remote.resolved import Answers, needs_only_files
from natron.render import jinja
from natron.runtime import Session
from natron.runtime.lookup import Function, Functions
from natron.util.cache import Cache
from natron.util.data import Data, merge, plain
from natron.util.folders import Folders

if TYPE_CHECKING:
    from natron.host.process import Completed

_READS_THE_HOST = r"\b(pillar|grains|salt|opts|import\w*|include|extends|macro)\b"
# The functions whose answer does not depend on the machine, once its facts are given.
_PORTABLE = (
    r"(config|cp|defaults|grains|hashutil|log|match|pillar|random|slsutil|sys|test)\..*"
    r"|file\.(basename|dirname|join|normpath)|network\.(calc_net|convert_cidr|ip_in_subnet|is_.*|reverse_ip)"
)
_STAND_INS: dict[str, Data] = {"cmd.retcode": 0, "cmd.run_all": {"retcode": 0, "stdout": "", "stderr": ""}}
_MAPPINGS = r"mine\.get|.*\.(info|stats|list_pkgs|interfaces|query)"


def stand_in(dotted: str) -> Data:
    """Return an empty answer of the kind that a function gives."""
    return plain(_STAND_INS.get(dotted, {} if re.fullmatch(_MAPPINGS, dotted) else ""))


def _not_run(what: str) -> Error:
    return Error(f"lint does not let this {what}", rule="unchecked")


READ_ONLY = ReadOnly(_not_run)


class Rendered(Progress):
    def __init__(self) -> None:
        self.files: set[str] = set()

    def rendered(self, file: str, seconds: float) -> None:
        self.files.add(file)


class LintHost(Session):
    def __init__(
        self,
        options: Mapping[str, Data],
        folders: Folders,
        core: Mapping[str, Data],
        facts: Data,
        sample: Sample,
        answers: Answers | None = None,
    ) -> None:
        """`answers` are those of a master's sources, if the host is one of its minions."""
        known = answers.by_source if answers else {}
        sources = [each for each in options["ext_pillar"] if needs_only_files(each) or repr(each) in known]
        overrides = {
            "id": sample.id,
            "ext_pillar": sources,
            "gitfs_remotes": [],
            "test": True,
            "__external__": {**known},
        }
        overrides["master_tops"] = options.get("master_tops") if "master_tops" in known else {}
        super().__init__(Options({**options, **overrides}), folders)
        self.secrets.add(answers.secrets.values() if answers else [])
        self._circumstances = folders, core, facts, sample, answers
        self.cache = Cache(None)
        self.is_elsewhere = facts is not None
        self.pillar_sources = [name for each in options["ext_pillar"] if isinstance(each, dict) for name in each]
        self.pillar_errors: list[Error] = []
        self._sample = sample
        self._skipped: dict[str, dict[str, None]] = {}  # the functions that were not run, by the file being rendered
        remote = ("ext_pillar", "gitfs_remotes", "master_tops")
        self._incomplete = [key for key in remote if options.get(key) and options[key] != self.options[key]]
        given = {**core, **options["grains"], **(facts or {}), "id": sample.id}
        self.grains = merge(given, dict(sample.grains))

    @cached_property
    def functions(self) -> Functions:
        return _Guarded(self)

    def _like(self, options: Options) -> Session:
        other = type(self)(options, *self._circumstances)
        other._skipped = self._skipped
        return other

    def master_tops(self) -> dict[str, list[str]]:
        return dict(self.options["__external__"].get("master_tops", {}))

    def _fill_pillar(self, into: dict[str, Data], *more: Data) -> None:
        """Go on with the part that did render, or one broken pillar file would hide the faults of all states."""
        try:
            super()._fill_pillar(into, *more)
        except Error as error:
            self.pillar_errors = error.each()

    def run(self, argv: Sequence[str], **launch: Data) -> Completed:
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
        is_doubtful, is_made_up = self._is_doubtful(finding), self._sample.purpose and finding.rule in UNRENDERED
        if (is_doubtful or is_made_up) and finding.rule in UNRENDERED and self._is_certain(finding):
            return finding
        if is_doubtful:
            doubt = Error(f"perhaps only for want of what was not run: {finding.message}")
            return Finding.of(doubt, "unchecked", finding.where)
        if is_made_up:
            message = f"{finding.message} (as {self._sample.id}, a host made up to {self._sample.purpose})"
            return finding._replace(severity="warning", message=message)
        return finding

    def _is_certain(self, finding: Finding) -> bool:
        file = finding.where.file
        if (error := syntax_error(self, file)) and error.where and error.where.line == finding.where.line:
            return True
        # A pillar file may be given variables by the one that includes it.
        return is_same_for_all(file) and not (self.is_pillar_file(file) and "not defined" in finding.message)

    def _is_doubtful(self, finding: Finding) -> bool:
        lacks_pillar = self._incomplete or (self.pillar_errors and finding.rule != "pillar-error")
        lacks_data = lacks_pillar or self.custom("grains") or any(map(self.is_pillar_file, self._skipped))
        if lacks_data and finding.rule in UNRENDERED and re.search("undefined|no key|no attribute", finding.message):
            return True
        target = re.search(r"names (?:`\S+ )?(.*?)`?, which", finding.message)
        if finding.rule == "dangling-requisite" and target:
            return any(target[1] in line for file in self._skipped for line in read_lines(file))
        # An error in an imported file has that file's line, so any file that was rendered in part may be its cause.
        return finding.where.file in self._skipped or bool(self._skipped and not finding.where.file.endswith(".sls"))

    def is_pillar_file(self, file: str) -> bool:
        roots = (root for each in self.options["pillar_roots"].values() for root in each)
        return any(file.startswith(os.path.join(root, "")) for root in roots)


class Minion(LintHost):
    """One of a master's minions, for `natron why`: all that it is told of must be right."""

    def _fill_pillar(self, into: dict[str, Data], *more: Data) -> None:
        Session._fill_pillar(self, into, *more)


class _Guarded(Functions):
    _host: LintHost

    def __getitem__(self, dotted: str) -> Callable[..., Any]:
        function, host = super().__getitem__(dotted), self._host

        def guarded(*values: Data, **keywords: Data) -> Data:
            refused, is_own = len(READ_ONLY.refused), not isinstance(function, Function)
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
            return stand_in(dotted)

        return guarded


def syntax_error(host: Host, file: str) -> Error | None:
    """Return what is wrong with a template on every host, or with an SLS file that has no template in it."""
    text, is_sls = "\n".join(read_lines(file)), file.endswith(".sls")
    pipeline = text[2:].partition("\n")[0] if is_sls and text.startswith("#!") else host.options.renderer
    source = render.Source(file, host.tree, host.current.saltenv)
    try:
        if is_sls and not re.search(r"\{[{%#]", text) and re.fullmatch(r"\s*(jinja\s*\|\s*)?yaml\s*", pipeline):
            render.document(host, source)
        elif not is_sls or "jinja" in pipeline:
            jinja.check_syntax(host, source, text, "jinja_sls_env" if is_sls else "jinja_env")
    except Error as error:
        return error
    return None


def is_same_for_all(file: str) -> bool:
    """Tell whether an SLS file reads nothing that differs from host to host."""
    text = "\n".join(read_lines(file))
    code = " ".join(re.findall(r"(?s)\{[{%].*?[}%]\}", text))
    return file.endswith(".sls") and not text.startswith("#!") and not re.search(_READS_THE_HOST, code)


def _first_mention(file: str, functions: Mapping[str, None]) -> Where:
    lines = enumerate(read_lines(file), 1)
    return next((Where(file, number, line) for number, line in lines if any(f in line for f in functions)), Where(file))
