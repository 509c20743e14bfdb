"""Tell whether natron agrees with a Salt, or differs only as the manual says."""

from typing import NamedTuple

import yaml
from differences import DIFFERENCES

WORDING = ("diff", "comment", "pid", "Requisites with changes")


class Verdict(NamedTuple):
    summary: str
    natron: dict
    salt: dict

    DIFFERS = "differ"

    @property
    def differs(self):
        return self.summary == self.DIFFERS


def compare(case, natron, salts):
    laid_out = written(case)
    ours = essence(natron.observe(laid_out))
    answers = []
    for salt in salts:
        answers.append(theirs := essence(salt.observe(laid_out)))
        # To refuse a tree is right only if no Salt runs it without a failure.
        if ours == theirs and not any("error" in step for step in ours["steps"]):
            return Verdict("agree" if salt is salts[0] else "agree with an older Salt", ours, theirs)
    if ours in answers and not any(succeeded(answer) for answer in answers):
        return Verdict("agree that it is refused", ours, ours)
    for theirs in answers:
        for difference in DIFFERENCES:
            if ours != theirs and difference.explains(case, ours, theirs):
                return Verdict(f"differ as {difference.page} says: {difference.words}", ours, theirs)
    return Verdict(Verdict.DIFFERS, ours, next(answer for answer in answers if answer != ours))


def succeeded(answer):
    return not any(step["exit"] for step in answer["steps"])


def written(case):
    """Return a conformance case."""

    def text(body):
        return body if isinstance(body, str) else yaml.safe_dump(body, sort_keys=False, allow_unicode=True, width=200)

    files = {path: text(body) for path, body in case["files"].items()}
    return {**case, "files": files, **({"pillar": text(case["pillar"])} if "pillar" in case else {})}


def essence(seen):
    """Leave out what is wording."""
    for step in seen["steps"]:
        del step["output"]
        if "return" in step:
            step["return"] = _without_wording(step["return"])
        for state in step.get("states", ()):
            state["changes"] = _without_wording(state["changes"])
    return seen


def _without_wording(value):
    if not isinstance(value, dict):
        return value
    return {key: "..." if key in WORDING else _without_wording(item) for key, item in value.items()}
