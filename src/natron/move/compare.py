"""Have both tools do a dry run on each host, and say where they differ. No value is shown, so no secret is."""

from __future__ import annotations

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from natron.host.secrets import HIDDEN, Secrets
from natron.move.fleet import Fleet, message
from natron.move.report import Report
from natron.move.salt import Answers, Salt, batches, with_variables
from natron.report import is_state_run
from natron.util.data import Data

# Both tools render this, so only digests of the pillar and of the states' arguments leave the host.
_DIGESTS = """
{% macro walk(value, path, into) %}
  {% if value is mapping and value %}
    {% for key, item in value.items() %}{{ walk(item, path + [key | string], into) }}{% endfor %}
  {% elif value is iterable and value is not string and value is not mapping and value %}
    {% for item in value %}{{ walk(item, path + [loop.index0 | string], into) }}{% endfor %}
  {% else %}
    {% set text = (value is string) ~ ' ' ~ value %}
    {% do into.update({path | join(':'): none if hidden in text else (nonce ~ text) | sha256}) %}
  {% endif %}
{% endmacro %}
{% set found = {'pillar': {}, 'states': [], 'compiles': true} %}
{% set fresh = salt['pillar.items'](unmask=True) if grains.saltversioninfo[0] >= 3008 else salt['pillar.items']() %}
{% for key, value in fresh.items() %}{{ walk(value, [key | string], found.pillar) }}{% endfor %}
{% for low in salt['state.show_lowstate']() %}
  {% if low is mapping %}
    {% set arguments = {} %}
    {% for key, value in low.items() if key not in ignored %}{{ walk(value, [key | string], arguments) }}{% endfor %}
    {% do found.states.append([low.state ~ '.' ~ low.fun ~ ' ' ~ low['__id__'], arguments]) %}
  {% else %}
    {% do found.update(compiles=false) %}
  {% endif %}
{% endfor %}
{{ found | tojson }}
"""
_IGNORED = ("order", "state", "fun", "__id__", "__sls__", "__sls_included_from__")
_VERDICTS = {True: "leaves it as it is", None: "would change it", False: "fails"}


def compare(salt: Salt, fleet: Fleet, hosts: Sequence[str], *, batch: int) -> Report:
    report = Report(hosts, "The same under both")
    standby, switched = fleet.reachable(hosts, report)
    for name in switched:
        report.skip(name, "it is switched already, so it was not compared")
    template = with_variables(_DIGESTS, nonce=secrets.token_hex(16), hidden=HIDDEN, ignored=_IGNORED)
    for some in batches(standby, batch):
        our_runs = fleet.call(some, "state.apply", may_fail=True, test=True, queue=True)
        for name, run in our_runs.values.items():
            if run and not is_state_run(run):
                our_runs.problems[name] = f"natron cannot compile its states: {message(run)}"
        some = _passing(some, our_runs, report)
        ours = fleet.call(some, "slsutil.renderer", string=template, default_renderer="jinja")
        theirs = salt.render(some := _passing(some, ours, report), template)
        their_runs = salt.call(some := _passing(some, theirs, report), "state.apply", "test=True")
        for name in _passing(some, their_runs, report):
            views = theirs.values[name], json.loads(ours.values[name])
            runs = their_runs.values[name], our_runs.values[name]
            labels = [label for label, _ in views[0]["states"]]
            hidden = Secrets(fleet.master.ask("secrets_in", data=[labels, list(views[0]["pillar"])], minions=[name]))
            hidden.learn_typed(labels)
            for difference in _differences(views, runs, hidden):
                report.fail(name, hidden.hide(difference))
    return report


def _passing(hosts: Sequence[str], answers: Answers, report: Report) -> list[str]:
    report.fail_each(answers.problems)
    return [name for name in hosts if name not in answers.problems]


