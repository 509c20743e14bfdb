"""Tell whether natron agrees with a Salt, or differs only as the manual says."""

from copy import deepcopy
from typing import NamedTuple

import yaml
from differences import ALLOWANCES, REWRITES, Pair

WORDING = ("diff", "comment", "pid", "errors", "forced", "backup", "Requisites with changes")
UNORDERED = ("removed", "deleted", "ignored")  # Salt lists them as the file system does


class Verdict(NamedTuple):
    summary: str
    natron: dict
    salt: dict
    reasons: tuple = ()

    DIFFERS = "differ"

    @property
    def differs(self):
        return self.summary == self.DIFFERS


def compare(case, natron, salts):
    ours = essence(natron.observe(written(case)))
    is_refused = any("error" in step for step in ours["steps"])
    for salt in salts if not is_refused else ():
        if same(ours, theirs := essence(salt.observe(written(case)))):
            return Verdict("agree" if salt is salts[0] else "agree with an older Salt", ours, theirs)
    answers = [essence(salt.observe(written(case))) for salt in salts]
    # To refuse a tree is right only if no Salt runs it without a failure.
    if any(same(ours, theirs) for theirs in answers) and all(
        any(step["exit"] for step in each["steps"]) for each in answers
    ):
        return Verdict("agree that it is refused", ours, ours)
    rewritten = deepcopy(case)
    rewrites = [rewrite for rewrite in REWRITES if changes(rewrite, rewritten)]
    before = natron.observe(written({**case, "steps": []}))["files"]
    for salt in salts:
        pair = Pair(case, deepcopy(ours), essence(salt.observe(written(rewritten))), before)
        allowances = [each for each in ALLOWANCES if not same(pair.ours, pair.theirs) and changes(each, pair)]
        if (rewrites or allowances) and same(pair.ours, pair.theirs):
            return Verdict("differ as the manual says", ours, pair.theirs, (*rewrites, *allowances))
    return Verdict(Verdict.DIFFERS, pair.ours, pair.theirs)


def same(ours, theirs):
    return all(ours[part] == theirs[part] for part in ("steps", "files"))


def changes(function, subject):
    before = deepcopy(subject)
    function(subject)
    return subject != before


def written(case):
    """Return a conformance case."""

    def text(body):
        return body if isinstance(body, str) else yaml.safe_dump(body, sort_keys=False, allow_unicode=True, width=200)

    files = {path: text(body) for path, body in case["files"].items()}
    return {**case, "files": files, **({"pillar": text(case["pillar"])} if "pillar" in case else {})}


def essence(seen):
    """Leave out what is wording, and keep the raw output apart."""
    seen["output"] = "".join(step.pop("output") for step in seen["steps"])
    seen["steps"] = _plain(seen["steps"])
    return seen


def _plain(value, key=None):
    if key in WORDING:
        return "..."
    if isinstance(value, list):
        return sorted(value) if key in UNORDERED else [_plain(item) for item in value]
    return {key: _plain(item, key) for key, item in value.items()} if isinstance(value, dict) else value
