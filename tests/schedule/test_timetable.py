import time
from datetime import datetime, timedelta
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.errors import Error
from natron.schedule import definitions
from natron.schedule.time_formats import Moment

pytest.importorskip("cronsim")
pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs time zones")
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.fixture(autouse=True, scope="module")
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def runs(since, count, **options):
    """Return the first runs of a job from a local time on, with the function where it is another."""
    job = definitions.parse({"function": "f", **options}, {"tea": "Friday 4pm"})

    def every():
        now = datetime.fromisoformat(since).timestamp()
        for _ in range(100):
            if (now := job.next(now, now)) is None:
                return
            for function in job.functions_at(now, now):
                yield time.strftime("%a %H:%M", time.localtime(now)) + (f" {function}" if function != "f" else "")

    return ", ".join(islice(every(), count))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"hours": 1, "minutes": 30}, "Mon 13:30, Mon 15:00, Mon 16:30"),
        ({"when": "5:00pm"}, "Mon 17:00, Tue 17:00, Wed 17:00"),
        ({"when": ["Monday 9:00am", "tea"]}, "Fri 16:00, Mon 09:00, Fri 16:00"),
        ({"when": "2027-01-06T10:00:00Z"}, "Wed 11:00"),
        ({"once": "2027-01-05T01:02:03"}, "Tue 01:02"),
        ({"once": "1.1.2020", "once_fmt": "%d.%m.%Y"}, ""),
        ({"hours": 4, "range": {"start": "8:00am", "end": "5:00pm"}}, "Mon 16:00, Tue 08:00, Tue 12:00"),
        ({"hours": 4, "range": {"start": "8am", "end": "5pm", "invert": True}}, "Mon 20:00, Tue 00:00, Tue 04:00"),
        ({"hours": 4, "range": {"start": "11pm", "end": "1am"}}, "Tue 00:00, Wed 00:00, Thu 00:00"),
        ({"hours": 1, "until": "1/4/2027 2:30pm"}, "Mon 13:00, Mon 14:00"),
        ({"days": 1, "after": "Jan 6th 2027"}, "Wed 12:00, Thu 12:00, Fri 12:00"),
        (
            {"hours": 2, "skip_during_range": {"start": "1pm", "end": "3pm"}, "run_after_skip_range": True},
            "Mon 15:00, Mon 17:00, Mon 19:00",
        ),
        (
            {"hours": 2, "skip_during_range": {"start": "1pm", "end": "3pm"}, "skip_function": "g"},
            "Mon 14:00 g, Mon 16:00, Mon 18:00",
        ),
        (
            {
                "when": "5pm",
                "skip_explicit": [{"time": "2027-01-04T17:00:00"}],
                "run_explicit": [{"time": "2027-01-04T19:00:00"}],
            },
            "Mon 19:00, Tue 17:00, Wed 17:00",
        ),
        ({"hours": 1, "enabled": False}, ""),
    ],
)
def test_when_a_job_runs(options, expected):
    assert runs("2027-01-04 12:00", 3, **options) == expected


def test_cron_also_across_a_change_of_the_clocks():
    assert runs("2027-01-04 12:00", 2, cron="@weekly") == "Sun 00:00, Sun 00:00"
    assert runs("2027-01-04 12:00", 2, cron="*/20 9 * * 2") == "Tue 09:00, Tue 09:20"
    assert runs("2027-03-28 00:00", 2, cron="30 2 * * *") == "Sun 03:00, Mon 02:30"
    assert runs("2027-10-31 00:00", 2, cron="30 2 * * *") == "Sun 02:30, Mon 02:30"
    assert runs("2027-10-31 01:40", 5, cron="*/30 * * * *") == "Sun 02:00, Sun 02:30, Sun 02:00, Sun 02:30, Sun 03:00"


def test_a_faulty_job_is_named_and_the_others_stay():
    schedule = {
        "splay": 9,
        "good": {"function": "f", "seconds": 5, "maxruning": 2},
        "both": {"function": "f", "seconds": 5, "when": "5pm"},
        "unquoted": {"function": "f", "when": 1020},
    }
    jobs, problems = definitions.jobs(schedule, {}, {})
    assert {name: job.splay for name, job in jobs.items()} == {"good": (0, 9)}
    hints = {name: error.hint or error.message for name, error in problems}
    assert "maxrunning" in hints["good"]
    assert "exclude each other" in hints["both"]
    assert "in quotes" in hints["unquoted"]


@seeded
@given(
    st.datetimes(datetime(1980, 1, 1), datetime(2100, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M", "%m/%d/%Y %I:%M%p", "%A, %B %d %Y at %I:%M %p", "%d %b %Y %H:%M"]),
)
def test_a_time_is_read_as_it_was_written(moment, form):
    found = Moment.parse(moment.strftime(form))
    assert timedelta(0) <= moment - datetime.combine(found.day, found.clock) < timedelta(minutes=1)


WORDS = st.lists(st.sampled_from([*"0159:/-+*, TZ", "pm", "mon", "2027", "31", "99:99", "L"]), max_size=10).map("".join)
VALUES = st.recursive(
    WORDS | st.none() | st.integers() | st.floats() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["start", "end", "time"]), inner),
    max_leaves=4,
)


@seeded
@given(st.dictionaries(st.sampled_from(definitions.Job._fields), VALUES, max_size=2))
def test_any_job_is_refused_clearly_or_moves_forward(options):
    try:
        job = definitions.parse({"function": "f", **options}, {})
    except Error:
        return
    assert (job.next(1.8e9, 1.8e9) or 2e9) > 1.8e9
    assert job.functions_at(1.8e9, 1.8e9) in ([], job.function, [job.skip_function])
