"""Arguments that hold something back. Others may be ignored when misspelt, but without these more would happen."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable

from natron.arguments import BadArgument
from natron.errors import Error, did_you_mean

SAFEGUARDS = (
    *("test", "exclude", "saltenv", "pillarenv", "pillar", "undo_on_failure"),
    *("onlyif", "unless", "creates", "check_cmd", "require", "onchanges", "onfail", "prereq", "runas", "no_log"),
    *("mode", "file_mode", "dir_mode", "exclude_pat", "include_pat", "source_hash", "replace", "show_changes"),
)
_SYNONYMS = {"dryrun": "test", "noop": "test"}
_WORDS_OF_THEIR_OWN = ("create", "model", "modes", "repl")


def meant_safeguard(key: object, known: Container[str], given: Collection[str]) -> str | None:
    """Return the safeguard that an unknown argument is a slip for, unless that is given too."""
    word = _bare(str(key))
    if word in _WORDS_OF_THEIR_OWN:
        return None
    if word == "dirmode" and "makedirs" in known and "file_mode" not in known:
        return None  # it is only for the folders above a file, and well-known formulas misspell it
    word = _SYNONYMS.get(word, word)
    return next((name for name in SAFEGUARDS if name in known and name not in given and _slip(word, _bare(name))), None)


def _bare(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def _slip(word: str, right: str) -> bool:
    """Say if at most one letter is added, dropped, swapped with the next, or wrong."""
    at = next((at for at, (one, other) in enumerate(zip(word, right)) if one != other), min(len(word), len(right)))
    ours, theirs = word[at:], right[at:]
    if ours[1:] == theirs or ours == theirs[1:] or ours[:2][::-1] + ours[2:] == theirs:
        return True
    return len(right) > 4 and ours[1:] == theirs[1:]  # a wrong letter makes another word of a short one: text, node


def unknown_argument(function: str, key: str, known: Collection[str], given: Collection[str]) -> BadArgument:
    """Describe an argument that a state does not take. Only with the rule `unknown-argument` may the state run."""
    if meant := meant_safeguard(key, known, given):
        return BadArgument(key, f"{function} has no argument {key}", hint=f"did you mean {meant}?")
    message = f"{function} has no argument {key}, so it is ignored"
    return BadArgument(key, message, hint=did_you_mean(key, known), rule="unknown-argument")


def refuse_slips(problems: Iterable[Error]) -> None:
    for problem in problems:
        if problem.rule != "unknown-argument":
            raise problem
