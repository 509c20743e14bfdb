from textwrap import dedent

import pytest

from natron.errors import Error


def test_all_errors_come_together_before_anything_changes(box):
    box.tree("lib.sls", "shared: test.nop\nshapeless: 5\n")
    messages = box.refusal(f"""\
        include: [lib]
        canary:
          file.managed: [name: {box.path("ran")}]
        shared: test.nop
        needy:
          test.nop:
            - require:
              - canary
              - canery
        """)
    assert [message.split(": ")[0] for message in messages] == ["lib.sls:2", "main.sls:4", "main.sls:9"]
    assert box.snapshot() == {}


def test_an_error_in_a_loop_names_and_quotes_the_line_that_was_written(box):
    (message,) = box.refusal("""\
        database: test.nop
        {% for n in range(3) %}
        worker-{{ n }}:
          test.nop:
            - require:
              - test: database{{ "s" if n == 2 }}
        {% endfor %}
        """)
    assert message == dedent("""\
        main.sls:6: error: worker-2: require names `test: databases`, which is not there
            6 |       - test: database{{ "s" if n == 2 }}
        hint: did you mean database?""")


@pytest.mark.parametrize(("extends", "line"), [("true", 6), ("false", 3)])
def test_an_error_has_its_line_whether_or_not_the_template_extends_another(box, extends, line):
    box.tree("frame.jinja", "{% block states %}{% endblock %}")
    messages = box.refusal(f"""\
        {{% if {extends} %}}{{% extends "frame.jinja" %}}{{% endif %}}
        fine: test.nop
        outside: 5
        {{% block states %}}
        good: test.nop
        inside: 5
        {{% endblock %}}
        """)
    assert messages[0].startswith(f"main.sls:{line}: ")


def test_a_misspelt_include_is_the_only_error(box):
    box.tree("nginx.sls", "nginx: test.nop")
    (message,) = box.refusal("include:\n  - ngnix\nsite:\n  test.nop: [require: [nginx]]\n")
    assert message.startswith("main.sls:2: error: there is no SLS ngnix")
    assert message.endswith("did you mean nginx?")


def test_a_cycle_is_shown_as_its_path(box):
    (message,) = box.refusal("""\
        rock:
          test.nop: [require: [paper]]
        paper:
          test.nop: [watch: [rock]]
        """)
    assert message.splitlines()[1:4] == [
        "  test: rock (main.sls:2) has require on",
        "  test: paper (main.sls:4) has watch on",
        "  test: rock",
    ]


def test_what_salt_ignores_is_a_warning_at_its_line(box, capsys):
    outcomes = box.apply(f"""\
        {box.path("a")}:
          file.managed:
            - contents: x
            - make_dirs: true
        typo: test.succed_with_changes
        last: test.nop
        """)
    warnings = capsys.readouterr().err
    assert "main.sls:4: warning: file.managed has no argument make_dirs" in warnings
    assert "did you mean makedirs?" in warnings
    assert "main.sls:5: warning: test.succed_with_changes is not available" in warnings
    assert [outcome["result"] for outcome in outcomes.values()] == [True, False, True]


def test_a_bad_value_fails_its_state_at_the_line_of_the_extend_that_gave_it(box):
    box.tree("lib.sls", f"conf:\n  file.managed: [name: {box.path('a')}, mode: '0644']\n")
    outcomes = box.apply("include: [lib]\nextend:\n  conf:\n    file:\n      - mode: '0648'\n")
    assert "main.sls:5: error: mode: 0648" in outcomes["conf"]["comment"]
    assert box.snapshot() == {}


def test_a_repeated_argument_is_warned_of(box, capsys):
    box.apply("a: test.nop\nb: test.nop\nc:\n  test.nop:\n    - watch: [a]\n    - watch: [b]\n")
    assert "main.sls:6: warning: c: watch is given twice" in capsys.readouterr().err


def test_includes_past_the_limit_are_refused(box):
    for number in range(150):
        box.tree(f"part{number}.sls", f"include: [part{number + 1}]")
    (message,) = box.refusal("include: [part0]")
    assert "nested more than 100 deep" in message


def test_an_argument_that_a_template_can_read_is_not_called_ignored(box, capsys):
    box.tree("conf", "{{ port }}\n")
    box.apply(f"{box.path('a')}:\n  file.managed: [source: 'salt://conf', template: jinja, port: 80, makedir: true]")
    assert box.read("a") == "80\n"
    assert [line.partition(" argument ")[2] for line in capsys.readouterr().err.splitlines()[::3]] == [
        "makedir, so it is ignored"
    ]


def test_the_name_of_an_environment_cannot_lead_out_of_the_roots(box):
    box.write("main.sls", "outside: test.nop")
    box.tree("base/main.sls", "inside: test.nop")
    box.options["file_roots"] = {"__env__": [f"{box.folder}/salt/__env__"]}
    assert len(box.call("state.show_sls", "main")["inside"]) == 3
    assert isinstance(box.call("state.show_sls", "main", saltenv="../work"), list)


@pytest.mark.parametrize("slip", ["unles", "only_if", "onchange", "requires", "mdoe", "Mode", "checkcmd", "dry_run"])
def test_a_misspelt_safeguard_fails_its_state(box, slip):
    outcomes = box.apply(f"a:\n  file.managed:\n    - name: {box.path('a')}\n    - {slip}: x\nb: test.nop")
    assert [outcome["result"] for outcome in outcomes.values()] == [False, True]
    assert f"main.sls:4: error: file.managed has no argument {slip}" in outcomes["a"]["comment"]
    assert box.snapshot() == {}


def test_a_misspelt_guard_fails_a_custom_state(box):
    box.tree("_states/own.py", "def done(name):\n    return dict(name=name, result=True, changes={}, comment='')")
    assert "did you mean unless?" in box.apply("a:\n  own.done: [unles: 'true']")["a"]["comment"]


@pytest.mark.parametrize("word", ["text", "dest", "node", "model", "makedir"])
def test_a_word_that_is_no_slip_for_a_safeguard_is_ignored(box, word):
    assert box.apply(f"a:\n  file.managed: [name: {box.path('a')}, contents: x, {word}: x]")["a"]["result"]


@pytest.mark.parametrize("slip", ["tset", "Test", "tests", "dry_run", "noop"])
def test_a_misspelt_dry_run_runs_nothing(box, slip):
    box.tree("main.sls", f"{box.path('a')}: file.touch")
    with pytest.raises(Error, match=f"has no argument {slip}"):
        box.call("state.apply", "main", **{slip: True})
    assert box.snapshot() == {}
