import signal

import pytest

pytest_plugins = ["in_beds", "recording", "selection"]

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it, and so would our children


@pytest.fixture
def box(tmp_path, monkeypatch):
    from box import Box

    return Box(tmp_path, monkeypatch)


try:
    from hypothesis import settings
except ImportError:  # The Windows bed has no Hypothesis.
    pass
else:
    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
    settings.register_profile("thorough", deadline=None, max_examples=5000, database=None)
    settings.load_profile("seeded")
