"""Jinja is imported with stand-ins for the modules that it seldom uses. Only a new process shows that."""

import json
import subprocess
import sys


def test_filters_that_need_a_postponed_module_work(box):
    template = """
        {{ 'a b' | urlencode }} {{ [7] | random }} {{ {'a': 1} | tojson }} {{ ('a' | attr('upper'))() }}
        {{ '10.0.0.1' | is_ip }} {{ ('a' | md5)[:4] }} {{ [7] | random_sample(1) }} {{ lipsum(1) | length > 0 }}
    """
    box.tree("text", template)
    for _ in ("compiled now", "from the cache"):
        done = box.natron("call", "--local", "--out=json", "cp.get_template", "salt://text", box.path("out"))
        assert json.loads(done.stdout) == {"local": box.path("out")}
        assert box.read("out").split() == ["a%20b", "7", '{"a":', "1}", "A", "True", "0cc1", "[7]", "True"]


def test_a_cached_template_needs_no_compiler(box):
    box.tree("text", "{{ 1 + 1 }}")
    words = box.command("call", "--local", "cp.get_template", "salt://text", box.path("out"))[1:]
    cold, warm = (subprocess.run([sys.executable, "-X", "importtime", *words], capture_output=True) for _ in range(2))
    for module in (b" jinja2.compiler\n", b" jinja2.lexer\n", b" jinja2.parser\n"):
        assert (module in cold.stderr, module in warm.stderr) == (True, False)
    assert box.read("out") == "2"


def test_the_trees_own_python_gets_all_of_jinja(box):
    box.tree("_modules/own.py", "import jinja2\ndef render(): return jinja2.Template('{{ 1 + 1 }}').render()\n")
    box.tree("text", "{{ salt['own.render']() }}")
    for _ in ("compiled now", "from the cache"):
        box.write("out", "")
        box.natron("call", "--local", "cp.get_template", "salt://text", box.path("out"))
        assert box.read("out") == "2"
