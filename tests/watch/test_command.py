"""The judge, the reports and the handling of the command. These need no PyTorch."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from watching import COMMAND, HERE, WatchTest, names

SEEDS = range(5)


def loop(weight, *habits, seed=0, steps=6):
    return [sys.executable, HERE / "simulated.py", seed, steps, weight, *habits]


class Judging(WatchTest):
    def test_right_weights_conform(self):
        for seed in SEEDS:
            report = self.watch(*loop("1 / total", seed=seed), status=0)
            self.assertEqual((report["weights_checked"], report["buffers_checked"]), (6, 6))
            self.assertEqual(report["notes"] + report["unchecked"], [])

    def test_each_mistake_is_named(self):
        for name, arguments in {
            "mean-of-means": ["0.7 / n / k"],
            "sum-of-means": ["1 / (n + 1e-5)"],
            "sum-not-averaged": ["1"],
            "sum-over-micro-batches": ["1 / k"],
            "divided-by-window-again": ["1 / total / k"],
            "rows-for-items": ["1 / (total + 40 * k)"],
            "miscounted-items": ["1 / (total + step)"],
            "never-zeroed": ["1 / total", "keeps"],
            "last-micro-batch-only": ["1 / total", "zeroes"],
            "clipped-running-sum": ["1 / total", "clips"],
            "schedule-per-micro-batch": ["1 / total", "schedules"],
        }.items():
            for seed in SEEDS:
                with self.subTest(name, seed=seed):
                    report = self.watch(*loop(*arguments, seed=seed), status=1)
                    self.assertEqual(names(report), {name})

    def test_a_constant_factor_is_a_note(self):
        report = self.watch(*loop("0.3 / total"), status=0)
        self.assertIn("constant factor of 0.3", report["notes"][0])

    def test_rewards_and_schedules_leave_a_term_unchecked(self):
        for weight in ("random.random() / total", "step / 7.3 / total"):
            for seed in SEEDS:
                report = self.watch(*loop(weight, seed=seed), status=2)
                self.assertIn("follow no count", report["unchecked"][0])

    def test_what_is_declared_conforms(self):
        of_means = ["--convention", "weighting=mean_of_means"]
        self.watch(*loop("1 / n / k"), flags=of_means, status=0)
        report = self.watch(*loop("1 / total"), flags=of_means, status=1)
        self.assertEqual(names(report), {"not-as-declared"})
        report = self.watch(*loop("1"), flags=["--convention=intended=sum-not-averaged"], status=0)
        self.assertIn("declared as intended", report["notes"][0])

    def test_a_long_run_counts_each_step_once(self):
        report = self.watch(*loop("1 / n / k if step == 20 else 1 / total", steps=1600), status=1)
        (mistake,) = report["mistakes"]
        self.assertEqual((mistake["first_step"], mistake["steps"]), (20, 1))
        self.assertEqual(report["weights_checked"], 1600)

    def test_missing_ranks_and_bad_records_are_unchecked(self):
        for habit, words in (("is-half", "not every rank"), ("garbles", "not whole")):
            report = self.watch(*loop("1 / total", habit), status=2)
            self.assertIn(words, report["unchecked"][0])


class Reports(WatchTest):
    def test_they_have_the_weights_and_keep_text_as_text(self):
        (mistake,) = self.watch(*loop("1 / n / k"), status=1)["mistakes"]
        total = sum(each["items"] for each in mistake["weights"])
        for each in mistake["weights"]:
            self.assertAlmostEqual(each["is"], 1 / each["items"] / 4)
            self.assertAlmostEqual(each["should_be"], 1 / total)
        self.assertIn("at train<&>.py:1", self.done.stdout)
        self.assertNotIn("\x1b", self.done.stdout)
        page = (self.folder / "tensorcheck-out/report.html").read_text()
        self.assertNotIn("<script", page)
        plot = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6])
        self.assertEqual(sum(path.get("d").count("h0") for path in plot.iter("path")), 24)
        suite = ElementTree.parse(self.folder / "tensorcheck-out/junit.xml").find("testsuite")
        self.assertEqual(suite.get("failures"), "1")
        self.assertIn("train<&>.py", suite.find("testcase/failure").text)


class Command(WatchTest):
    def shell(self, text, *then):
        return ["sh", "-c", text, "sh", *then]

    def test_arguments_input_and_output_pass_through(self):
        words = ["[1,2]", "--steps", "--", "a b", ""]
        self.watch(*self.shell('cat; printf "<%s>" "$@"', *words), input="typed", status=2)
        self.assertTrue(self.done.stdout.startswith("typed<[1,2]><--steps><--><a b><>"))

    def test_a_failing_script_has_no_verdict_unless_it_has_a_mistake(self):
        report = self.watch(*self.shell('"$@"; exit 3', *loop("1 / total")), status=2)
        self.assertIn("exited with status 3", report["verdict"])
        self.watch(*self.shell('"$@"; exit 3', *loop("1")), status=1)

    def test_a_script_that_fails_at_once_is_not_told_of_the_hooks(self):
        report = self.watch(sys.executable, "-c", "import no_such_module", status=2)
        self.assertEqual(
            report["unchecked"],
            ["Everything: the command exited with status 1 before any optimizer step was seen."],
        )

    def test_its_own_sitecustomize_runs(self):
        (self.folder / "sitecustomize.py").write_text("mark = 'own'\n")
        code = "import sitecustomize, sys; print(sitecustomize.mark, 'watch/site' in str(sys.path))"
        own = os.environ | {"PYTHONPATH": str(self.folder)}
        self.watch(sys.executable, "-c", code, env=own, status=2)
        self.assertTrue(self.done.stdout.startswith("own False"))

    def test_bad_usage_is_named_before_anything_runs(self):
        for arguments, words in (
            (["touch", "ran"], "then -- and a command"),
            (["--"], "then -- and a command"),
            (["--", "no-such-program"], "cannot run 'no-such-program'"),
            (["--steps=0", "--", "touch", "ran"], "whole number"),
            (["--convention=intended=mean-of-mean", "--", "touch", "ran"], "mean-of-means"),
        ):
            done = self.start(COMMAND, "watch", *arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_an_interrupt_gives_the_report_and_leaves_no_process(self):
        text = 'setsid sleep 600 & echo $! > pid; "$@"; exec sleep 600'
        command = [COMMAND, "watch", "--", *map(str, self.shell(text, *loop("1 / n")))]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.folder, text=True, **streams) as run:
            self.assertIn("sum-of-means in step 1", run.stderr.readline())
            while run.poll() is None:
                run.send_signal(signal.SIGINT)
                time.sleep(0.2)
        self.assertEqual(run.returncode, 1)
        self.assertIn("interrupted", self.report()["verdict"])
        self.assertFalse(Path("/proc", (self.folder / "pid").read_text().strip()).exists())
