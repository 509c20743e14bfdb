import os

import pytest

from natron.errors import Error
from natron.testing import formula, machines


def read(checkout, below="", **given):
    found = formula.read(str(checkout.folder / below), **{"states": [], "others": [], "pillars": [], **given})
    base = f"{checkout.folder.parent}/"
    return [[each.removeprefix(base) for each in part] for part in (found.roots, found.states, found.pillars)]


@pytest.mark.parametrize("below", ["", "app"])
def test_the_usual_checkout(checkout, below):
    assert read(checkout, below) == [["app-formula"], ["app"], []]
    checkout.write("pillar.example", "")
    checkout.write("other/init.sls", "")
    assert read(checkout, below) == [["app-formula"], ["app"], ["app-formula/pillar.example"]]
    for name in ("pillar/a.sls", "pillar/b.sls", "big/pillar/top.sls", "big/pillar/c.sls", "big/states/early.sls"):
        checkout.write(f"test/salt/{name}", "")
    roots, _, pillars = read(checkout, below)
    assert roots == ["app-formula", "app-formula/test/salt/big/states"]
    assert pillars == [f"app-formula/test/salt/{name}" for name in ("pillar/a.sls", "pillar/b.sls", "big/pillar")]


def test_a_tree_has_its_top_file_and_pillar(checkout):
    checkout.write("site/salt/top.sls", "")
    checkout.write("site/pillar/top.sls", "")
    assert read(checkout, "site") == [["app-formula/site/salt"], [], ["app-formula/site/pillar"]]


def test_dependencies_are_found_beside_it_or_named(checkout):
    checkout.write("FORMULA", "name: app\r\ndependencies: db, web-formula\r\n")
    checkout.write("../db-formula/FORMULA", "dependencies: [app, base]")
    checkout.write("../base/base/init.sls", "")
    with pytest.raises(Error) as raised:
        read(checkout)
    assert "FORMULA:2: error: the formula web-formula is needed" in raised.value.describe()
    elsewhere = checkout.write("../vendor/x/web/init.sls", "").parent.parent
    assert read(checkout, others=[str(elsewhere)])[0] == ["app-formula", "vendor/x", "db-formula", "base"]


def test_what_is_unclear_or_absent_is_refused(checkout):
    checkout.write("two/a/init.sls", "")
    checkout.write("two/b/init.sls", "")
    assert "name one after the folder: a, b" in checkout.test("./two", status=1)
    assert "there is no pillar nothing.sls" in checkout.test("--pillar", "nothing.sls", status=1)
    assert "--engine needs --image" in checkout.test("--engine", "docker", status=64)


def test_an_ordinary_user_is_told_what_would_work(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(Error, match="only root on Linux") as raised:
        machines.Copy([], None, network=False)
    assert "--image" in raised.value.hint
