from hypothesis import given
from hypothesis import strategies as st

from natron.compile import graph
from natron.compile.highstate import Highstate
from natron.config import with_defaults
from natron.errors import Errors
from natron.runtime import Session
from natron.util.folders import Folders

KINDS = ["require", "watch", "onchanges", "onfail"]
edges = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from(KINDS)), max_size=12)


def order_of(links, *, pushed=False, count=8):
    arguments = {f"s{number}": {} for number in range(count)}
    for state, target, kind in links:
        holder, key, named = (target, f"{kind}_in", state) if pushed else (state, kind, target)
        arguments[f"s{holder}"].setdefault(key, []).append({"test": f"s{named}"})
    high = Highstate(Session(with_defaults({"id": "web1"}), Folders("", "")))
    high.add_data({name: {"test.nop": [{k: v} for k, v in own.items()]} for name, own in arguments.items()}, "base")
    try:
        return [int(node.low["__id__"][1:]) for node in graph.build(high)]
    except Errors:
        return None


def modelled(links):
    """The rule as the manual states it: top to bottom, each state after what it needs."""
    order = []

    def visit(state, above):
        if state in above:
            raise RecursionError
        for target in sorted({target for source, target, _ in links if source == state}):
            visit(target, {*above, state})
        if state not in order:
            order.append(state)

    try:
        for state in range(8):
            visit(state, set())
    except RecursionError:
        return None
    return order


@given(edges)
def test_the_order_follows_the_rule_and_exactly_the_cycles_are_refused(links):
    assert order_of(links) == modelled(links)


@given(edges)
def test_the_in_forms_mean_the_same(links):
    assert order_of(links, pushed=True) == order_of(links)


def test_a_chain_of_ten_thousand():
    links = [(number, number + 1, "require") for number in range(9_999)]
    assert order_of(links, count=10_000) == list(range(9_999, -1, -1))


def test_an_sls_requisite_spares_an_include_that_leads_back(box):
    box.tree("config.sls", "include: [service]\nconf:\n  test.succeed_with_changes: [watch_in: [test: daemon]]\n")
    box.tree("service.sls", "include: [config]\ndaemon:\n  test.nop: [require: [sls: config]]\n")
    outcomes = box.apply("include: [config]")
    assert [(name, outcome["result"]) for name, outcome in outcomes.items()] == [("conf", True), ("daemon", True)]


def test_a_prereq_target_may_need_what_follows_its_preparation(box):
    outcomes = box.apply("""\
        deploy:
          test.succeed_with_changes: [require: [drained]]
        drained:
          test.nop: [require: [stop]]
        stop:
          test.succeed_with_changes: [prereq: [deploy]]
        """)
    assert list(outcomes) == ["stop", "drained", "deploy"]
    assert outcomes["stop"]["changes"]


def test_a_name_with_requisites_of_its_own_keeps_those_pushed_at_its_id(box):
    outcomes = box.apply("""\
        pair:
          test.succeed_with_changes:
            - names: [{one: [require: [fine]]}]
        fine: test.nop
        gate:
          test.fail_without_changes: [require_in: [pair]]
        """)
    assert outcomes["pair"]["result"] is False
