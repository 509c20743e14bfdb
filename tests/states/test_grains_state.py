import pytest

from natron import saltyaml


@pytest.fixture
def stored(box):
    box.options["config_dir"] = box.path("etc")
    box.write("etc/grains", "roles: [web]\napp: {port: 1, user: www}\nsingle: one\n")
    return lambda: saltyaml.load(box.read("etc/grains"))


@pytest.mark.parametrize(
    ("function", "arguments", "key", "expected"),
    [
        ("present", {"name": "app:port", "value": 2}, "app", {"port": 2, "user": "www"}),
        ("present", {"name": "app", "value": 2, "force": True}, "app", 2),
        ("absent", {"name": "single"}, "single", None),
        ("absent", {"name": "app:port", "destructive": True}, "app", {"user": "www"}),
        ("absent", {"name": "single", "destructive": True}, "single", "gone"),
        ("list_present", {"name": "roles", "value": ["web", "db"]}, "roles", ["web", "db"]),
        ("list_present", {"name": "new:list", "value": "a"}, "new", {"list": ["a"]}),
        ("list_absent", {"name": "roles", "value": "web"}, "roles", []),
        ("append", {"name": "single", "value": "two", "convert": True}, "single", ["one", "two"]),
    ],
)
def test_converges(box, stored, function, arguments, key, expected):
    others = {name: value for name, value in stored().items() if name != key}
    box.converges(f"grains.{function}", **arguments)
    after = stored()
    assert (after.pop(key, "gone"), after) == (expected, others)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("present", {"name": "app", "value": 2}),
        ("present", {"name": "single:below", "value": 2}),
        ("absent", {"name": "roles"}),
        ("list_present", {"name": "single", "value": 2}),
        ("append", {"name": "nope", "value": 2}),
        ("exists", {"name": "nope"}),
    ],
)
def test_refuses_and_loses_nothing(box, stored, function, arguments):
    before = stored()
    assert box.state(f"grains.{function}", **arguments)["result"] is False
    assert stored() == before
