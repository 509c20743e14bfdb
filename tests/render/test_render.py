import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron import render, saltyaml
from natron.errors import Error
from natron.render.filters import formats
from natron.render.jinja import environment


def document(box, text, host=None):
    host = host or box.host()
    return render.document(
        host, render.Source(box.tree("app/init.sls", text), host.tree, "base", "app/init.sls", "app")
    )


def template(box, text, host=None, **context):
    host = host or box.host()
    return render.template(host, render.Source("<text>", host.tree, "base", text=text), context=context)


def fault(box, text):
    with pytest.raises(Error) as caught:
        document(box, text)
    return caught.value


def place(where):
    return os.path.basename(where.file), where.line


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_data_is_located_through_loops_includes_and_macros(box, cache):
    box.tree("lib.jinja", "{# one #}\n{% macro state(id) -%}\n{{ id }}:\n  deep: 1\n{%- endmacro %}\n")
    box.tree("part.jinja", "\n\nincluded: 1\n")
    text = """\
        {% from "lib.jinja" import state %}
        {%- for n in range(3) %}
        item{{ n }}:
          {% if n %}
          key: {{ n }}
          {% endif %}
        {%- endfor %}
        {{ state("made") }}
        {% include "part.jinja" %}
        {{ {"x": {"y": 1}} | yaml(False) }}
        last: 1
        """
    if cache == "warm":
        document(box, text)
    locate = document(box, text).locate
    paths = [["item2"], ["item2", "key"], ["made", "deep"], ["included"], ["x", "y"], ["last"]]
    expected = [
        ("init.sls", 3),
        ("init.sls", 5),
        ("lib.jinja", 4),
        ("part.jinja", 3),
        ("init.sls", 10),
        ("init.sls", 11),
    ]
    assert [place(locate(path)) for path in paths] == expected
    assert locate(["item2", "key"]).text == "  key: {{ n }}"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.sampled_from(["", "{# a\nb #}", "{% set x = 1 %}", "{%- set y = [\n1] %}", "KEY", "LOOP", "RAW"])))
def test_every_key_is_located_where_it_was_written(box, kinds):
    forms = {
        "KEY": "k%d: {{ 1 }}",
        "LOOP": "{%% for n in [1] -%%}\nk%d: 1\n{%%- endfor %%}",
        "RAW": "{%% raw %%}\nk%d: 1{%% endraw %%}",
    }
    rendered = document(box, "\n".join(forms[kind] % n if kind in forms else kind for n, kind in enumerate(kinds)))
    assert len(rendered.data) == sum(kind in forms for kind in kinds)
    assert all(rendered.locate([key]).text.startswith(f"{key}:") for key in rendered.data)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("{% set colour = 1 %}\na: {{ color }}", 2, "did you mean colour?"),
        ("{% for server in [1] %}\na: {{ sever }}{% endfor %}", 2, "did you mean server?"),
        ("\na: {{ 1 | yaml_dqoute }}", 2, "did you mean yaml_dquote?"),
        ("{% if true %}\n{{ 1 | jsno }}{% endif %}", 2, "did you mean json?"),
        ("\n{% import_yml 'x' as y %}", 2, "did you mean import_yaml?"),
        ("\n{{ salt['pillar.gte']('a') }}", 2, "did you mean pillar.get?"),
        ("\n{{ salt.grains.filterby({}) }}", 2, "did you mean grains.filter_by?"),
        ("\n{{ grains.os_famly }}", 2, "did you mean os_family?"),
        ("\n\n{{ {'a': nope} | yaml }}", 3, "nope is not defined"),
        ("\n{% include 'app/int.sls' %}", 2, "did you mean app/init.sls?"),
        ("{% for n in [1, 1] %}\nid{{ n }}: x\n{% endfor %}", 2, "the line came out as: id1: x"),
        ("{% load_yaml as x %}\na: 1\na: 2\n{% endload %}", 3, "repeated"),
        ("\n{{ 'a: b: c' | load_yaml }}", 2, "mapping values"),
        ('#jinja2: {"trim_blocks": true}\n\n{{ 1 / 0 }}', 3, "division by zero"),
        ('#jinja2: {"trim_blocks": true}\n\n{% if %}', 3, "Expected an expression"),
        ("#!jinja|yml\n", 1, "did you mean yaml?"),
        ('#!json\n{"a":\n}', 3, "not JSON"),
        ("#!py\ndef run():\n    return {}['a']", 3, "KeyError"),
        ("{{ ''.__class__ }}", 1, "unsafe"),
        ("{{ '' | method_call('__reduce__') }}", 1, "sandbox"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", 1, "without end"),
    ],
)
def test_faults_are_shown_where_they_were_written(box, text, line, words):
    error = fault(box, text)
    assert place(error.where) == ("init.sls", line)
    assert words in error.describe()


