"""The configuration: what is reported, and what is refused."""

import pytest

from natron.errors import Error
from natron.fleet.access import throttle
from natron.fleet.access.policy import Policy
from natron.fleet.access.user import User
from natron.fleet.rules import Call
from natron.web import settings


def allows(policy, user, family, function, groups=()):
    return User(user, user, "pam", [policy.written(user, groups)]).compiled({}).may(family, Call(function))


def test_a_module_rule_stays_within_its_module():
    policy = Policy("external_auth:pam", {"ann": [{"@jobs": ["active|list_job"]}, "@key"]}, {})
    asked = ["jobs.active", "jobs.list_job", "jobs.list_jobs", "list_job", "key.accept", "keys.accept", "manage.up"]
    assert [it for it in asked if allows(policy, "ann", "runner", it)] == ["jobs.active", "jobs.list_job", "key.accept"]
    assert not allows(policy, "ann", "local", "key.accept")


def test_a_name_is_not_a_group():
    policy = Policy("external_auth:pam", {"ops%": [".*"]}, {})
    assert allows(policy, "ann", "local", "test.ping", ["ops"])
    assert not any(allows(policy, name, "local", "test.ping") for name in ("ops", "ops%"))


@pytest.mark.parametrize("permissive", [True, False])
def test_permissive_acl_gives_everyones_rules_to_the_named_too(permissive):
    policy = Policy("external_auth:pam", {"ann": ["test.echo"], "*": ["test.ping"]}, {}, permissive=permissive)
    assert allows(policy, "ann", "local", "test.ping") == permissive


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("*", "is not a regular expression"),
        (["test.ping"], "is neither a function nor a target"),
        ({"web* and": ["test.ping"]}, "the target is incomplete"),
        ({"N@none": ["test.ping"]}, "there is no nodegroup none"),
        ({"*": [{"cmd.run": {"arg": ["id"]}}]}, "the limits of cmd.run must be"),
        ({"*": [{"cmd.run": ["id"]}]}, "the limits of cmd.run must be"),
        ({"*": [{"state.apply": {"approval": True}}]}, "state.apply cannot wait for approval"),
        ({"@runner": [{"rollout.start": {"approval": "yes"}}]}, "must be true or false"),
    ],
)
def test_a_faulty_rule_stops_the_start(entry, complaint):
    with pytest.raises(Error, match=f"external_auth:pam:ann: .*{complaint}"):
        Policy("external_auth:pam", {"ann": [entry]}, {})


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"rest_cherrypy": {"port": "http"}}, "rest_cherrypy.port"),
        ({"rest_cherrypy": ["port"]}, "rest_cherrypy"),
        ({"token_expire": -1}, "token_expire"),
        ({"rest_cherrypy": {"api_acl": {"users": {"*": ["10.0.0.1"]}}}}, "api_acl is not supported"),
    ],
)
def test_a_faulty_option_stops_the_start(options, complaint):
    with pytest.raises(Error, match=complaint):
        settings.read(options)


def test_what_is_not_honoured_is_reported():
    options = {"rest_cherrypy": {"port": "8080", "host": None, "app": "/srv/ui"}, "netapi_enable_clients": ["local"]}
    options.update(external_auth={"django": {}, "pam": {"admin.*": [".*"]}}, keep_acl_in_token=True)
    chosen = settings.read(options)
    assert (chosen.http.host, chosen.http.port) == ("0.0.0.0", 8080)
    assert list(settings.warnings(options, chosen)) == [
        "the option rest_cherrypy:app is not supported, so it is ignored",
        "the option external_auth:django is not supported, so it is ignored",
        "the option keep_acl_in_token is not supported, so it is ignored",
        "external_auth:pam:admin.* is taken as a plain name, and not as a pattern",
    ]


def test_failed_logins_are_forgotten_after_a_minute(monkeypatch):
    monkeypatch.setattr(throttle.time, "monotonic", lambda: now)
    limit = throttle.Throttle(2)
    for now in (0, 30):  # noqa: B007
        limit.fail("one")
    assert (limit.is_spent("one"), limit.is_spent("other")) == (True, False)
    now = 61
    assert not limit.is_spent("one")
