"""pip and virtualenv, with wheels that are made here."""

import sys
import zipfile

import pytest


@pytest.fixture
def wheels(box):
    folder = box.folder / "wheels"
    folder.mkdir()
    for name, version in (("nt_one", "1.0"), ("nt_one", "2.0"), ("nt_two", "1.0")):
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            info = f"{name}-{version}.dist-info"
            wheel.writestr(f"{name}/__init__.py", version)
            extra = 'Provides-Extra: more\nRequires-Dist: nt-two; extra == "more"\n' * (name == "nt_one")
            wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{extra}")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
    return {"no_index": True, "find_links": str(folder)}


@pytest.mark.slow
def test_life_cycle(box, wheels, monkeypatch):
    env = str(box.folder / "env")
    box.tree("app/requirements.txt", "-r ../base.txt\n")
    box.tree("base.txt", "nt-one == 1.0\n")
    managed = {"name": env, "venv_bin": sys.executable, "requirements": "salt://app/requirements.txt", **wheels}
    moved = box.converges("virtualenv.managed", **managed)["changes"]["packages"]
    assert moved in ({"new": [f"nt{mark}one==1.0"], "old": ""} for mark in "-_")  # as this pip spells it
    cleared = box.state("virtualenv.managed", clear=True, test=True, **managed)["changes"]["cleared_packages"]
    assert moved["new"][0] in cleared
    assert box.state("pip.installed", name="NT.one < 2", bin_env=env, test=True)["result"] is True
    upgraded = box.converges(
        "pip.installed", name="both", pkgs=["nt-one", "nt-two"], upgrade=True, bin_env=env, **wheels
    )
    assert upgraded["changes"] == {"nt-one==2.0": "Installed", "nt-two==1.0": "Installed"}
    assert box.call("virtualenv.get_resource_content", env, "nt_one", "__init__.py") == "2.0"
    assert box.converges("pip.removed", name="nt-two", bin_env=env)["changes"] == {"nt-two": "Removed"}
    assert box.state("pip.installed", name="nt-two; python_version < '3'", bin_env=env, test=True)["result"] is True
    assert box.converges("pip.installed", name="nt-one[more]", bin_env=env, **wheels)["changes"] == {
        "nt-two==1.0": "Installed"
    }
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", wheels["find_links"])
    box.call("pip.install", "nt-one<2", bin_env=env)
    assert box.state("pip.uptodate", name="all", bin_env=env)["changes"] == {"nt-one==2.0": "Installed"}
    assert list(box.call("pip.list", "nt", env).values()) == ["2.0", "1.0"]
    box.check(rf"""
        pip.install nt-one==1.0 bin_env={env}
        pip.version {env} => ~ ^\d+\.\d
        pip.list_all_versions nt-one {env} => ['1.0', '2.0']
        pip.list_upgrades {env} => {{nt_one: '2.0 [wheel]'}}
        pip.upgrade_available nt-two {env} => false
        pip.upgrade {env} => {{changes: {{nt-one: {{old: '1.0', new: '2.0'}}}}, ...}}
        pip.uninstall nt-two bin_env={env} => {{retcode: 0, ...}}
        pip.is_installed nt-two {env} => false
        pip.freeze {env} => [nt_one==2.0, ...]
        virtualenv.get_site_packages {env} => ~ ^{env}/lib/.*/site-packages$
        virtualenv.get_distribution_path {env} nt-one => ~ ^{env}/lib/.*/site-packages$
        virtualenv.get_resource_path {env} nt_one data => ~ /site-packages/nt_one/data$
        state virtualenv.manage name={env} => {{result: true, changes: {{}}, ...}}
    """)


def test_a_password_stays_off_the_command_line_and_out_of_the_report(box):
    box.script("pip3", f'[ $1 = list ] && echo [] && exit; echo "$*" > {box.path("argv")}; echo $PIP_INDEX_URL; exit 1')
    outcome = box.state("pip.installed", name="app", index_url="https://ci:orchid@example.com/simple")
    assert (outcome["result"], box.read("argv")) == (False, "install -- app\n")
    assert "ci:<hidden>@example.com" in outcome["comment"]


def test_clear_spares_a_folder_that_is_no_environment(box):
    box.script("virtualenv", f'echo "$*" > {box.path("argv")}')
    box.write("app/data", "")
    box.call("virtualenv.create", box.path("app"), clear=True, python="python3.9")
    assert box.read("argv") == f"--python=python3.9 {box.path('app')}\n"
