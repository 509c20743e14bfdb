"""Folders of `pillar_roots` and `file_roots` that are configured and are not there."""

import os

import pytest

from natron.config import roots, with_defaults
from natron.config.common import Options
from natron.errors import Error
from natron.remote.site import Site
from natron.remote.snapshot import Sources


def warnings(box):
    return [each.message for each in roots.warnings(with_defaults(box.options))]


def test_no_state_runs_once_a_folder_of_the_pillar_has_gone(box):
    box.tree("app.sls", f"{box.path('f')}: {{file.managed: [contents: {{{{ pillar.get('port', 'usual') }}}}]}}")
    box.pillar("a: 1")
    box.options["pillar_roots"]["prod"] = [box.path("prod")]
    assert box.call("pillar.items") == {"a": 1}
    os.mkdir(box.path("prod"))
    assert box.call("pillar.items") == {"a": 1}
    os.rmdir(box.path("prod"))
    assert f"{box.path('prod')} of pillar_roots does not exist" in str(box.call("state.apply", "app"))
    assert box.snapshot() == {}
    assert box.call("pillar.items", pillarenv="base") == {"a": 1}


def test_a_folder_that_was_never_there_only_warns_unless_it_is_a_broken_link(box):
    box.pillar("a: 1")
    for key in ("file_roots", "pillar_roots"):
        box.options[key]["base"] += [box.path("local"), box.path("optiona[l]")]
    assert box.host().pillar == {"a": 1}
    assert warnings(box) == [
        f"the folder {box.path('local')} of {it}_roots does not exist" for it in ("file", "pillar")
    ]
    os.symlink("unmounted", box.path("local"))
    with pytest.raises(Error, match="local of pillar_roots cannot be opened"):
        box.call("pillar.items")


def test_the_default_folders_may_be_absent(box, monkeypatch):
    usual = Options.declared["pillar_roots"].default
    monkeypatch.setitem(usual, "base", [box.path("pillar"), box.path("spm")])
    del box.options["pillar_roots"]
    os.mkdir(box.path("pillar"))
    assert box.host().pillar == {}
    os.rmdir(box.path("pillar"))
    assert (box.host().pillar, warnings(box)) == ({}, [])
    box.options["pillar_roots"] = {"base": [box.path("pillar")]}
    assert (box.host().pillar, len(warnings(box))) == ({}, 1)


def test_a_root_that_is_named_after_the_environment_needs_the_folder_above(box):
    box.options.update(pillar_roots={"__env__": [box.path("pillars/__env__")]}, pillarenv="new")
    os.mkdir(box.path("pillars"))
    assert (box.call("pillar.items"), warnings(box)) == ({}, [])
    os.rmdir(box.path("pillars"))
    with pytest.raises(Error, match="pillars of pillar_roots does not exist"):
        box.call("pillar.items")


def test_no_snapshot_is_taken_without_the_pillar(box):
    box.options["pillar_roots"] = {"base": [box.path("disk")]}
    os.symlink("unmounted", box.path("disk"))
    folders = box.host().folders
    with pytest.raises(Error, match="disk of pillar_roots cannot be opened"):
        Sources(Site(box.options, folders), box.options, folders).copy_to(box.path("snapshot"))


def test_the_warning_names_the_line(box):
    box.write("minion", f"id: web1\nfile_roots: {{base: [{box.path('typo')}]}}\n")
    done = box.natron("call", "--local", "-c", str(box.work), "test.ping")
    assert (done.returncode, f"minion:2: warning: the folder {box.path('typo')} of" in done.stderr) == (0, True)
