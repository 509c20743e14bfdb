"""Beacons on the real machine, one round at a time. The payloads are those of Salt 3008.4."""

import os
import sys
import time
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron import beacons
from natron.beacons.loop import BeaconLoop
from natron.errors import Error

pytestmark = pytest.mark.skipif(sys.platform != "linux" or sys.version_info < (3, 11), reason="needs a minion")


@pytest.fixture
def watch(box):
    """Set the beacons, and return what makes a round."""

    def watch(**entries):
        rounds.set(box.host(), entries)
        return lambda: list(rounds.make())

    with closing(BeaconLoop()) as rounds:
        yield watch


def changes(events):
    return [(os.path.basename(event["path"]), event["change"]) for _, event in events]


def test_gauges(watch):
    look = watch(
        load=[{"averages": {"1m": [9999, 99999]}}],
        calm=[{"beacon_module": "load"}, {"averages": {"5m": [0, 9999]}}],
        memusage=[{"percent": "0%"}, {"interval": 3600}],
        swapusage=[{"percent": 101}],
        diskusage=[{"/": "0%"}, {"/proc": "1%"}],
        status=[{"meminfo": ["MemTotal"]}, {"run_once": True}],
        ps=[{"processes": {"no-such": "stopped", "none-such": "running"}}],
    )
    events = dict(look())
    assert list(events.pop("load/")) == ["1m", "5m", "15m"]
    assert 0 < events.pop("memusage/")["memusage"] < 100
    assert events.pop("diskusage/")["mount"] == "/"
    assert events.pop("ps/") == {"no-such": "Stopped"}
    assert [list(event["data"]["meminfo"]) for event in events.values()] == [["MemTotal"]]
    assert [tag for tag, _ in look()] == ["load/", "diskusage/", "ps/"]


def test_a_service_is_told_of_when_it_has_changed_for_long_enough(box, watch, monkeypatch):
    box.tree("_modules/service.py", f"import os\ndef status(name): return os.path.exists('{box.work}/up')")
    quick = {"onchangeonly": True, "uncleanshutdown": box.write("pid", "")}
    look = watch(service=[{"services": {"a": quick, "b": {"onchangeonly": True, "emitatstartup": False, "delay": 60}}}])
    assert look() == [("service/a", {"a": {"running": False, "uncleanshutdown": True}, "service_name": "a"})]
    assert look() == []
    box.write("up", "")
    assert look() == [("service/a", {"a": {"running": True}, "service_name": "a"})]
    monkeypatch.setattr(time, "monotonic", lambda clock=time.monotonic: clock() + 60)
    assert ([tag for tag, _ in look()], look()) == (["service/b"], [])


def test_inotify_in_a_folder(box, watch):
    box.write("old/file", "")
    exclude = [box.path("skip"), "*.swp", {r"\d$": {"regex": True}}]
    look = watch(inotify=[{"files": {str(box.work): {"recurse": True, "auto_add": True, "exclude": exclude}}}])
    assert look() == []
    for name in ("old/file", "skipped", "a.swp", "a1"):
        box.write(name, "x")
    (box.work / "new").mkdir()
    events = look()
    assert events[0] == (f"inotify/{box.work}", {"path": box.path("old/file"), "change": "IN_MODIFY"})
    assert set(changes(events)) == {("file", "IN_MODIFY"), ("new", "IN_CREATE|IN_ISDIR")}
    box.write("new/inner", "")
    assert changes(look()) == [("inner", "IN_CREATE")]


def test_inotify_stays_with_the_path_of_a_file(box, watch):
    look = watch(inotify=[{"files": {box.path("conf"): {"mask": ["close_write"]}}}])
    look()
    box.write("conf", "appears")
    look()
    os.replace(box.write("draft", "replaces"), box.path("conf"))
    assert changes(look()) == [("conf", "IN_IGNORED")]
    os.rename(box.path("conf"), box.path("rotated"))
    box.write("conf", "anew")
    look()
    box.write("rotated", "unwatched")
    box.write("conf", "edited")
    assert changes(look()) == [("conf", "IN_CLOSE_WRITE")]


def test_a_state_run_between_two_rounds_is_not_told_of(box, watch):
    look = watch(inotify=[{"files": {str(box.work): {"mask": "create"}}}, {"disable_during_state_run": True}])
    look()
    assert box.state("file.managed", name=box.path("ours"), contents="x")["changes"]
    assert look() + look() == []
    box.write("theirs", "")
    assert changes(look()) == [("theirs", "IN_CREATE")]


def test_a_log_is_followed_from_its_end_and_through_rotation(box, watch):
    look = watch(log=[{"file": box.write("log", "ERR old\n")}, {"tags": {"bad": {"regex": "ERR"}}}])
    assert look() == []
    box.write("log", "ERR old\nfine\nERR new\nERR ha")
    assert look() == [("log/bad", {"match": "yes", "raw": "ERR new", "error": ""})]
    os.replace(box.write("next", "ERR rotated, and longer than the other was\n"), box.path("log"))
    assert [event["raw"][:11] for _, event in look()] == ["ERR rotated"]


def test_the_trees_own_beacons_fail_alone(box, watch, capsys):
    source = """
        def validate(config):
            return "bad" not in config[1], "it is bad"
        def beacon(config):
            __context__["looks"] = __context__.get("looks", 0) + 1
            return [{"tag": "t", "config": config, "looks": __context__["looks"]}]
        """
    box.tree("_beacons/mine.py", source)
    box.tree("_beacons/broken.py", "def beacon(config): 1 / 0")
    mine = {"beacon_module": "mine"}
    look = watch(broken=[], refused=[mine, {"bad": 1}], other=[mine, {"a": 1}, {"interval": 0}])
    look()
    assert look() == [("other/t", {"config": [mine, {"a": 1}, {"_beacon_name": "other"}], "looks": 2})]
    log = capsys.readouterr().err
    assert log.count("broken.py:1: warning: the beacon broken: ZeroDivisionError") == log.count("it is bad") == 1


KEYS = st.sampled_from(
    "averages 1m percent files /a ( mask exclude regex services processes tags file delay interval time".split()  # noqa: SIM905
)
VALUES = st.recursive(
    KEYS | st.none() | st.integers(), lambda it: st.lists(it) | st.dictionaries(KEYS, it), max_leaves=6
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(name=st.sampled_from(sorted(beacons.BUILT_IN)), entry=VALUES)
def test_any_configuration_is_taken_or_refused_clearly(box, name, entry):
    with suppress(Error):
        assert beacons.parse(box.host(), name, entry).settings.beacon_module is None
