"""Where features meet, and what a wrong value does to a run. Salt's side is in the conformance topic `combinations`."""

import pytest


def test_a_listener_does_not_react_after_its_requirement_failed(box):
    outcomes = box.apply("""
        changed: test.succeed_with_changes
        check: test.fail_without_changes
        service: {test.nop: [listen: [changed], require: [check]]}
        """)
    assert (outcomes["listener_service"]["result"], outcomes["listener_service"]["changes"]) == (False, {})


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("provider: 3", "3 is not a provider"),
        ("provider: [a]", "is not a provider"),
        ("timeout: soon", "'soon' is not a number"),
        ("cwd: [a]", "cwd: expected text"),
        ("shell: [a]", "shell: expected text"),
    ],
)
def test_a_wrong_value_fails_its_state_alone(box, argument, message):
    outcomes = box.apply(f"a: {{test.nop: [onlyif: 'true', {argument}]}}\nb: test.nop")
    assert message in outcomes["a"]["comment"]
    assert "our bug" not in outcomes["a"]["comment"]
    assert (outcomes["a"]["result"], outcomes["b"]["result"]) == (False, True)


@pytest.mark.parametrize(
    ("guard", "runs"),
    [
        ("onlyif: 'exit 3', success_retcodes: '3', timeout: '30'", True),
        ("onlyif: false", False),
        ("unless: true", False),
        ("unless: ''", True),
        ("unless: []", True),
    ],
)
def test_guards_as_templates_write_them(box, guard, runs):
    outcome = box.apply(f"a: {{test.succeed_with_changes: [{guard}]}}")["a"]
    assert (outcome["result"], bool(outcome["changes"])) == (True, runs)


def test_requisites_of_one_name_are_checked(box):
    (message,) = box.refusal("a: {test.nop: [names: [b: [require: [{c: d, e: f}]]]]}")
    assert "main.sls:1" in message
    assert "where one target belongs" in message


def test_older_module_run_with_wrong_keywords(box):
    assert "kwargs is not a mapping" in box.state("module.run", name="test.arg", kwargs=3)["comment"]
    assert box.state("module.run", name="test.arg", args=3)["changes"]["ret"]["args"] in ([3], (3,))


def test_a_managed_file_cannot_have_the_name_of_a_folder(box):
    assert box.state("file.managed", name=box.path("conf") + "/", contents="x")["result"] is False
    assert box.snapshot() == {}


@pytest.mark.parametrize("option", ["include: [[a]]", "default_include: {a: b}", "global_state_conditions: [a]"])
def test_an_option_of_the_wrong_type(box, option):
    box.options["default_include"] = box.write("more.conf", option)
    done = box.natron("call", "--local", "test.ping")
    assert done.returncode == 1
    assert f"more.conf:1: error: the option {option.partition(':')[0]}: expected" in done.stderr


def test_a_home_that_cannot_be_made(box, monkeypatch):
    monkeypatch.setenv("NATRON_HOME", box.write("file", ""))
    done = box.natron("call", "--local", "state.single", "test.nop", "a")
    assert done.returncode == 1
    assert "set NATRON_HOME" in done.stdout


def test_loop_waits_for_a_result(box):
    count = [f"echo >> {box.path('calls')}; wc -l < {box.path('calls')} | tr -d ' '"]
    assert box.state("loop.until_no_eval", name="cmd.shell", args=count, expected="3", test=True)["result"] is None
    assert box.state("loop.until_no_eval", name="cmd.shell", args=count, expected="3", period=0)["result"] is True
    assert box.read("calls") == "\n" * 3
    assert box.state("loop.until", name="cmd.shell", m_args=count, condition="int(m_ret) > 4", period=0)["result"]
    assert box.read("calls") == "\n" * 5
    assert "within 0 seconds" in box.state("loop.until", name="test.false", condition="m_ret", timeout=0)["comment"]
    assert "not a Python expression" in box.state("loop.until", name="test.true", condition="(")["comment"]


def test_releases_by_name(box):
    questions = [("greater_than", "Sodium"), ("less_than", "oxygen"), ("equal", "Argon"), ("less_than", "nope")]
    assert [box.call(f"salt_version.{how}", name) for how, name in questions] == [True, False, True, False]
    assert [box.call("salt_version.get_release_number", name) for name in ("Oxygen", "Sulfur")] == ["2018.3", "3006"]


def test_try_swallows_a_failure(box):
    assert box.call("test.try", "test.echo", text="a") == "a"
    assert box.call("test.try", "test.exception") is None
    assert box.call("test.try", "test.exception", return_try_exception=True, message="why") == "why"


@pytest.mark.parametrize("quoting", ["json", "tojson", "yaml_squote", "quote", "pprint"])
def test_a_secret_is_hidden_however_it_is_quoted(box, quoting):
    box.pillar("""password: 'a"b\\c''d-tulip'""")
    box.tree("conf.j2", "{{ pillar.password | " + quoting + " }}")
    name = box.write("conf", "old\n")
    outcome = box.state("file.managed", name=name, source="salt://conf.j2", template="jinja")
    assert "tulip" in box.read("conf")
    assert "tulip" not in str(outcome)


def test_a_secret_that_is_a_number_is_hidden(box):
    box.pillar("db: {token: 12345678, port: 5432}")
    outcome = box.state("module.run", name="a", **{"pillar.get": ["db"]})
    assert outcome["changes"] == {"pillar.get": {"token": "<hidden>", "port": 5432}}


def test_a_second_onlyif_adds_to_the_first(box):
    outcomes = box.apply('guarded: {test.succeed_with_changes: [onlyif: "false", onlyif: "true"]}')
    assert outcomes["guarded"]["changes"] == {}


def test_a_target_that_cannot_be_read_stops_the_run(box):
    box.tree("top.sls", "base: {'*': [main], 'G@os:Debian and': [main]}")
    box.tree("main.sls", "a: test.nop")
    (message,) = box.call("state.apply")
    assert "top.sls:1: error: the target G@os:Debian and cannot be read" in message
