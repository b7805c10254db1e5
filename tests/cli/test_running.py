"""Options, shards, interruptions and bad input."""

import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

from support import BASICS, BIN, CommandTest, planted

SEARCH = ("--suite", "broadcast/pairs", "--suite", "reduce/axes", "--cases", 1200)


def what_was_found(report):
    faults = [(f["op"], f["kind"], f["count"], f["listing"]) for f in report["faults"]]
    backend = report["backends"][0]
    return faults, backend["properties"], backend["coverage"]


def processes_with(marker):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


class Running(CommandTest):
    def test_jobs_and_shards_change_nothing(self):
        backend = planted("max-starts-at-zero")
        _, alone = self.check(backend, *SEARCH, "--jobs", 1, status=1)
        _, threaded = self.check(backend, *SEARCH, "--jobs", 3, status=1, out="jobs")
        self.assertEqual(what_was_found(alone), what_was_found(threaded))
        for shard in (1, 2, 3):
            self.check(backend, *SEARCH, "--shard", f"{shard}/3", status=1, out=f"s{shard}")
        self.tensorcheck("merge", "s3", "s1", "s2", "--out", "all", status=1)
        self.assertEqual(what_was_found(alone), what_was_found(self.report("all")))
        self.execute(self.report("all")["faults"][0]["replay"], 1, shell=True)

    def test_merge_refuses_shards_that_are_not_one_run(self):
        for shard in (1, 2):
            self.check("reference", *SEARCH, "--shard", f"{shard}/2", out=f"s{shard}")
        self.check("reference", *SEARCH, "--shard", "2/2", "--strict", out="other")
        for folders, cause in [
            (["s1"], "shard 2/2 is missing"),
            (["s1", "s2", "s1"], "given twice"),
            (["s1", "other"], "different options"),
            (["s1", "nowhere"], "cannot read"),
        ]:
            self.assertIn(cause, self.tensorcheck("merge", *folders, status=2).stderr)

    def test_shards_under_gnu_parallel(self):
        if shutil.which("parallel") is None:
            self.skipTest("GNU parallel is not installed")
        run = [BIN / "tensorcheck", "run", "--backend", "reference", *map(str, SEARCH)]
        self.execute(["parallel", *run, "--shard", "{}/2", "--out", "s{}", ":::", "1", "2"], 0)
        self.tensorcheck("merge", "s1", "s2", "--out", "all")
        self.assertEqual(self.report("all")["cases"], 2400)

    def stopped_by(self, number, plant):
        marker = f"TEST_MARKER={self.folder}"
        words = [BIN / "tensorcheck", "run", "--backend", planted(plant), "--time", "600"]
        with subprocess.Popen(
            [*words, "--jobs", "1", "--timeout", "600", "--out", self.folder / "out"],
            env={**os.environ, "TEST_MARKER": str(self.folder)},
            stdout=subprocess.DEVNULL,
        ) as runner:
            self.assertTrue(wait_until(lambda: len(processes_with(marker)) >= 3))
            runner.send_signal(number)
        self.assertTrue(wait_until(lambda: not processes_with(marker)))
        return runner.returncode

    def test_an_interrupt_leaves_a_partial_report_and_no_worker(self):
        for number, plant in ((signal.SIGINT, "none"), (signal.SIGTERM, "endless-loop")):
            self.assertEqual(self.stopped_by(number, plant), 128 + number)
            self.assertFalse(self.report()["complete"])

    def test_a_killed_runner_leaves_no_worker(self):
        self.assertEqual(self.stopped_by(signal.SIGKILL, "endless-loop"), -signal.SIGKILL)

    def test_a_disk_that_fills_is_named_and_the_old_report_stays(self):
        _, before = self.check("reference", *SEARCH)
        limited = "trap '' XFSZ; ulimit -f 1; exec \"$@\""
        run = [BIN / "tensorcheck", "run", "--backend=reference", "--cases=1", "--out=out"]
        result = self.execute(["sh", "-c", limited, "sh", *run], 2)
        self.assertIn("cannot write out/", result.stderr)
        self.assertRegex(result.stdout, r"broadcast +\d+  pass")
        self.assertEqual(self.report(), before)
        self.assertEqual(list((self.folder / "out").glob("*draft")), [])

    def test_runs_into_one_folder_leave_whole_files(self):
        run = [BIN / "tensorcheck", "run", "--backend", planted("max-starts-at-zero")]
        run += [*map(str, SEARCH), "--out=out"]
        runs = [
            subprocess.Popen([*run, f"--seed={seed}"], cwd=self.folder, stdout=subprocess.DEVNULL)
            for seed in range(4)
        ]
        self.assertEqual([each.wait() for each in runs], [1] * 4)
        self.assertEqual(self.case_of(self.report()["faults"][0])["steps"][0]["op"], "max")

    def test_bad_usage_names_its_cause(self):
        (self.folder / "file").write_text("")
        for args, cause in [
            (["run", "--backend", "xtenser"], "did you mean 'xtensor'?"),
            (["run", "--suite", "gradients"], "did you mean 'gradient'?"),
            (["run", "--shard", "0/2"], "from 1 to N"),
            (["run", "--cases", "-1"], "whole number"),
            (["run", "--cases", "1", "--time", "1"], "excludes"),
            (["run", "--convention", "overlap=snapshoot"], "did you mean 'snapshot'?"),
            (["run", "--backend", "reference", "--out", "file/out"], "cannot make the folder"),
            (["run", "--backend", "exec:true"], "before its greeting"),
            (["replay", "absent.json"], "cannot read absent.json"),
            (["replya"], "did you mean 'replay'?"),
        ]:
            self.assertIn(cause, self.tensorcheck(*args, status=2).stderr)

    def test_a_backend_that_was_not_built_is_named(self):
        (self.folder / "bin").mkdir()
        alone = shutil.copy(BIN / "tensorcheck", self.folder / "bin")
        result = self.execute([alone, "run", "--backend=libtorch", "--backend=xtensor"], 2)
        self.assertIn("libtorch is missing", result.stderr)
        self.assertIn("-DTENSORCHECK_XTENSOR=ON", result.stderr)
        self.assertIn("no backend was built", self.execute([alone, "run"], 2).stderr)

    def test_colour_only_on_a_terminal_and_not_under_no_color(self):
        def on_terminal(**variables):
            ours, theirs = pty.openpty()
            words = [BIN / "tensorcheck", "replay", BASICS / "bias.json", "--backend=reference"]
            subprocess.run(words, stdout=theirs, env={"TERM": "xterm", **variables}, check=True)
            output = os.read(ours, 4096)
            os.close(ours)
            os.close(theirs)
            return output

        self.assertIn(b"\x1b[", on_terminal())
        self.assertNotIn(b"\x1b[", on_terminal(NO_COLOR="1"))


