"""Where saltcheck differs from Salt or goes beyond it. What they share is in the conformance cases."""

import json
from xml.etree import ElementTree

import pytest

from natron.errors import Error
from natron.functions.saltcheck.assertions import KINDS

TRUE = "{module_and_function: test.true, assertion: assertTrue}"


def results(box, text, state="app", **options):
    box.tree("app/init.sls", "app: test.nop")
    box.tree("app/saltcheck-tests/init.tst", text)
    return box.call("saltcheck.run_state_tests", state, **options)[0][state]


def statuses(box, text, **options):
    return {key: each["status"] for key, each in results(box, text, **options).items()}


@pytest.mark.parametrize(
    ("assertion", "expected", "returned", "status"),
    [
        ("Equal", 1.5, 1, "Fail: 1.5 is not equal to 1"),
        ("Equal", "x", True, "Fail: x is not equal to True"),
        ("Equal", "a", ["a"], "Fail: a is not equal to ['a']"),
        ("Equal", "false", False, "Pass"),
        ("Greater", 9, "10", "Fail: 9 is not > 10"),
        ("Less", 9, "10", "Pass"),
        ("Less", 9, "many", "Fail: assertLess cannot compare a number with text"),
        ("In", 1, "a1", "Pass"),
        ("NotIn", 80, ["80"], "Fail: 80 was found in ['80']"),
        ("NotIn", "80", {80: "www"}, "Fail: 80 was found in {80: 'www'}"),
        ("NotIn", 8, ["80", 1.5], "Pass"),
        ("NotEqual", 777, "0777", "Fail: 777 is equal to 0777"),
        ("NotEqual", 64, "0640", "Pass"),
        ("NotIn", "a", 5, "Fail: assertNotIn cannot compare text with a number"),
    ],
)
def test_values_are_compared_without_loss(box, assertion, expected, returned, status):
    call = {"module_and_function": "slsutil.boolstr", "args": [True, returned]}
    host = box.host()
    test = {**call, "assertion": f"assert{assertion}", "expected_return": expected}
    assert (host.functions["saltcheck.run_test"](test=test)["status"], host.retcode) == (status, status != "Pass")


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("module_and_function: test.ture\n  assertion: assertFalse", 3, "did you mean test.true?"),
        ("module_and_function: test.true\n  assertion: assertTure", 4, "did you mean assertTrue?"),
        ("module_and_function: test.true\n  assertion: assertNotEqual", 4, "needs an expected_return"),
        ("module_and_function: test.true\n  assertions: []", 4, "has no assertion"),
        ("module_and_function: test.true\n  assertions:\n  - assertTrue", 5, "must be a mapping"),
        ("module_and_function: test.echo\n  args: hi\n  assertion: assertEmpty", 4, "args must be a list"),
        ("module_and_function: test.true\n  skip: never", 4, "skip must be true or false"),
        ("module_and_function: test.arg\n  assertion: assertNotEmpty\n  assertion_secton: x", 5, "assertion_section?"),
        ("module_and_function: test.arg\n  assertions:\n  - {assertion: assertNotEmpty, section: x}", 5, "nothing"),
        ("module_and_function: test.arg\n  assertion_section: x\n  assertions: [assertion: assertNotEmpty]", 4, "both"),
        ("module_and_function: saltcheck.state_apply\n  expected_return: x", 2, "has no assertion"),
        ("assertion: assertTrue", 2, "no module_and_function"),
        ("- test.true", 2, "must be a mapping"),
        ("module_and_function: file.read\n  args: [/no/such]\n  assertion: assertEmpty", 2, "/no/such"),
        ("module_and_function: user.chuid\n  assertion: assertFalse", 2, "name"),
        ("module_and_function: network.in_subnet\n  args: [nonsense]\n  assertion: assertFalse", 2, "nonsense"),
    ],
)
def test_one_that_cannot_be_run_fails_with_its_line(box, body, line, words):
    found = results(box, f"good: {TRUE}\nbad:\n  {body}\n")
    assert found["good"]["status"] == "Pass"
    assert found["bad"]["status"].startswith("Fail")
    assert words in found["bad"]["reason"]
    assert f"init.tst:{2 if 'has no assertion' in words else line}: error: " in found["bad"]["reason"]


@pytest.mark.parametrize(("text", "line"), [("a: 1\nb: {{ nothing }}", 2), ("a: 1\na: 2", 2), ("\n- a", 2)])
def test_a_faulty_file_stops_the_run_before_any_test(box, text, line):
    box.tree("early.sls", "early: test.nop")
    touch = f"{{module_and_function: file.touch, args: [{box.path('f')}], assertion: assertTrue}}"
    box.tree("saltcheck-tests/early.tst", f"touch: {touch}")
    with pytest.raises(Error) as raised:
        results(box, text, "early,app")
    assert f"init.tst:{line}: error" in raised.value.describe()
    assert not box.snapshot()


