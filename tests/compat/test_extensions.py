"""Salt's extensions on one host. `scripts/extensions` tries the real ones."""

import subprocess
import sys

import acme_extension
import pytest

from natron import beacons
from natron.errors import Error
from natron.runtime import job


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    (folder / "minion").write_text(f"natron_home: {folder}")
    words = ["add", "acme==1.0", "--wheels", acme_extension.wheels(folder / "wheels", "1.0", "2.0"), "-c", folder]
    done = subprocess.run([sys.executable, "-m", "natron", "extension", *words], capture_output=True, text=True)
    assert done.stdout.startswith("added saltext-acme 1.0\n"), done.stderr
    return folder


@pytest.fixture
def box(box, home, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    box.options["extension_dir"] = str(home / "extensions")
    return box


def test_each_kind_of_module_is_found(box, home):
    box.options.update(ext_pillar=[{"acme": "who"}], vault={"driver": "acme", "prefix": "key"})
    box.tree("_modules/own.py", "from saltext.acme.utils.words import loud\n\ndef hi():\n    return loud('hi')")
    assert [box.call("acme.shout", "a"), box.call("own.hi")] == ['["A", "web1.example.com"]', "HI"]
    assert [box.call("grains.get", "rack"), box.call("pillar.get", "who")] == [7, "web1.example.com"]
    assert box.call("sdb.get", "sdb://vault/a") == "key-a"
    assert list(box.apply("#!acme\nquiet")) == ["quiet"]
    assert next(beacons.parse(box.host(), "acme", []).open()) == [{"seen": True}]
    assert "acme.shout" in box.call("sys.list_functions", "acme")
    assert not list((home / "extensions").glob("*/salt-*"))
    assert not {"salt", "saltext"} & sys.modules.keys()


def test_a_returner_gets_its_settings(box):
    box.options.update({"acme.path": box.path("usual"), "other.acme": {"path": box.path("other")}})
    record = {"fun": "test.ping", "retcode": 0}
    job.send_to_returners(box.host(), ["acme"], {**record, "ret_config": "other", "ret_kwargs": {"end": "!"}})
    with pytest.raises(Error, match="no returner absent"):
        job.send_to_returners(box.host(), ["absent", "acme"], record)
    assert [box.read("usual"), box.read("other")] == ["test.ping.", "test.ping!"]


def test_built_in_names_win(box):
    box.options["ext_pillar"] = [{"cmd_json": """echo '{"source": "ours"}'"""}]
    assert [box.call("test.echo", "ours"), box.call("pillar.get", "source")] == ["ours", "ours"]
    assert box.call("grains.get", "kernel") != "replaced"
    assert box.call("test.added") == "added"


def test_a_broken_module_fails_alone(box):
    with pytest.raises(Error) as caught:
        box.call("broken.anything")
    assert "broken.py:2" in caught.value.describe()
    assert "does not provide salt.cloud" in caught.value.describe()


def test_a_state_that_ignores_test_mode_is_stopped_in_a_dry_run(box):
    assert box.state("acme.careless", name=box.path("made"), test=True)["result"] is None
    box.tree("main.sls", f"{box.path('made')}: acme.careless")
    assert "unknown" in box.natron("plan", str(box.folder / "salt"), "main").stdout.lower()
    assert not box.snapshot()
    assert box.state("acme.careless", name=box.path("made"))["result"] is True
    assert box.read("made") == "MADE"


def test_a_run_that_uses_no_extension_loads_nothing_for_them(box):
    def imported():
        argv = box.command("call", "--local", "test.ping")
        return subprocess.run([argv[0], "-X", "importtime", *argv[1:]], capture_output=True, text=True).stderr

    assert "natron.compat" not in imported()
    del box.options["extension_dir"]
    assert "natron.host.extensions" not in imported()


def test_upgrading_and_removing(box, home):
    box.options["extension_dir"] = str(own := box.folder / "extensions")
    wheels = str(home / "wheels")
    box.tree(
        "main.sls",
        f"""
        acme>=2: {{extension.installed: [wheels: {wheels}, reload_modules: true]}}
        {box.path("made")}: acme.careless
        """,
    )
    assert [each["result"] for each in box.call("state.apply", "main").values()] == [True, True]
    assert not box.state("extension.installed", name="saltext_acme>=1")["changes"]
    failed = box.natron("extension", "add", "acme==3", "--wheels", wheels)
    assert (failed.returncode, "pip could not get saltext-acme==3" in failed.stderr) == (1, True)
    (own / "saltext-torn").mkdir()
    listed = box.natron("extension", "list")
    assert listed.stdout.startswith("saltext-acme 2.0\n")
    assert (listed.returncode, "saltext-torn is left out" in listed.stderr) == (1, True)
    assert box.natron("extension", "remove", "torn").returncode == 0
    assert "not installed" in box.natron("extension", "remove", "../etc").stderr
    box.converges("extension.removed", name="acme")
    assert not list(own.iterdir())


@pytest.mark.parametrize(
    ("state", "folder"),
    [
        ("saltutil.sync_clouds", "clouds"),
        ("saltutil.sync_executors", "executors"),
        ("saltutil.sync_log_handlers", "log_handlers"),
        ("saltutil.sync_matchers", "matchers"),
        ("saltutil.sync_output", "output"),
        ("saltutil.sync_outputters", "output"),
        ("saltutil.sync_resources", "resources"),
        ("saltutil.sync_serializers", "serializers"),
        ("saltutil.sync_thorium", "thorium"),
        ("saltutil.sync_wrapper", "wrapper"),
    ],
)
def test_syncing_a_kind_that_is_not_loaded_fails_if_the_tree_has_one(box, state, folder):
    assert box.state(state, name="sync")["result"] is True
    box.tree(f"_{folder}/own.py", "")
    assert box.state(state, name="sync")["result"] is False


def test_syncing_a_kind_that_is_loaded_succeeds(box):
    box.tree("_tops/own.py", "")
    assert box.state("saltutil.sync_tops", name="sync")["result"] is True
