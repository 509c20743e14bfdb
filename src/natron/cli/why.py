"""`natron why`: where a state or a pillar value comes from."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from natron.cli import estate, folder, friendly
from natron.cli.checkouts import Checkouts
from natron.cli.common import open_session, wants_colour
from natron.config import Options
from natron.errors import Error
from natron.lint.hosts import READ_ONLY, Minion
from natron.lint.samples import Sample
from natron.remote.resolved import known_environments
from natron.report import Style, plain, printable
from natron.runtime import Session
from natron.runtime.lookup import Functions
from natron.util.data import Data

_LABELS = {"declared": "declared at", "matched": "matched by", "extended": "extended at", "needs": "needs"}
_LABELS.update(needed_by="needed by", last_changed="last changed")


def main(words: list[str]) -> int:
    parser = friendly.tree_parser("why", "PATH|ID|pillar:KEY ", runs=False)
    args = parser.parse_intermixed_args(words)
    if not args.words:
        parser.error("name a path, an ID or pillar:KEY")
    subject = args.words.pop(0)
    configured = estate.Configured(args)
    options, keywords = friendly.read_tree(args, configured.read)
    host = open_session(args, options)
    grains = configured.minions(host, args.id).get(args.id, {}) if args.id else {}
    chosen = host.variant({key: keywords[key] for key in ("saltenv", "pillarenv") if key in keywords}, {})
    checkouts = Checkouts(chosen, folder.split([word for word in args.words if "=" not in word])[0], [grains])
    host = host.variant(checkouts.options, {})
    if grains:
        minion, value = _as_minion(configured, host, grains, subject, keywords)
        for finding in minion.unchecked():
            host.warn(Error(finding.message, where=finding.with_paths(checkouts.named).where))
        host = minion
    else:
        value = host.functions["state.why"](subject, **keywords)
    value = checkouts.named(value)
    if host.retcode:
        print(*map(printable, friendly.refusal(value)), sep="\n\n", file=sys.stderr)
        return 1
    style = Style(wants_colour(args, host.options))
    if "pillar" in value:
        lines = _pillar(value["pillar"], style)
    else:
        lines = (line for state in value["states"] for line in _state(state, style))
    print(plain.as_json(value, style) if args.json else "\n".join(lines))
    return 0


def _as_minion(
    configured: estate.Configured, own: Session, grains: Data, subject: str, keywords: Data
) -> tuple[Minion, Data]:
    """Answer from the master's stored grains. What a template asks of the minion is not asked of the master."""
    name = own.options.id
    (answers,) = configured.answers(own, {name: grains}).values()
    if answers.failure:
        raise Error(f"the pillar of {name} is not known")
    options = Options({**own.options, **known_environments(own.options, grains)})
    host = Minion(options, own.folders, {}, grains, Sample(name), answers)
    with READ_ONLY.enforced():
        value = Functions(host)["state.why"](subject, **keywords)
    for state in value.get("states", ()) if isinstance(value, dict) else ():
        state["last_changed"] = f"only its own journal knows: natron exec {name} state.why"
    return host, value


def _state(state: dict[str, Data], style: Style) -> Iterator[str]:
    yield f"{style.paint('bold', printable(state['id']))}  {state['function']}  {printable(state['name'])}"
    for key, label in _LABELS.items():
        values = state[key] if isinstance(state[key], list) else [state[key] or "never, as far as the journal knows"]
        yield from (printable(f"  {label:12}  {value}") for value in dict.fromkeys(values))
        if key == "matched":
            yield f"  {'reached by':12}  {' -> '.join(state['included'])}"


def _pillar(found: dict[str, Data], style: Style) -> Iterator[str]:
    yield f"{style.paint('bold', printable(found['key']))} = {printable(repr(found['value']))}"
    yield from dict.fromkeys(printable(f"  set at  {each['where']}  to {each['value']!r}") for each in found["set_in"])
    yield f"  won     {found['won']}"