def test_a_misspelt_state_is_reported(box):
    results(box, "")
    with pytest.raises(Error, match="there is no SLS or test file apq"):
        box.call("saltcheck.run_state_tests", "apq")


def test_an_absent_section_satisfies_no_assertion(box):
    rest = "module_and_function: test.arg, expected_return: false, assertion_section: argz"
    text = "".join(f"{name}: {{assertion: {name}, {rest}}}\n" for name in KINDS)
    assert statuses(box, text) == dict.fromkeys(KINDS, "Fail: the return has no section argz")


def test_notes_and_empty_keys_change_nothing(box):
    text = "a: {module_and_function: test.true, assertion: assertTrue, description: x, kwargs: '', pillar-data: }"
    assert statuses(box, text) == {"a": "Pass"}


def test_every_state_and_every_place_is_tested(box):
    box.tree("top.sls", "base: {'*': [a.b, flat]}")
    for name in ("a/b/init", "flat"):
        box.tree(f"{name}.sls", f"{name}: test.nop")
    for name in ("a/saltcheck-tests/b", "a/b/saltcheck-tests/init", "saltcheck-tests/flat"):
        box.tree(f"{name}.tst", f"'{{{{ sls }}}}': {TRUE}")
    first, second, summary = box.call("saltcheck.run_highstate_tests")
    assert [*first["a.b"], *second["flat"]] == ["a.b", "a.b (a/saltcheck-tests/b.tst)", "flat"]
    assert summary["TEST RESULTS"]["Passed"] == 3


def test_setting_up_uses_its_data_and_can_fail(box):
    box.tree("fixture.sls", f"{box.path('f')}: {{file.managed: [contents: '{{{{ grains.role }}}}']}}")
    box.tree("broken.sls", "broken: test.fail_without_changes")
    text = """
        good: {module_and_function: saltcheck.state_apply, args: [fixture], grain_data: {role: web}}
        gone: {module_and_function: grains.get, args: [role], assertion: assertEmpty}
        bad: {module_and_function: saltcheck.state_apply, args: [broken]}
        absent: {module_and_function: saltcheck.state_apply, args: [nothing]}
    """
    failed = "Fail: the states were not applied"
    assert statuses(box, text) == {"good": "Pass", "gone": "Pass", "bad": failed, "absent": failed}
    assert box.read("f") == "web\n"


def test_parallel_tests_meet_each_other_and_wait_for_their_set_up(box):
    box.options.update(saltcheck_parallel=True, saltcheck_processes=2)
    box.tree("fixture.sls", f"'sleep 0.2; mkfifo {box.path('pipe')}': cmd.run")
    text = f"""
        set-up: {{module_and_function: saltcheck.state_apply, args: [fixture]}}
        {{% for name, command in [("writes", "dd if=/dev/null conv=nocreat of="), ("reads", "dd if=")] %}}
        {{{{ name }}}}:
          module_and_function: cmd.retcode
          args: [timeout 20 {{{{ command }}}}{box.path("pipe")}]
          assertion: assertEqual
          expected_return: 0
        {{% endfor %}}
    """
    assert statuses(box, text) == {"set-up": "Pass", "writes": "Pass", "reads": "Pass"}


def test_junit_is_well_formed_and_hides_secrets(box):
    box.pillar("{password: orchid-77, token: Fail}")
    text = f"""
        good: {TRUE}
        "<{{{{ pillar.password }}}}>":
          module_and_function: test.echo
          args: ["\\e & {{{{ pillar.password }}}}"]
          assertion: assertEmpty
          output_details: true
        later: {{skip: true}}
        invalid: {{}}
    """
    assert "orchid" not in json.dumps(results(box, text))
    root = ElementTree.fromstring(box.call("saltcheck.run_state_tests", "app", junit=True))
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert root.find("*/testcase[@name='<<hidden>>']/failure").text == "Fail: \\x1b & <hidden> is not empty"


def test_a_typed_test_obeys_the_blacklist_of_commands(box):
    box.options["cmd_blacklist_glob"] = ["touch *"]
    test = "test={module_and_function: cmd.run, args: [touch f], assertion: assertEmpty}"
    done = box.natron("call", "--local", "saltcheck.run_test", test)
    assert (done.returncode, "not permitted" in done.stdout, box.snapshot()) == (1, True, {})


@pytest.mark.parametrize("name", ["app.conf.init", "app/conf"])
def test_an_sls_has_its_tests_however_its_name_is_written(box, name):
    box.tree("top.sls", "base: {'*': [role]}")
    box.tree("role.sls", f"include: [{name}]")
    box.tree("app/conf/init.sls", "app: test.nop")
    box.tree("app/saltcheck-tests/conf.tst", f"a: {TRUE}")
    for state in (name, "role"):
        assert list(box.call("saltcheck.run_state_tests", state)[0][state]) == ["a"]
    assert box.call("saltcheck.report_highstate_tests")["TEST REPORT RESULTS"]["Missing Tests"] == 0
