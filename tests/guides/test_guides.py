"""Follows the README and each guide as a reader would, and compares the output that they show.

A block of `sh` is run, and each of its commands must exit with 0, or as its comment says. A block
of `text` is an excerpt of what the `sh` before it printed, in which `...` stands for anything. A
block that starts with a file's name in a comment is saved as that file.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TENSORCHECK_COMMAND"]).parents[1]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)

# The checkout's own script, but the tests are not started again, and dist/ is the reader's.
DEV = """#!/bin/sh
[ "$1" = test ] && exit
[ "$1" = package ] && set -- package "$PWD/dist"
exec {dev} "$@"
"""
# These depend on the machine: its speed, and which faults its processor and its memory show.
UNSTEADY = re.compile(
    r"in [\d.]+ s\b|[\d,]+ known( faults? in [\d,]+ cases)?|[\d,]+ cases? \w+ a known fault"
    r"|[\d.]+% of [\d,]+ elements"
)
# A new seed may meet a library's rare bug. A baseline brings its own seed.
UNSEEDED = re.compile(r"^(tensorcheck|\./dev) run\b(?!.*(--seed|baseline))")


def script_of(blocks):
    """Writes each block's output to N.out, and gives the statuses that its commands should have."""
    lines, statuses = [], []
    for number, (language, text) in enumerate(blocks):
        if name := re.match(r"(?:#|//) ([\w.]+\.\w+)\n", text):
            lines.append(f"printf %s {shlex.quote(text)} > {name[1]}")
        for command in text.splitlines() if language == "sh" else []:
            seeded = UNSEEDED.sub(r"\g<0> --seed 1", command)
            lines.append(f'{{ {seeded}\n}} >> "$LOGS/{number}.out" 2>&1; echo $?')
            stated = re.search(r"# exits with (\d)$", command)
            statuses.append((number, command, stated[1] if stated else "0"))
    return "\n".join(lines), statuses


def pattern_of(excerpt):
    """Its lines follow each other, but for those between which it has a line of `...`."""
    lines = [
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.split("..."))) + r" *\n"
        for line in UNSTEADY.sub("...", excerpt).splitlines()
    ]
    return "(?m)^" + "".join(lines)


class Followed(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.logs = Path(folder.name)
        self.checkout = self.logs / "checkout"
        self.checkout.mkdir()
        for name in ("adapters", "examples"):
            shutil.copytree(SOURCE / name, self.checkout / name)
        (self.checkout / "build").symlink_to(BUILD)
        (self.checkout / "dev").write_text(DEV.format(dev=shlex.quote(str(SOURCE / "dev"))))
        (self.checkout / "dev").chmod(0o755)

    def environment(self):
        """The reader's `python` has PyTorch and pytest, and `pip` installs beside them."""
        own = self.logs / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", own], check=True)
        path = os.pathsep.join([str(BUILD / "bin"), str(own / "bin"), os.environ["PATH"]])
        return os.environ | {"PATH": path, "LOGS": str(self.logs), "PIP_NO_INDEX": "1"}

    def follow(self, page):
        blocks = FENCED.findall((SOURCE / page).read_text())
        script, statuses = script_of(blocks)
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.checkout,
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        printed = {int(log.stem): log.read_text() for log in self.logs.glob("*.out")}
        for (number, command, wanted), status in zip(statuses, done.stdout.split(), strict=True):
            self.assertEqual(status, wanted, f"{command}\n{printed[number]}")
        for number, (language, excerpt) in enumerate(blocks):
            if language == "text":
                with self.subTest(excerpt.partition("\n")[0]):
                    output = printed[number - 1]
                    self.assertTrue(
                        re.search(pattern_of(excerpt), output), f"It printed:\n{output}"
                    )
        return printed

    def test_readme(self):
        default_run = self.follow("README.md")[0]
        report = default_run[default_run.rindex("\n", 0, default_run.index("libtorch 2")) + 1 :]
        self.assertLessEqual(len(report.splitlines()), 40, report)

    def test_check_a_library(self):
        self.follow("docs/guides/check-a-library.md")

    def test_add_a_backend(self):
        self.follow("docs/guides/add-a-backend.md")

    def test_ci(self):
        self.follow("docs/guides/ci.md")

    def test_handle_a_failure(self):
        self.follow("docs/guides/handle-a-failure.md")

    def test_check_a_compiler(self):
        self.follow("docs/guides/check-a-compiler.md")

    def test_check_a_kernel(self):
        self.follow("docs/guides/check-a-kernel.md")

    def test_check_training(self):
        self.follow("docs/guides/check-training.md")
