import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from natron.errors import Error
from natron.runtime import job, lookup

MANUAL = Path(__file__).parents[2] / "docs" / "extending.md"


def test_salt_and_utils_are_visible_to_the_tree_alone(box):
    installed = find_spec("salt")
    box.tree("_utils/naming/__init__.py", "from .case import loud")
    box.tree("_utils/naming/case.py", "def loud(text):\n    return text.upper()")
    box.tree(
        "_modules/site.py",
        """\
        import naming
        import salt.utils.json
        from salt.utils import platform
        from salt.utils.versions import LooseVersion

        def probe():
            return salt.utils.json.dumps([naming.loud("é"), platform.is_proxy(), LooseVersion("1.10") > "1.9"])
        """,
    )
    assert box.call("site.probe") == '["É", false, true]'
    assert find_spec("salt") == installed
    assert not {"salt", "naming"} & sys.modules.keys()


def test_a_module_calls_through_salts_caller_and_sets_its_status(box):
    box.tree(
        "_modules/site.py",
        """\
        import salt.client

        def probe():
            __context__["retcode"] = 3
            return salt.client.Caller().cmd("test.echo", "hello")
        """,
    )
    assert job.call(box.host(), "site.probe", [], {}) == job.Return("hello", 3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ndef oops(:\n", "SyntaxError"),
        ("\nimport salt.cloud\n", "does not provide salt.cloud"),
        ("\nexit(1)", "SystemExit"),
    ],
)
def test_a_broken_module_is_explained_with_its_line(box, text, words):
    file = box.tree("_modules/broken.py", text)
    with pytest.raises(Error) as caught:
        box.call("broken.anything")
    assert f"{file}:2" in caught.value.describe()
    assert words in caught.value.describe()


def test_a_broken_replacement_of_a_built_in_module_is_warned_of(box, capsys):
    box.tree("_modules/hashutil.py", "1 / 0")
    assert box.call("hashutil.base64_b64encode", "a") == "YQ=="
    assert "hashutil.py:1" in capsys.readouterr().err


def test_modules_that_are_not_asked_for_do_not_run(box):
    box.tree("_modules/idle.py", f"open({box.path('ran')!r}, 'w').close()\ndef __virtual__():\n    return True")
    assert box.call("test.ping") is True
    assert not os.path.exists(box.path("ran"))


def test_a_replacement_can_call_the_built_in_function(box):
    text = "import salt.modules.test\n__virtualname__ = 'test'\n__virtual__ = lambda: True\n"
    box.tree("_modules/mine_too.py", text + "def echo(text):\n    return salt.modules.test.echo(text) * 2")
    assert box.call("test.echo", "a") == "aa"


def test_exceptions_keep_the_types_that_modules_catch(box):
    box.tree("_modules/inner.py", "def fail():\n    raise ValueError('own')")
    box.tree(
        "_modules/outer.py",
        """\
        from salt.exceptions import CommandExecutionError

        def probe():
            try:
                __salt__["inner.fail"]()
            except ValueError:
                try:
                    __salt__["hashutil.digest"]("a", "nope")
                except CommandExecutionError as error:
                    return error.strerror
        """,
    )
    assert box.call("outer.probe") == "nope is not a hash algorithm"
    with pytest.raises(Error) as caught:
        box.call("inner.fail")
    assert (caught.value.message, caught.value.where.line) == ("ValueError: own", 2)


def test_what_a_module_logs_has_its_secrets_hidden(box, capsys):
    box.pillar("token: orchid")
    text = "import logging\nlog = logging.getLogger(__name__)\n"
    box.tree("_modules/chatty.py", text + "def say():\n    log.trace('x')\n    log.error('%s!', __pillar__['token'])")
    box.call("chatty.say")
    assert capsys.readouterr().err == "error: <hidden>!\n"


def test_a_dry_run_reaches_the_states_that_a_state_calls(box):
    box.tree("_states/note.py", "def kept(name):\n    return __states__['file.managed'](name, contents='hi')")
    box.converges("note.kept", name=box.path("note"))
    assert box.read("note") == "hi\n"


def test_a_failing_grain_fails_alone(box, capsys):
    box.tree("_grains/site.py", "def bad():\n    return 1 / 0\ndef good(grains):\n    return {'k': grains['kernel']}")
    assert box.call("grains.get", "k") == box.call("grains.get", "kernel")
    assert "site.py:2" in capsys.readouterr().err


