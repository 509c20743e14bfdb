"""What every provider must do, whichever program is behind it."""


def check_service(box, name, process_id):
    """`name` is installed, stopped and disabled. `process_id()` tells one start of it from another."""
    assert box.state("service.running", name="nt-missing")["result"] is False
    assert box.state("service.dead", name="nt-missing")["result"] is True
    assert name in box.call("service.get_all")

    box.converges("service.running", name=name)
    assert (box.call("service.status", name), box.call("service.enabled", name)) == (True, False)
    first = process_id()
    box.converges("service.enabled", name=name)
    assert process_id() == first

    sls = f"cause: test.succeed_with_changes\n{name}: {{service.running: [watch: [test: cause]]}}"
    assert box.apply(sls)[name]["changes"] == {name: True}
    assert process_id() != first

    box.converges("service.dead", name=name, enable=False)
    assert (box.call("service.status", name), box.call("service.enabled", name)) == (False, False)


def check_packages(box, old, new):
    """The repository has `tiny` in the versions `old` and `new`, and it is not installed."""
    failed = box.state("pkg.installed", name="several", pkgs=["nt-nowhere", "tiny"])
    assert (failed["result"], failed["changes"]) == (False, {})
    assert "nt-nowhere" in failed["comment"]

    assert box.converges("pkg.installed", name="tiny", version=old)["changes"] == {"tiny": {"old": "", "new": old}}
    assert box.call("pkg.list_upgrades") == {"tiny": new}
    assert box.converges("pkg.latest", name="tiny")["changes"] == {"tiny": {"old": old, "new": new}}
    assert box.converges("pkg.installed", name="tiny", version=f"<{new}")["changes"]["tiny"]["new"] == old
    assert box.state("pkg.uptodate", name="none", pkgs=[])["changes"] == {}
    assert box.converges("pkg.uptodate", name="all")["changes"]["tiny"]["new"] == new
    assert box.converges("pkg.removed", name="tiny")["changes"] == {"tiny": {"old": new, "new": ""}}
    assert box.call("pkg.version", "tiny") == ""
