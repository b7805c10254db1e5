"""Exported vectors, read as a library without an adapter would read them."""

import json
import math
import os
import signal
import stat
import subprocess
import time

from support import BIN, CommandTest


def is_right(observed, value, radius, either_sign):
    observed, value, radius = (
        float(x) if isinstance(x, str) else x for x in (observed, value, radius)
    )
    if radius > 0:
        return radius == math.inf or abs(observed - value) <= radius
    if math.isnan(value):
        return math.isnan(observed)
    same_sign = math.copysign(1, observed) == math.copysign(1, value)
    return observed == value and (same_sign or either_sign)


def wrong_tensors(line, reply):
    wrong = []
    for name, expected in line["expected"].items():
        observed = reply["tensors"][name]
        elements = enumerate(
            zip(observed["values"], expected["values"], expected["radii"], strict=False)
        )
        if any(observed[key] != expected[key] for key in ("dtype", "shape")) or not all(
            is_right(*element, at in expected["either_sign"]) for at, element in elements
        ):
            wrong.append(name)
    return wrong


class Export(CommandTest):
    def export(self, *options):
        return [
            json.loads(line) for line in self.tensorcheck("export", *options).stdout.splitlines()
        ]

    def fails(self, line, plant):
        case = self.folder / "case.json"
        case.write_text(json.dumps(line["case"]))
        command = ["env", f"TENSORCHECK_PLANT={plant}", BIN / "planted-worker", case]
        reply = json.loads(self.execute(command, 0).stdout)
        refused = reply["outcome"] == "refused"
        return refused != line["must_refuse"] or bool(wrong_tensors(line, reply))

    def test_a_right_library_matches_every_line(self):
        lines = self.export("--cases=3", "--suite=gradient", "--suite=views", "--suite=inplace")
        lines += self.export(
            "--cases=40", "--suite=broadcast/special", "--suite=broadcast/refusals"
        )
        self.assertTrue(any(line["must_refuse"] for line in lines))
        self.assertEqual([line["case"] for line in lines if self.fails(line, "none")], [])

    def test_a_wrong_library_does_not(self):
        lines = self.export("--cases=100", "--suite=broadcast/pairs")
        self.assertTrue(any(self.fails(line, "left-aligned") for line in lines))

    def test_the_seed_decides_the_lines(self):
        options = ["--cases=5", "--suite=reduce/axes", "--seed=3"]
        self.tensorcheck("export", *options, "--out", self.folder / "kept.jsonl")
        kept = (self.folder / "kept.jsonl").read_text()
        self.assertEqual(kept, self.tensorcheck("export", *options).stdout)
        self.assertNotEqual(kept, self.tensorcheck("export", *options[:2]).stdout)
        self.assertEqual(len(kept.splitlines()), 5)


class Out(CommandTest):
    """What `--out` names stays what it is."""

    few = ("export", "--cases=3", "--suite=broadcast/pairs")
    endless = (BIN / "tensorcheck", "export", "--cases=1000000000", "--suite=broadcast/pairs")

    def setUp(self):
        super().setUp()
        self.lines = self.tensorcheck(*self.few).stdout
        self.out = self.folder / "out"

    def start_endless(self):
        process = subprocess.Popen([*self.endless, "--out", self.out])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_a_pipe_gets_each_line_before_the_last_is_drawn(self):
        os.mkfifo(self.out)
        self.start_endless()
        with self.out.open() as pipe:
            self.assertEqual("".join(pipe.readline() for _ in range(3)), self.lines)
        self.assertTrue(self.out.is_fifo())

    def test_a_device_is_written_to(self):
        ours, theirs = os.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        self.out.symlink_to(os.ttyname(theirs))
        self.tensorcheck("export", "--cases=1", *self.few[2:], "--out", self.out)
        self.assertTrue(self.out.is_char_device())
        self.assertEqual(os.read(ours, 1), b"{")

    def test_an_open_file_is_written_to(self):
        self.out.write_text("earlier\n")
        with self.out.open("a") as log:
            out = f"--out=/dev/fd/{log.fileno()}"
            self.execute([BIN / "tensorcheck", *self.few, out], 0, pass_fds=[log.fileno()])
        self.assertEqual(self.out.read_text(), "earlier\n" + self.lines)

    def test_links_stay_and_their_target_keeps_its_permissions(self):
        target = self.folder / "kept" / "vectors"
        target.parent.mkdir()
        (target.parent / "link").symlink_to("vectors")
        self.out.symlink_to("kept/link")
        self.tensorcheck(*self.few, "--seed=9", "--out=out")
        target.chmod(0o640)
        self.tensorcheck(*self.few, "--out=out")
        self.assertTrue(self.out.is_symlink() and (target.parent / "link").is_symlink())
        self.assertEqual(target.read_text(), self.lines)
        self.assertEqual(stat.S_IMODE(target.stat().st_mode), 0o640)

    def test_a_loop_of_links_is_an_error(self):
        self.out.symlink_to("out")
        self.assertIn("symbolic links", self.tensorcheck(*self.few, "--out=out", status=2).stderr)

    def test_an_export_that_is_cut_short_leaves_the_old_file_alone(self):
        self.out.write_text("old")
        process = self.start_endless()
        while process.poll() is None and not any(
            each.stat().st_size for each in self.folder.glob("out.*")
        ):
            time.sleep(0.01)
        process.terminate()
        self.assertEqual(process.wait(), 128 + signal.SIGTERM)
        self.assertEqual([each.read_text() for each in self.folder.iterdir()], ["old"])

    def test_so_does_one_that_cannot_write(self):
        self.out.write_text("old")
        limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
        done = self.execute([*limited, *self.endless, "--out=out"], 2)
        self.assertIn("cannot write out: File too large", done.stderr)
        self.assertEqual([each.read_text() for each in self.folder.iterdir()], ["old"])
