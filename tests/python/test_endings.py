"""A run keeps what it has found, stops when it should, and leaves no process behind."""

import os
import signal
import subprocess
import time
from pathlib import Path

from harness import CommandTest, odd_adapter

PAIRS = "--suite=broadcast/pairs"
ALL_WRONG = {("add", "value"), ("subtract", "value"), ("multiply", "value")}


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


class EndingTest(CommandTest):
    def chain(self, steps, last=(), **keys):
        adds = [{"out": f"x{i + 1}", "op": "add", "args": [f"x{i}", "x0"]} for i in range(steps)]
        start = {"dtype": "float64", "shape": [], "values": 1, **keys}
        return self.write_case({"x0": start}, [*adds, *last])

    def cases_begun(self):
        log = self.folder / "cases.log"
        return log.stat().st_size if log.exists() else 0

    def processes(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"TEST_MARKER={self.folder}".encode() in (process / "environ").read_bytes():
                    found.append(int(process.name))
            except OSError:
                continue
        return found

    def stop(self, words, is_ready, number=signal.SIGINT):
        """Signals the command once it is ready. Gives the cases that began after that."""
        self.addCleanup(lambda: [os.kill(each, signal.SIGKILL) for each in self.processes()])
        with subprocess.Popen(
            [self.command, *map(str, words)],
            cwd=self.folder,
            env={**os.environ, "TEST_MARKER": str(self.folder)},
            stdout=subprocess.DEVNULL,
        ) as runner:
            self.assertTrue(wait_until(is_ready))
            runner.send_signal(number)
            before = self.cases_begun()
        return self.cases_begun() - before


class Findings(EndingTest):
    def test_an_interrupt_keeps_the_faults_of_a_worker_that_starts_slowly(self):
        words = ["run", "--backend", odd_adapter("wrong", "starts-slowly"), PAIRS, "--time=600"]
        self.stop([*words, "--jobs=1", "--out=out"], lambda: self.cases_begun() > 500)
        self.assertEqual(self.new_faults(), ALL_WRONG)
        for fault in self.report()["faults"]:
            case = self.folder / "out" / fault["case_file"]
            self.tensorcheck("replay", case, "--backend", odd_adapter("wrong"), status=1)

    def test_a_fault_is_printed_and_saved_before_the_run_is_killed(self):
        words = ["run", "--backend", odd_adapter("wrong"), PAIRS, "--time=600", "--out=out"]
        with subprocess.Popen(
            [self.command, *words], cwd=self.folder, stderr=subprocess.PIPE, text=True
        ) as runner:
            line = runner.stderr.readline()
            runner.kill()
        self.assertRegex(line, "^FAULT .*, (add|subtract|multiply): ")
        self.tensorcheck("replay", "out/cases", "--backend", odd_adapter("wrong"), status=1)

    def test_the_shrunk_case_takes_the_place_of_the_first(self):
        self.search(odd_adapter("wrong"), PAIRS, "--cases=50", status=1)
        reported = {self.folder / "out" / each["case_file"] for each in self.report()["faults"]}
        self.assertEqual(set(self.folder.glob("out/cases/*/*")), reported)

    def test_a_case_that_cannot_be_saved_is_in_the_report(self):
        (self.folder / "out").mkdir()
        (self.folder / "out/cases").touch()
        output = self.search(odd_adapter("wrong"), PAIRS, "--cases=50", status=1)
        self.assertIn("Its case was not saved", output)
        self.assertEqual(self.new_faults(), ALL_WRONG)
        (self.folder / "case.json").write_text(self.report()["faults"][0]["unsaved_case"])
        self.tensorcheck("replay", "case.json", "--backend", odd_adapter("wrong"), status=1)
        self.start([self.command, "merge", "out", "--out=merged"], 1)

    def test_a_report_that_cannot_be_written_hides_no_fault_and_makes_no_pass(self):
        (self.folder / "out/report.json").mkdir(parents=True)
        self.assertIn("rule ", self.search(odd_adapter("wrong"), PAIRS, "--cases=9", status=1))
        self.search(odd_adapter(), PAIRS, "--cases=9", status=2)

    def test_refusals_in_different_words_are_different_faults_also_in_shards(self):
        backend = odd_adapter("two-refusals")
        for shard in "12":
            flags = ("--cases=200", f"--shard={shard}/2", f"--out={shard}")
            self.tensorcheck("run", "--backend", backend, PAIRS, *flags, status=1)
        self.start([self.command, "merge", "1", "2", "--out=out"], 1)
        messages = sorted(each["message"][:8] for each in self.report()["faults"])
        self.assertEqual(messages, ["a vector", "no kerne"])

    def test_so_are_crashes_by_different_signals(self):
        backend = odd_adapter("two-signals").replace("exec:", "exec:exec ", 1)
        self.search(backend, PAIRS, "--cases=60", status=1)
        endings = sorted(each["message"].split()[3] for each in self.report()["faults"])
        self.assertEqual(endings, ["11", "6"])

    def test_merge_reports_a_fault_whose_case_it_cannot_copy(self):
        self.search(odd_adapter("wrong"), PAIRS, "--cases=20", status=1)
        (self.folder / "merged").mkdir()
        (self.folder / "merged/cases").touch()
        self.assertIn("FAULT", self.start([self.command, "merge", "out", "--out=merged"], 1).stdout)

    def test_one_stall_is_noted_and_a_second_is_a_hang(self):
        flags = (PAIRS, "--cases=60", "--timeout=2")
        self.assertIn("stalled past the timeout", self.search(odd_adapter("stalls"), *flags))
        self.assertEqual(self.report()["cases"], 60)
        self.search(odd_adapter("stalls", "again"), *flags, status=1)
        self.assertEqual({kind for _, kind in self.new_faults()}, {"timeout"})

    def test_a_late_bad_reply_keeps_them_too(self):
        output = self.search(odd_adapter("wrong", "breaks-late"), PAIRS, "--cases=900", status=2)
        self.assertIn("sent a bad reply", output)
        self.assertRegex(output, r"No verdict, and \d faults.*: [1-9]\d+ cases")
        self.assertEqual(self.new_faults(), ALL_WRONG)

    def test_an_unreadable_result_is_a_fault_of_its_op_and_the_run_goes_on(self):
        self.search(odd_adapter("unreadable"), PAIRS, "--cases=60", status=1)
        self.assertEqual(self.new_faults(), {("multiply", "unreadable")})
        self.assertEqual(self.report()["cases"], 60)


class Pace(EndingTest):
    def test_a_time_limit_holds_for_a_slow_worker(self):
        self.search(odd_adapter("slow"), "--time=1")
        self.assertIn(self.cases_begun(), range(1, 6))

    def test_an_interrupt_does(self):
        words = ["run", "--backend", odd_adapter("slow"), "--jobs=1"]
        self.assertLess(self.stop(words, lambda: self.cases_begun() > 1), 4)

    def test_also_in_a_long_saved_case_whose_fault_is_kept(self):
        backend = odd_adapter("slow", "wrong")
        words = ["run", "--backend", backend, PAIRS, "--time=0.1", "--jobs=1", "--out=out"]
        self.stop(words, lambda: self.cases_begun() > 1)
        (saved,) = (self.folder / "out/cases").glob("*/*.json")
        self.chain(3000).replace(saved)
        before = self.cases_begun()
        self.assertLess(self.stop(words, lambda: self.cases_begun() > before + 1), 4)
        self.assertEqual(self.new_faults(), {("add", "value")})

    def test_a_slow_worker_that_does_not_say_so_gets_fewer_cases(self):
        output = self.search(odd_adapter("sluggish"), PAIRS)
        self.assertIn("and so got fewer cases", output)
        self.assertLess(self.report()["cases"], 100)


class Processes(EndingTest):
    def test_the_whole_tree_ends_with_the_runner(self):
        backend = ["--backend", odd_adapter("children", "busy") + "; true", "--timeout=600"]
        started = self.folder / "started"
        for command in (
            ["run", "--jobs=1"],
            ["replay", self.chain(1)],
            ["shrink", self.chain(1)],
            ["doctor"],
        ):
            for number in (signal.SIGINT, signal.SIGHUP, signal.SIGKILL):
                started.unlink(missing_ok=True)
                self.stop([*command, *backend], started.exists, number)
                self.assertTrue(wait_until(lambda: not self.processes()), (command, number))

    def test_a_crash_is_no_hang_if_a_child_holds_the_descriptors(self):
        backend = odd_adapter("children", "crashes")
        output = self.tensorcheck(
            "replay", self.chain(1), "--backend", backend, "--timeout=5", status=1
        )
        self.assertIn("it crashes", output)

    def test_a_worker_may_be_left_in_the_background(self):
        self.tensorcheck("replay", self.chain(1), "--backend", odd_adapter() + " &")


class LongCases(EndingTest):
    def test_a_trace_runs_a_chain_only_a_few_times(self):
        output = self.tensorcheck("replay", self.chain(2000), "--backend", odd_adapter(), "--trace")
        self.assertEqual(output.count("observed"), 2000)
        self.assertIn("observed float64[] {2001}", output)
        self.assertLess(self.cases_begun(), 110)

    def test_a_trace_shows_a_result_as_it_was_before_a_later_write(self):
        case = self.chain(150, [{"op": "assign", "args": ["x140", -1]}])
        output = self.tensorcheck("replay", case, "--backend=numpy", "--trace")
        self.assertIn(
            "x140 = x139 + x0\n      expected float64[] {141}\n      observed float64[] {141}",
            output,
        )

    def test_seven_thousand_backward_calls_on_numpy(self):
        calls = [{"op": "backward", "args": ["x2"]}] * 7000
        case = self.chain(
            2, [*calls, {"out": "g", "op": "grad", "args": ["x0"]}], requires_grad=True
        )
        self.tensorcheck("replay", case, "--backend=numpy", "--timeout=60")

    def test_many_calls_through_many_steps_are_past_a_limit(self):
        case = self.chain(1100, [{"op": "backward", "args": ["x1100"]}] * 1000, requires_grad=True)
        output = self.tensorcheck("replay", case, "--backend=reference", status=2)
        self.assertIn("past the limit of 1000000", output)


class Leftovers(CommandTest):
    def test_the_registration_of_openmp_goes_with_its_worker(self):
        for quirks, status in ((("registers",), 0), (("registers", "crashes"), 1)):
            backend = odd_adapter(*quirks).replace("exec:", "exec:exec ", 1)
            self.search(backend, "--suite=broadcast/pairs", "--cases=2", status=status)
            self.assertFalse(Path((self.folder / "registration").read_text()).exists())