@pytest.mark.parametrize("module", ["def role():\n    return 1 / 0", "\nimport absent_library"])
def test_no_state_runs_without_a_grain_that_the_host_has_had(box, module):
    box.tree("_grains/site.py", module)
    assert box.apply("a: test.nop")["a"]["result"]  # nothing here can depend on it yet
    box.tree("_grains/site.py", "def role():\n    return {'role': 'db'}")
    assert box.call("grains.get", "role") == "db"
    box.tree("_grains/site.py", module)
    [message] = box.refusal(f"{box.path('a')}: file.touch")
    assert "site.py:2: error: a grain failed" in message
    assert box.snapshot() == {}
    box.options["grains_must_succeed"] = False
    assert box.apply("a: test.nop")["a"]["result"]


def test_a_pillar_module_sees_the_pillar_so_far(box):
    box.pillar("a: 1")
    box.tree("_pillar/more.py", "def ext_pillar(minion_id, pillar, step):\n    return {minion_id: pillar['a'] + step}")
    box.options["ext_pillar"] = [{"more": {"step": 2}}]
    assert box.host().pillar == {"a": 1, "web1.example.com": 3}


@pytest.fixture
def installed_marker(box, monkeypatch):
    text = MANUAL.read_text(encoding="utf-8")
    box.write("site/acme_marker.py", re.search(r"```python\n(# acme_marker.py.*?)```", text, re.DOTALL)[1])
    group, entry = re.search(r'\[project.entry-points."(.*)"\]\n(.*)', text).groups()
    box.write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
    box.write("site/acme-1.dist-info/entry_points.txt", f"[{group}]\n" + entry.replace('"', ""))
    monkeypatch.syspath_prepend(box.path("site"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    lookup._installed.cache_clear()
    lookup._module.cache_clear()
    yield
    sys.modules.pop("acme_marker", None)
    lookup._installed.cache_clear()
    lookup._module.cache_clear()


@pytest.mark.usefixtures("installed_marker")
def test_the_native_state_of_the_manual(box):
    box.converges("marker.present", name=box.path("release"), text=42)
    assert box.read("release") == "42\n"


@pytest.mark.usefixtures("installed_marker")
def test_an_installed_state_that_cannot_be_imported_fails_alone(box):
    box.write("site/acme_marker.py", "import nothere")
    outcomes = box.apply("broken: marker.present\nsound: test.nop")
    assert [each["result"] for each in outcomes.values()] == [False, True]
    assert "acme_marker cannot be imported: ModuleNotFoundError" in outcomes["broken"]["comment"]
    assert "test.nop" in list(box.host().states)


SQL_SOURCE = """
    import contextlib, sqlite3
    from salt.pillar.sql_base import SqlBaseExtPillar

    class Source(SqlBaseExtPillar):
        @contextlib.contextmanager
        def _get_cursor(self):
            with contextlib.suppress(sqlite3.Error):
                yield sqlite3.connect(":memory:").cursor()

    def ext_pillar(minion_id, pillar, *args, **kwargs):
        return Source().fetch(minion_id, pillar, *args, **kwargs)
    """
ROWS = "select 'a' as x, 'b' as y, 1 as z where ? != '' union all select 'a', 'b', null"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"a": {"b": None}}),
        ({"ignore_null": True}, {"a": {"b": 1}}),
        ({"as_list": True}, {"a": {"b": [1, None]}}),
        ({"depth": 1}, {"a": {"y": "b", "z": None}}),
    ],
)
def test_a_pillar_from_sql(box, settings, expected):
    box.tree("_pillar/sql.py", SQL_SOURCE)
    box.options["ext_pillar"] = [{"sql": {"db": {"query": ROWS, **settings}}}]
    assert box.call("pillar.get", "db") == expected


def test_a_query_that_fails_leaves_no_partial_pillar(box):
    box.tree("_pillar/sql.py", SQL_SOURCE)
    box.options["ext_pillar"] = [{"sql": [ROWS, "select nothing from nowhere"]}]
    with pytest.raises(Error, match="a query has failed"):
        box.call("pillar.get", "a")


@pytest.mark.parametrize("result", [True, None, False])
def test_the_parts_of_a_state_count_as_its_own(box, result):
    source = """
        def whole(name, part):
            parts = [{"result": part, "changes": {"mode": "0600"}, "comment": "b", "low": {}}]
            return {"name": name, "result": True, "changes": {}, "comment": "a", "sub_state_run": parts}
        """
    box.tree("_states/own.py", source)
    outcome = box.state("own.whole", name="x", part=result, test=True)
    assert (outcome["result"], outcome["changes"], outcome["comment"]) == (result, {"mode": "0600"}, "a\nb")
