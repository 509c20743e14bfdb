"""What a change of the tree and the pillar will do to every host, found without contacting any.

Each revision is read by processes of its own, which the kernel shuts in, since it may be anybody's pull request. They
see it at the same path, and say what each host's states are. Only their word, as JSON, comes back to be compared.
"""

from __future__ import annotations

import json
import os
import pickle
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from natron.diff.site import Task, python_path
from natron.errors import Error
from natron.host import Host
from natron.util.data import Data

_HOSTS_WORTH_A_PROCESS = 200
_SECONDS, _SECONDS_A_HOST = 300, 2
_START = "import sys; sys.path[:] = sys.argv[3:]; from natron.diff.worker import main; main(*sys.argv[1:3])"


def read(host: Host, tasks: Sequence[Task], scratch: str) -> list[list[Data]]:
    """Return the answers to each task, whose hosts are shared out among the processors."""
    count = len(tasks[0].subjects)
    parts = max(1, min(len(os.sched_getaffinity(0)) // len(tasks), count // _HOSTS_WORTH_A_PROCESS))
    with ThreadPoolExecutor(parts * len(tasks)) as pool:
        started = [
            [pool.submit(_run, host, task._replace(subjects=each), scratch) for each in _split(task.subjects, parts)]
            for task in tasks
        ]
        return [[each.result() for each in futures] for futures in started]


def _split(subjects: Mapping[str, Data], parts: int) -> list[dict[str, Data]]:
    """Neighbours by name are likely to share their renders."""
    names, size = sorted(subjects), -(-len(subjects) // parts)
    return [{name: subjects[name] for name in names[start : start + size]} for start in range(0, len(names), size)]


def _run(host: Host, task: Task, scratch: str) -> Data:
    folder = tempfile.mkdtemp(dir=scratch)
    os.mkdir(root := os.path.join(folder, "root"))
    result, seconds = os.path.join(folder, "result"), _SECONDS + _SECONDS_A_HOST * len(task.subjects)
    # A new program, since a copy of this one would have the configuration's secrets in its memory.
    argv = [sys.executable, "-I", "-S", "-X", "utf8", "-c", _START, root, result, *python_path()]
    host.run(argv, stdin=pickle.dumps(task), clean_env=True, cwd="/", timeout=seconds, label="reading the tree")
    try:
        with open(result, encoding="ascii") as stream:
            answer = json.load(stream)
    except ValueError:
        raise Error("the tree's own Python has ended the process that read it") from None
    if "error" in answer:
        raise Error(answer["error"], hint=answer["hint"])
    return answer
