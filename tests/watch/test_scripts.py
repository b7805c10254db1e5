"""Real scripts on PyTorch. Those of the trainers need the environment of examples/loops."""

import json
import re

from watching import HERE, WatchTest, launcher_of, names

RIGHT = """
plain means_by_their_counts mask_afterwards gradient_rescaled class_weights equal_sizes
summed_without_accumulation constant_factor auxiliary_losses tasks_in_a_loop gan
adversarial_inputs mean_of_each_sequence one_backward_call bfloat16_weights scaled
scaled_and_fused checkpointed compiled_model compiled_with_its_loss copied_and_scripted
two_ranks two_ranks_reduced_by_hand two_ranks_sharded models_in_turn
"""

UNCHECKED = {
    "focal_loss": "follow no count",
    "reinforce": "follow no count",
    "own_loss": "follow no count",
    "fullgraph": "compiled region",
    "lbfgs": "closure",
    "step_inside_backward": "inside backward",
    "sam": "SAM",
}

WRONG = {
    "mean_of_means": "mean-of-means",
    "mean_of_means_in_bfloat16": "mean-of-means",
    "mean_of_means_compiled": "mean-of-means",
    "mean_of_means_in_one_backward_call": "mean-of-means",
    "sum_of_means": "sum-of-means",
    "sum_of_means_beside_a_quarter": "sum-of-means",
    "backward_on_the_last": "last-micro-batch-only",
    "clipped_before_own_unscaling": "clipped-before-unscaling",
    "sum_not_averaged": "sum-not-averaged",
    "sum_over_micro_batches": "sum-over-micro-batches",
    "divided_again": "divided-by-window-again",
    "padding_in_the_divisor": "rows-for-items",
    "class_weights_left_out": "miscounted-items",
    "prompts_counted": "miscounted-items",
    "last_not_divided": "weighed-by-place",
    "short_window": "short-window-divided-by-window",
    "last_window_leaked": "last-window-leaked",
    "last_window_dropped": "last-window-dropped",
    "never_zeroed": "never-zeroed",
    "zeroed_for_each": "last-micro-batch-only",
    "zeroed_before_step": "zeroed-inside-window",
    "clipped_for_each": "clipped-running-sum",
    "clipped_twice": "clipped-twice",
    "clipped_before_dividing": "clipped-before-dividing",
    "clipped_before_unscaling": "clipped-before-unscaling",
    "never_unscaled": "never-unscaled",
    "schedule_for_each": "schedule-per-micro-batch",
    "schedule_before_step": "schedule-before-step",
    "decay_for_each": "decay-per-micro-batch",
    "two_ranks_with_own_counts": "unweighted-mean-over-ranks",
    "two_ranks_divided_again": "divided-by-ranks-again",
    "two_ranks_not_synchronised": "ranks-not-synchronised",
}


def script(kind, name):
    return [*launcher_of(name), HERE / f"{kind}_scripts.py", name]


def digests(done):
    return sorted(re.findall(r"digest ([0-9a-f]{64})", done.stdout))


class Sample(WatchTest):
    """Between them, these meet the hooks of losses, backward, clipping, scaling and schedules."""

    def test_right_scripts_conform(self):
        for name in ("plain", "scaled"):
            with self.subTest(name):
                self.assertGreater(
                    self.watch(*script("right", name), status=0)["weights_checked"], 0
                )

    def test_wrong_scripts_get_their_names(self):
        for name in (
            "never_zeroed",
            "clipped_before_unscaling",
            "schedule_for_each",
            "two_ranks_with_own_counts",
        ):
            with self.subTest(name):
                self.assertEqual(names(self.watch(*script("wrong", name), status=1)), {WRONG[name]})


class Right(WatchTest):
    def test_they_conform(self):
        for name in RIGHT.split():
            with self.subTest(name):
                report = self.watch(*script("right", name), status=0)
                skipped = 2 if name.startswith("scaled") else 0
                self.assertEqual(report["weights_checked"], report["steps"] - skipped)
                self.assertEqual(len(report["unchecked"]), min(skipped, 1))

    def test_what_cannot_be_followed_is_unchecked_and_runs_to_its_end(self):
        for name, cause in UNCHECKED.items():
            with self.subTest(name):
                self.assertIn(cause, str(self.watch(*script("right", name), status=2)["unchecked"]))
                self.assertTrue(digests(self.done), self.done.stderr)

    def test_weights_and_random_numbers_stay_the_same(self):
        for name in ("scaled", "checkpointed", "compiled_with_its_loss", "two_ranks"):
            with self.subTest(name):
                self.watch(*script("right", name), status=0)
                alone = self.start(*script("right", name))
                self.assertTrue(digests(alone))
                self.assertEqual(digests(self.done), digests(alone))

    def test_steps_ends_each_optimizer_and_rank_cleanly(self):
        for name, steps in (("gan", 4), ("two_ranks", 2)):
            report = self.watch(*script("right", name), flags=["--steps=2"], status=0)
            self.assertEqual(report["weights_checked"], steps)
            self.assertNotIn("Traceback", self.done.stderr)


class Wrong(WatchTest):
    def test_each_gets_its_name(self):
        for name, mistake in WRONG.items():
            with self.subTest(name):
                self.assertEqual(names(self.watch(*script("wrong", name), status=1)), {mistake})


class Trainers(WatchTest):
    def test_their_fixed_forms_conform(self):
        for name in ("lightning", "accelerate", "gpt2", "llama", "bert"):
            with self.subTest(name):
                report = self.watch(*script("trainer", f"{name}_fixed"), status=0)
                self.assertEqual(report["unchecked"], [])

    def test_a_mean_loss_gives_a_mean_of_means(self):
        for name in ("lightning", "accelerate"):
            with self.subTest(name):
                report = self.watch(*script("trainer", f"{name}_usual"), status=1)
                self.assertEqual(names(report), {"mean-of-means"})
                self.assertIn("functional.cross_entropy", report["mistakes"][0]["at"]["text"])

    def check_transformers(self, name, mistake, first_target, weight):
        """`weight` takes a micro-batch's targets, and the labels of its window."""
        report = self.watch(*script("trainer", f"{name}_usual"), status=1)
        self.assertEqual(names(report), {mistake})
        self.assertIn("transformers", report["mistakes"][0]["at"]["file"])
        window = list(map(json.loads, re.findall(r"labels (\[.*)", self.done.stdout)))[:4]
        labels = sum(x != -100 for rows in window for row in rows for x in row)
        counts = [sum(x != -100 for row in rows for x in row[first_target:]) for rows in window]
        for seen, count in zip(report["mistakes"][0]["weights"], counts, strict=True):
            self.assertEqual(seen["items"], count)
            self.assertAlmostEqual(seen["is"], weight(count, labels))
            self.assertAlmostEqual(seen["should_be"], 1 / sum(counts))

    def test_causal_models_count_their_labels_before_the_shift(self):
        for name in ("gpt2", "llama"):
            with self.subTest(name):
                self.check_transformers(name, "miscounted-items", 1, lambda _, labels: 1 / labels)

    def test_bert_sums_its_means(self):
        self.check_transformers("bert", "sum-of-means", 0, lambda count, _: 1 / count)