def _differences(views: tuple[Data, Data], runs: tuple[Data, Data], hidden: Secrets) -> Iterator[str]:
    """Each pair has Salt's first."""
    if "_errors" in {path.partition(":")[0] for path in views[0]["pillar"]}:
        yield "Salt cannot compile its pillar"
        return
    yield from (f"pillar {path}: {how}" for path, how in _unequal(views[0]["pillar"], views[1]["pillar"]))
    if not views[0]["compiles"] or (runs[0] and not is_state_run(runs[0])):  # what it says may hold secrets
        yield "Salt did not do its dry run; `salt HOST state.apply test=True` says why"
        return
    theirs, ours = (_numbered(view["states"], hidden) for view in views)
    for label in {**theirs, **ours}:
        if label not in theirs or label not in ours:
            yield f"state {label}: {_only(label in theirs)}"
        elif names := _unequal_arguments(theirs[label], ours[label]):
            yield f"state {label}: another {', '.join(names)}"
    theirs, ours = (_numbered(list(_outcomes(run)), hidden) for run in runs)
    shared = [label for label in theirs if label in ours]
    yield from (f"state {label}: {how}" for label in shared if (how := _unequal_outcome(theirs[label], ours[label])))
    for label, other in zip(shared, (label for label in ours if label in theirs)):
        if label != other:
            yield f"order: Salt runs {label} before {other}, and natron after"
            break


def _unequal(theirs: Mapping[str, str | None], ours: Mapping[str, str | None]) -> Iterator[tuple[str, str]]:
    """None stands for a value that natron has hidden. Its secret is compared as part of the pillar."""
    for path in sorted({*theirs, *ours}):
        if path not in theirs or path not in ours:
            yield path, _only(path in theirs)
        elif ours[path] not in (theirs[path], None):
            yield path, "another value"


def _unequal_arguments(theirs: Mapping[str, str | None], ours: Mapping[str, str | None]) -> list[str]:
    return sorted({path.partition(":")[0] for path, _ in _unequal(theirs, ours)})


def _unequal_outcome(theirs: Mapping[str, Data], ours: Mapping[str, Data]) -> str | None:
    salts, natrons = _verdict(theirs), _verdict(ours)
    if salts != natrons:
        why = f" ({message(ours.get('comment')).splitlines()[0]})" if natrons is False and ours.get("comment") else ""
        return f"Salt {_VERDICTS[salts]}, and natron {_VERDICTS[natrons]}{why}"
    lines = _changed_lines(theirs), _changed_lines(ours)
    return "both would change it, but not the same lines" if all(lines) and lines[0] != lines[1] else None


def _verdict(outcome: Mapping[str, Data]) -> bool | None:
    if outcome["result"] is False:
        return False
    return None if outcome["result"] is None or outcome.get("changes") else True


def _changed_lines(outcome: Mapping[str, Data]) -> Counter[str]:
    """Return how many of each line a diff adds, or removes if negative. Two tools may align them differently."""
    diff = changes.get("diff") if isinstance(changes := outcome.get("changes"), Mapping) else None
    if not isinstance(diff, str) or HIDDEN in diff:
        return Counter()
    lines = diff.partition("\n@@")[2].splitlines()
    counts = Counter(line[1:] for line in lines if line.startswith("+"))
    counts.subtract(line[1:] for line in lines if line.startswith("-"))
    return counts


def _outcomes(run: Mapping[str, Data]) -> Iterator[tuple[str, Data]]:
    for tag, outcome in sorted(run.items(), key=lambda item: item[1].get("__run_num__", 0)):
        module, state_id, *_, function = tag.split("_|-")
        yield f"{module}.{function} {state_id}", outcome


def _numbered(states: Sequence[tuple[str, Data]], hidden: Secrets) -> dict[str, Data]:
    """States with `names` share a label."""
    seen, found = Counter[str](), {}
    for label, value in ((hidden.hide(label), value) for label, value in states):
        seen[label] += 1
        found[label if seen[label] == 1 else f"{label} ({seen[label]})"] = value
    return found


def _only(is_salts: bool) -> str:
    return f"only under {'Salt' if is_salts else 'natron'}"
