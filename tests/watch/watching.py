"""Runs `tensorcheck watch` as its users do."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMMAND = os.environ["TENSORCHECK_COMMAND"]


class WatchTest(unittest.TestCase):
    """Each test works in a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *command, **options):
        return subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, text=True, **options
        )

    def watch(self, *command, status, flags=(), **options):
        """Gives the report, and keeps the output in `self.done`."""
        self.done = self.start(COMMAND, "watch", *flags, "--", *command, **options)
        self.assertEqual(self.done.returncode, status, self.done.stdout + self.done.stderr[-3000:])
        return self.report()

    def report(self):
        return json.loads((self.folder / "tensorcheck-out/report.json").read_bytes())


def launcher_of(name):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    has_ranks = name.startswith("two_ranks")
    return [sys.executable, *([*torchrun, "--nproc-per-node=2"] if has_ranks else [])]


def names(report):
    return {mistake["id"] for mistake in report["mistakes"]}
