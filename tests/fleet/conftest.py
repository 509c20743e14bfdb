import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


def rig_of(request, *minion_ids):
    from rig import Rig

    failures = request.session.testsfailed
    with Rig() as rig:
        yield rig.start(*minion_ids) if minion_ids else rig
        for daemon in rig.daemons if request.session.testsfailed > failures else ():
            print(f"--- {daemon.folder.name}\n{daemon.log()[-3000:] if daemon.process else ''}")


@pytest.fixture
def rig(request):
    """A fleet with nothing started."""
    yield from rig_of(request)


@pytest.fixture(scope="module")
def fleet(request):
    """A master with three minions, shared by the tests of a file."""
    yield from rig_of(request, "web1", "web2", "db1")
