"""The wheel, in an environment that has only NumPy, and no compiler on its path."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import numpy as np

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TENSORCHECK_BUILD"])
KERNEL = """
import numpy as np, tensorcheck, tensorcheck_adapters.library

def test_it():
    tensorcheck.check_function(lambda x: x * {}, lambda x: x + x, "... d", library="numpy")

if __name__ == "__main__":
    test_it()
"""


class Installed(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.bin = self.folder / "env" / "bin"
        self.build(sys.executable, "-m", "venv", "--without-pip", self.folder / "env")
        (self.site,) = self.folder.glob("env/lib/python*/site-packages")
        (self.site / "numpy").symlink_to(Path(np.__file__).parent)

    def build(self, *command, **variables):
        own = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(command, env=own | variables, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def use(self, line, status=0):
        done = subprocess.run(
            ["/bin/sh", "-c", line + " 2>&1"],
            cwd=self.folder,
            env={"PATH": str(self.bin)},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def install(self, what):
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        self.build(*pip, "install", "--no-index", "--no-deps", what)

    def assert_works(self):
        shown = self.use("tensorcheck run --suite reduce/axes --cases 50 --seed 1")
        self.assertIn(f"numpy {np.__version__}", shown)
        self.assertNotIn("libtorch", shown)
        (self.folder / "mine.py").write_text(
            "from numpy import *\nimport numpy\ndef abs(x): return numpy.abs(x) + 1\n"
        )
        shown = self.use(
            "tensorcheck run --backend python:mine --suite broadcast --cases 200 --seed 1", 1
        )
        self.use(re.search(r"replay +(tensorcheck replay .*)", shown)[1], 1)
        for factor, status in [(2, 0), (2.001, 1)]:
            (self.folder / "kernel.py").write_text(KERNEL.format(factor))
            self.assertEqual("AssertionError" in self.use("python kernel.py", status), status == 1)
        hooked = "import sys; print('tensorcheck_watch' in sys.modules['sitecustomize'].__file__)"
        self.assertIn("True", self.use(f'tensorcheck watch -- python -c "{hooked}"', 2))

        loaded = self.build("ldd", self.site / "tensorcheck/bin/tensorcheck")
        for name, path in re.findall(r"(\S+) => (\S+)", loaded):
            is_glibc = re.match(r"lib(c|m|dl|pthread|rt)\.so", name)
            self.assertTrue(is_glibc or path.startswith(str(self.site)), loaded)

    def test_the_wheel(self):
        self.build(SOURCE / "dev", "package", self.folder / "dist")
        (wheel,) = self.folder.glob("dist/tensorcheck-*-py3-none-linux_*.whl")
        self.assertEqual(len(list(self.folder.glob("dist/*.tar.gz"))), 1)
        self.assertLess(wheel.stat().st_size, 15_000_000)
        with zipfile.ZipFile(wheel) as files:
            names = files.namelist()
            metadata = files.read(next(x for x in names if x.endswith("/METADATA"))).decode()
        self.assertEqual(re.findall(r"Requires-Dist: (\w+)", metadata), ["numpy", "cloudpickle"])
        self.assertTrue(
            any(".dist-info/licenses/" in x and x.endswith("LGPL-3.0.txt") for x in names)
        )
        self.install(wheel)
        self.assert_works()
        plugins = "import importlib.metadata as m; print(m.entry_points(group='pytest11'))"
        self.assertIn("tensorcheck.pytest_plugin", self.use(f'python -c "{plugins}"'))

    @unittest.skipUnless(os.environ.get("TENSORCHECK_TEST_ALL"), "it builds from nothing")
    def test_a_git_url(self):
        pip = [
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--no-build-isolation",
            "--no-index",
            "--no-deps",
        ]
        self.build(*pip, "--wheel-dir", self.folder, f"git+{SOURCE.as_uri()}")
        self.install(*self.folder.glob("*.whl"))
        self.assert_works()
