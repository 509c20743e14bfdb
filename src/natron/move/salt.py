"""Ask Salt's master, through its own commands."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from natron import config
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

SILENT = "Salt's minion does not answer"
_LISTED = 500  # hosts in one command line


class Target(NamedTuple):
    expression: str
    kind: str = "glob"

    def flags(self) -> list[str]:
        return [] if self.kind == "glob" else [f"--{self.kind.replace('_', '-')}"]


class Answers(NamedTuple):
    values: dict[str, Data]
    problems: dict[str, str]  # of the other hosts


class Salt:
    def __init__(self, host: Host, timeout: float) -> None:
        if not (folder := config.salt_folder(host.options)):
            hint = "name its folder in the option salt_config_dir of natron's master"
            raise Error("natron's master does not read Salt's configuration", hint=hint)
        if not (program := host.which("salt")):
            raise Error("there is no salt command here", hint="run this on Salt's master, with its commands in PATH")
        self.folder, self._host, self._timeout = folder, host, timeout
        self._programs = os.path.dirname(program)
        if "natron" in self._run("salt", "--version"):
            raise Error(f"{program} is natron's shim", hint="put the folder of Salt's own commands first in PATH")

    def hosts(self, target: Target) -> list[str]:
        """Return those with an accepted key that match, whether they are up or not."""
        found = self._json("salt", "--preview-target", *target.flags(), "--", target.expression)
        listed = target.expression.replace(",", " ").split() if target.kind == "list" else []  # a typo must not pass
        return sorted({*map(str, found), *listed})

    def cached_grains(self) -> dict[str, Data]:
        return dict(self._json("salt-run", "cache.grains", "*"))

    def call(self, hosts: Sequence[str], function: str, *arguments: str, timeout: float = 0) -> Answers:
        answers = Answers({}, dict.fromkeys(hosts, SILENT))
        flags = ("--static", f"--timeout={max(1, round(timeout or self._timeout))}", "--no-parse=string", "--list")
        for some in batches(hosts, _LISTED):
            for name, value in self._json("salt", *flags, "--", ",".join(some), function, *arguments).items():
                if name in answers.problems and not str(value).startswith("Minion did not return"):
                    answers.values[name] = value
                    del answers.problems[name]
        return answers

    def render(self, hosts: Sequence[str], template: str, **given: Data) -> Answers:
        """Have each host render a template to JSON. So one job calls several functions, with the host's values."""
        text = with_variables(template, **given)
        values, problems = self.call(hosts, "slsutil.renderer", "default_renderer=jinja", f"string={text}")
        for name, value in list(values.items()):
            try:
                values[name] = json.loads(value)
            except (TypeError, ValueError):
                problems[name] = f"Salt failed: {_cause(values.pop(name))}"
        return Answers(values, problems)

    def copy(self, hosts: Sequence[str], source: str, destination: str) -> None:
        self._run("salt-cp", "--chunked", "--no-compression", "--list", "--", ",".join(hosts), source, destination)

    def _json(self, program: str, *words: str) -> Data:
        output = self._run(program, "--out=json", *words)
        for start in re.finditer(r"(?m)^[\[{]", output):  # it may say something first
            try:
                return json.JSONDecoder().raw_decode(output, start.start())[0]
            except ValueError:
                continue
        raise Error(f"{program} failed: {_cause(output)}", hint="is Salt's master running?")

    def _run(self, program: str, *words: str) -> str:
        """Salt's status tells of the minions' returns, so only its output counts. No Saltfile may change that."""
        argv = [os.path.join(self._programs, program), f"--config-dir={self.folder}", *words]
        done = self._host.run(argv, check=False, harmless=True, cwd="/", label=program)
        return done.stdout if done.stdout.strip() else done.stderr


def with_variables(template: str, **given: Data) -> str:
    """Return it as one line, which is all that Salt takes for a keyword argument."""
    settings = (f"{{% set {name} = {json.dumps(json.dumps(value))} | load_json %}}" for name, value in given.items())
    return "".join(settings) + " ".join(line.strip() for line in template.splitlines())


def batches(hosts: Sequence[str], size: int) -> Iterator[list[str]]:
    return (list(hosts[start : start + size]) for start in range(0, len(hosts), size))


def _cause(output: Data) -> str:
    """Return the line of a traceback that says what went wrong."""
    lines = [line.strip() for line in str(output).splitlines() if line.strip()] or ["it printed nothing"]
    return next((line for line in lines if re.match(r"[\w.]+(Error|Exception): ", line)), lines[0])[:300]