def test_a_fault_in_imported_yaml_names_that_file(box):
    box.tree("defaults.yaml", "{% set a = 1 %}\n\nb: c: d\n")
    error = fault(box, "\n{% import_yaml 'defaults.yaml' as d %}")
    assert place(error.where) == ("defaults.yaml", 3)
    assert "init.sls:2" in error.hint


def test_an_import_cycle_is_shown_as_its_path(box):
    one, two = box.tree("one", "{% import 'two' as x %}"), box.tree("two", "{% import 'one' as x %}")
    assert f"{one} -> {two} -> {one}" in fault(box, "{% import 'one' as x %}").message


def test_a_loop_that_never_ends_is_stopped(box, monkeypatch):
    monkeypatch.setattr(environment, "MAX_STEPS", 1000)
    assert "steps" in fault(box, "{% set l = [1] %}{% for n in l %}{% do l.append(n) %}{% endfor %}").message


def test_a_faulty_template_runs_its_commands_once(box):
    fault(box, f"{{% do salt['cmd.shell']('echo ran >> {box.path('log')}') %}}\na: b: c")
    assert box.read("log") == "ran\n"


def test_the_cache_does_not_freeze_a_filter_of_a_constant(box):
    text = f"{{{{ '{box.write('f', 'one')}' | file_hashsum }}}}"
    first = template(box, text)
    box.write("f", "two")
    assert template(box, text) != first


def test_an_imported_value_lasts_for_one_render(box):
    box.tree("map.jinja", "{% set seen = [] %}")
    text = "{% import 'map.jinja' as a %}{% import 'map.jinja' as b %}{% do a.seen.append(1) %}{{ b.seen }}"
    host = box.host()
    assert [template(box, text, host), template(box, text, host)] == ["[1]", "[1]"]


def test_yaml_keeps_the_order_of_pillar_and_context_and_sorts_the_rest(box):
    box.pillar("p: {z: 1, a: 2}")
    text = "{{ pillar.p | yaml }} {{ c | yaml }} {{ {'z': 1, 'a': 2} | yaml }}"
    assert template(box, text, c={"z": 1, "a": 2}) == "{z: 1, a: 2} {z: 1, a: 2} {a: 2, z: 1}"


def test_grains_serialize_like_a_mapping(box):
    text = "{{ (grains | yaml | load_yaml).id }} {{ (grains | json | load_json).id }} {{ grains is mapping }}"
    assert template(box, text) == "web1.example.com web1.example.com True"


@pytest.mark.parametrize("text", ["a\r\nb\r\n", "a\rb", "\ufeffa\n\n", "\udce9\n", ""])
def test_text_without_tags_renders_as_jinja_would(box, text):
    assert template(box, text) == template(box, "{# #}" + text)


def test_profile_logs_and_keeps_its_variables(box, capsys):
    box.options["log_level"] = "profile"
    assert template(box, "{% profile as 'map' %}{% set a = 1 %}{% endprofile %}{{ a }}") == "1"
    assert "map took" in capsys.readouterr().err


@given(st.text())
def test_quoted_text_loads_back(text):
    assert saltyaml.load(formats.yaml_dquote(text)) == saltyaml.load(formats.yaml_encode(text)) == text


def test_slow_libraries_are_imported_only_when_needed(box):
    box.tree("plain.sls", "a: test.nop\n")
    roots = [f"--file-root={box.folder}/salt", f"--pillar-root={box.folder}/pillar", "-c", str(box.folder)]
    argv = [sys.executable, "-X", "importtime", "-m", "natron", "call", "--local", *roots, "state.apply", "plain"]
    cold, warm = (subprocess.run(argv, capture_output=True, text=True, check=True).stderr for _ in range(2))
    assert "yaml.parser" in cold
    assert "jinja2" not in cold
    assert "yaml.parser" not in warm
