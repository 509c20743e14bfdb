"""natron and each Salt, kept warm in a sandbox of its own."""

import json
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Tool:
    def __init__(self, kind, python, memory=None):
        """`memory` is a mapping in which its answers are kept."""
        self._command = [HERE.parent / "beds" / "sandbox", python, HERE / "worker.py", kind]
        self._memory = {} if memory is None else memory
        self._process = None

    def observe(self, case):
        question = json.dumps(case)
        if question not in self._memory:
            if not self._process:
                self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            print(question, file=self._process.stdin, flush=True)
            if not (answer := self._process.stdout.readline()):
                raise SystemExit(f"the worker has ended, on {question}")
            self._memory[question] = answer
        return json.loads(self._memory[question])
