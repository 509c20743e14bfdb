"""The functions and states for schedules and beacons, with no minion running."""

import pytest

from natron.errors import Error
from natron.schedule.stored import Changes


def restart(box, kind):
    Changes(box.host().folders.state, kind).revert()


def listed(box, kind="schedule"):
    return box.call(f"{kind}.list", return_yaml=False)


def test_the_schedule_states_converge(box, capsys):
    job = {"name": "j", "function": "cmd.run", "job_args": ["date"]}
    assert box.converges("schedule.present", **job, hours=1)["changes"] == {"j": "added"}
    assert "no minion is running" in capsys.readouterr().err
    assert box.converges("schedule.present", **job, hours=2)["changes"]["j"]["old"]["hours"] == 1
    box.converges("schedule.disabled", name="j")
    assert box.call("schedule.list", show_disabled=False) == "schedule: {}\n"
    box.converges("schedule.enabled", name="j")
    usual = {"name": "j", "enabled": True, "jid_include": True, "maxrunning": 1}
    assert listed(box) == {"j": {"function": "cmd.run", "args": ["date"], "hours": 2, **usual}}
    box.converges("schedule.absent", name="j")
    assert not box.state("schedule.enabled", name="j")["result"]
    assert "is not a time" in box.state("schedule.present", **job, when="teatime")["comment"]


def test_what_lasts_past_a_restart(box):
    box.options["schedule"] = {"configured": {"function": "test.ping", "hours": 1}}
    box.call("schedule.delete", "configured")
    box.call("schedule.add", "lasting", function="test.ping", hours=1)
    box.call("schedule.add", "passing", function="test.ping", hours=1, persist=False)
    box.call("schedule.add", "imagined", function="test.ping", hours=1, test=True)
    box.call("beacons.add", "memusage", [{"percent": "90%"}])
    box.call("beacons.save")
    box.call("beacons.add", "swapusage", [{"percent": "90%"}])
    assert (list(listed(box)), list(listed(box, "beacons"))) == (["lasting", "passing"], ["memusage", "swapusage"])
    restart(box, "schedule")
    restart(box, "beacons")
    assert (list(listed(box)), list(listed(box, "beacons"))) == (["lasting"], ["memusage"])
    assert (box.folder / "home/state/schedule.json").stat().st_mode & 0o77 == 0


def test_the_pillars_jobs_are_beneath_the_configuration_and_not_ours_to_change(box):
    box.pillar("schedule: {given: {function: test.ping, hours: 1}, both: {function: test.ping, hours: 1}}")
    box.options["schedule"] = {"both": {"function": "test.ping", "hours": 2}}
    assert {name: job["hours"] for name, job in listed(box).items()} == {"given": 1, "both": 2}
    with pytest.raises(Error, match="set in the pillar"):
        box.call("schedule.disable_job", "given")
    box.call("schedule.purge")
    box.call("schedule.disable")
    assert (set(listed(box)), box.call("schedule.is_enabled")) == ({"enabled", "given"}, False)


def test_the_schedule_functions(box):
    assert box.call("schedule.add", "j", function="test.ping", when="5pm", splay=5)["changes"] == {"j": "added"}
    assert not box.call("schedule.add", "j", function="test.ping")["result"]
    assert "splay" not in box.call("schedule.modify", "j", when="6pm")["changes"]["j"]["new"]
    box.call("schedule.postpone_job", "j", "2030-01-01T18:00:00", "2030-01-01T19:00:00")
    assert box.state("schedule.present", name="j", function="test.ping", when="6pm")["changes"] == {}
    assert box.call("schedule.is_enabled", "j")["run_explicit"][0]["time"] == "2030-01-01T19:00:00"
    with pytest.raises(Error, match="no minion is running"):
        box.call("schedule.run_job", "j")
    box.folder.joinpath("home/state/schedule.json").write_text('{"format": 2}')
    with pytest.raises(Error, match="later release"):
        listed(box)


def test_the_beacon_states_converge(box):
    beacon = {"name": "memory", "beacon_module": "memusage", "interval": 5}
    box.converges("beacon.present", **beacon, percent="90%")
    assert box.converges("beacon.present", **beacon, percent="90%", save=True)["changes"] == {"memory": "saved"}
    box.converges("beacon.disabled", name="memory")
    assert listed(box, "beacons")["memory"][-1] == {"enabled": False}
    assert box.state("beacon.present", **beacon, percent="90%", enable=False)["changes"] == {}
    box.converges("beacon.enabled", name="memory")
    box.converges("beacon.absent", name="memory")
    assert "not a percentage" in box.state("beacon.present", **beacon, percent="much")["comment"]
    assert "did you mean memusage" in box.state("beacon.present", name="memusag")["comment"]
