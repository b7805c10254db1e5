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


def loop(weight, *flaws, seed=0, steps=6):
    return [sys.executable, HERE / "simulated.py", seed, steps, weight, *flaws]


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

    def test_a_miscount_keeps_its_name_where_it_reaches_the_padded_size(self):
        report = self.watch(*loop("1 / (total + [1, 2, 160, 3, 163, 4][step - 1])"), status=1)
        self.assertEqual(names(report), {"miscounted-items"})
        self.assertEqual(report["unchecked"], [])

    def test_of_two_mistakes_that_fit_a_window_the_usual_one_is_named(self):
        report = self.watch(*loop("1 / (total + 8)", "has-two-sequences"), status=1)
        self.assertEqual(names(report), {"miscounted-items"})

    def test_a_short_window_shows_that_a_coefficient_holds_no_division(self):
        report = self.watch(*loop("0.01 / n", "is-even", "is-short-once"), status=1)
        self.assertEqual(names(report), {"sum-of-means"})
        weight = report["mistakes"][0]["weights"][0]
        self.assertAlmostEqual(weight["is"] / weight["should_be"], 4)
        self.assertEqual(names(self.watch(*loop("0.01 / n", "is-even"), status=2)), set())

    def test_a_constant_factor_is_in_the_last_line(self):
        report = self.watch(*loop("0.3 / total"), status=0)
        self.assertRegex(report["verdict"], "constant factor .* 0.3 on nll_loss .* --against")

    def test_a_pass_needs_most_steps(self):
        for checked, status in ((3, 2), (4, 0)):
            report = self.watch(
                *loop(f"1 / total if step <= {checked} else random.random()"), status=status
            )
            self.assertTrue(
                report["verdict"].startswith("Partly checked" if status else "Conforms")
            )

    def test_samples_that_are_all_zero_check_nothing(self):
        report = self.watch(*loop("1 / total", "is-blank"), status=2)
        self.assertEqual(report["buffers_checked"], 0)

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
        for flaw, words in (("is-half", "not every rank"), ("garbles", "not whole")):
            report = self.watch(*loop("1 / total", flaw), status=2)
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
            (["--first=1", "--steps=1", "--", "touch", "ran"], "excludes"),
            (["--steps=0", "--", "touch", "ran"], "whole number"),
            (["--convention=intended=mean-of-mean", "--", "touch", "ran"], "mean-of-means"),
        ):
            done = self.start(COMMAND, "watch", *arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_the_reason_for_no_step_is_the_true_one(self):
        for library in ("jax", "keras"):
            (self.folder / f"{library}.py").touch()
        for arguments, words in (
            (["-c", "import jax"], "uses JAX.*loop:"),
            (["-c", "import jax, keras"], "uses Keras.*loop:"),
            (["-c", "pass"], "imported PyTorch"),
            (["-I", "-c", "pass"], "no Python got the hooks"),
        ):
            self.assertRegex(
                self.watch(sys.executable, *arguments, status=2)["unchecked"][0], words
            )

    def test_secrets_reach_no_output(self):
        secrets = [
            *(
                "--api-key",
                "HIDDEN 1",
                "--hub_token=HIDDEN 2",
                "wandb.apiKey=HIDDEN",
                "-password",
                "HIDDEN",
            ),
            *("https://me:HIDDEN@host/data", "s3://host/data?token=HIDDEN", "sk-HIDDEN"),
            *('{"lr": 1, "client_secret": "HIDDEN \\" HIDDEN"}', "Authorization: Bearer HIDDEN"),
            *(
                "cd x && PGPASSWORD='a HIDDEN' run --auth-token HIDDEN",
                "x" * 100_000,
                "run --token \\\n  HIDDEN",
                "db://me:a/HIDDEN@host/x",
                "s3://host/a?sig=HIDDEN",
                "https://hooks.host/HIDDEN",
            ),
        ]
        plain = ["--max-tokens", "512", "--tokenizer=gpt2", "--keep", "task-1"]
        inner = ["env", "HF_TOKEN=HIDDEN", *loop("0.3 / total")]
        for flags, status in (([], 0), (["--against", "true --api-key HIDDEN"], 2)):
            report = self.watch(*inner, *secrets, *plain, flags=flags, status=status)
            self.assertEqual(report["command"][-len(plain) :], plain)
            files = [each.read_text() for each in (self.folder / "tensorcheck-out").iterdir()]
            self.assertNotIn("HIDDEN", "".join([self.done.stdout, self.done.stderr, *files]))
        refused = self.start(COMMAND, "watch", "--", "HF_TOKEN=HIDDEN", "python")
        self.assertIn("cannot run 'HF_TOKEN=***'", refused.stderr)


class Ending(WatchTest):
    """Of a command that has left a process of its own behind, and that never ends."""

    def begin(self, *flags):
        text = 'setsid sleep 600 & echo $! $$ > pids; "$@"; exec sleep 600'
        command = [COMMAND, "watch", *flags, "--", "sh", "-c", text, "sh", *map(str, loop("1 / n"))]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        run = self.enterContext(subprocess.Popen(command, cwd=self.folder, text=True, **streams))
        self.addCleanup(run.kill)
        self.assertIn("sum-of-means in step 1", run.stderr.readline())
        return run

    def check_that_nothing_is_left(self, run):
        run.stdout.read()  # It ends with the last process that has it.
        run.wait()
        for pid in (self.folder / "pids").read_text().split():
            self.assertFalse(Path("/proc", pid).exists())

    def test_an_interrupt_gives_the_report_and_its_signal(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            run = self.begin()
            while run.poll() is None:
                run.send_signal(number)
                time.sleep(0.2)
            self.assertEqual(run.returncode, 128 + number)
            self.assertIn("interrupted", self.report()["verdict"])
            self.check_that_nothing_is_left(run)

    def test_a_kill_leaves_no_process(self):
        run = self.begin()
        run.kill()
        self.check_that_nothing_is_left(run)

    def test_first_reports_while_the_script_runs(self):
        run = self.begin("--first=6")
        self.assertTrue(any(line.startswith("Reports:") for line in run.stdout))
        self.assertIsNone(run.poll())
        self.assertEqual(names(self.report()), {"sum-of-means"})