class Cases(CommandTest):
    def test_a_wrong_expectation_is_bad_input(self):
        text = (BASICS / "scalar.json").read_text().replace("13]", "14]")
        (self.folder / "wrong.json").write_text(text)
        result = self.tensorcheck("replay", "wrong.json", "--backend", "reference", status=2)
        self.assertIn("wrong.json: expect.y: its value at [2] is 13, not 14", result.stderr)

    def test_an_unspecified_case_gets_no_verdict(self):
        text = (BASICS / "scalar.json").read_text().replace("int64", "int8").replace("10]", "300]")
        (self.folder / "open.json").write_text(text)
        result = self.tensorcheck("replay", "open.json", "--backend", "reference", status=2)
        self.assertIn("unspecified open.json", result.stdout)

    def test_trace_prints_every_step(self):
        case = BASICS / "center-columns.json"
        output = self.tensorcheck("replay", case, "--backend", "reference", "--trace").stdout
        self.assertIn("observed float32[2] {2, 3}", output)
        self.assertIn("observed float32[2, 2] {-1, -1, 1, 1}", output)

    def test_explain_the_five_rows(self):
        output = self.tensorcheck("explain", BASICS / "accumulate-unequal.json").stdout
        words = " ".join(output.split())
        for part in [
            "row gradients 1, 4, 9, 16 mean 15/2 weight 4/5",
            "row gradients -25 mean -25 weight 1/5",
            "w before 1 gradient 1 w after 9/10 loss from 11/2 to 1091/200",
            "the mean of means 15/8",
            "a step per micro-batch 37/8",
        ]:
            self.assertIn(part, words)

    def test_explain_shapes(self):
        output = self.tensorcheck("explain", "3,1", "[1,4]").stdout
        self.assertIn("The result has shape [3, 4]", output)
        self.assertIn("The gradient of a is summed over axis 1", output)
        self.assertIn("on axis -1, 4 meets 3", self.tensorcheck("explain", "3,4", "3").stdout)

    def test_explain_names_an_option_that_it_lacks(self):
        words = ("explain", BASICS / "accumulate-unequal.json", "--backend", "numpy")
        self.assertIn("--backend is no option", self.tensorcheck(*words, status=2).stderr)

    def test_explain_says_what_is_undecided(self):
        path = self.folder / "pole.json"
        path.write_text(
            '{"format": 2, "inputs": {"a": {"dtype": "f32", "shape": [2], "values": ["inf", 1]}},'
            ' "steps": [{"out": "b", "op": "softmax", "args": ["a"], "axis": 0}]}'
        )
        self.assertIn("{nan, undecided}", self.tensorcheck("explain", path).stdout)
