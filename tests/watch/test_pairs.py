"""The right and the wrong form of each paired script, alone and against the full batch."""

import shlex
import sys

from watching import HERE, WatchTest, launcher_of, names

NAMED = {
    "preference": {"sum-of-means"},
    "policy": {"mean-of-means"},
    "policy_with_a_weighted_mask": {"mean-of-means"},
    "clipped_policy": {"mean-of-means"},
    "masked_reconstruction": {"mean-of-means"},
    "smoothed_labels": {"sum-of-means"},
    "soft_targets": {"sum-of-means"},
    "summed_in_each_row": {"sum-of-means"},
    "auxiliary_without_a_coefficient": {"sum-of-means"},
    "chunked_cross_entropy": {"mean-of-means"},
    "negatives": {"coupled-items"},
    "negatives_by_hand": {"coupled-items"},
    "negatives_by_broadcasting": {"coupled-items"},
    "negatives_without_a_gradient": {"coupled-items"},
    "dice_in_a_loop": {"sum-of-means"},
    "loop_over_rows": {"sum-of-means"},
    "loop_over_time": {"mean-of-means"},
    "learned_coefficients": {"sum-of-means"},
    "cached_negatives": {"repeated-gradient"},
    "dice": {"coupled-items"},
    "expert_balance": {"coupled-items"},
    "autocast": {"mean-of-means"},
    "side_buffer": {"first-micro-batch-only"},
    "one_layer_zeroed": {"zeroed-inside-window"},
    "sparse_table": {"mean-of-means"},
    "two_ranks_sharded": {"mean-of-means", "unweighted-mean-over-ranks"}
    | {"clipped-before-synchronising"},
    "two_ranks_reduced_in_step": {"ranks-not-synchronised"},
}
NOT_IN_THE_FIRST_GRADIENT = {
    "idle_clip": {"never-clipped"},
    "long_window": {"half-precision-buffer"},
    "inverted_boundary": {"boundary-off-by-one"},
    "large_table": {"never-zeroed"},
}
UNCHECKED = {
    "auxiliary": "nothing is seen to divide it",
    "weight_penalty": "nothing is seen to divide it",
    "distillation": "nothing is seen to divide it",
    "hardest_rows": "depend on each other",
    "all_pairs_of_rows": "depend on each other",
}
STATED = {
    "batch_norm": "Batch norm",
    "constant_factor": "0.3 on cross_entropy",
    "normalised_row_weights": "weights from outside the graph",
}


def paired(name, form, *more):
    return [*launcher_of(name), HERE / "paired_scripts.py", name, form, *more]


class PairTest(WatchTest):
    def check_alone(self, name):
        with self.subTest(name):
            report = self.watch(*paired(name, "right"), status=0)
            self.assertEqual(report["weights_checked"], report["steps"])
            mistakes = (NAMED | NOT_IN_THE_FIRST_GRADIENT)[name]
            report = self.watch(*paired(name, "wrong"), status=1)
            self.assertEqual(names(report), mistakes)
            self.assertLessEqual(max(x["steps"] for x in report["mistakes"]), report["steps"])

    def against(self, name, form, status, reference=None):
        """By default, the right form on one rank and without accumulation."""
        whole = reference or [sys.executable, HERE / "paired_scripts.py", name, "right", 1]
        flags = ["--against", shlex.join(map(str, whole))]
        return self.watch(*paired(name, form), flags=flags, status=status)


class Sample(PairTest):
    def test_hand_written_losses_are_judged(self):
        for name in ("policy", "cached_negatives"):
            self.check_alone(name)

    def test_a_difference_names_its_parameter_and_its_mistake(self):
        report = self.against("cached_negatives", "wrong", 1)
        (difference,) = report["differences"]
        self.assertEqual(difference["parameter"], "scale")
        self.assertAlmostEqual(difference["ratio"], 4, places=4)
        self.assertEqual(report["mistakes"][0]["parameters"], ["scale"])

    def test_dropout_is_turned_off_for_a_comparison(self):
        self.assertIn("dropout turned off", self.against("constant_factor", "right", 0)["verdict"])


class Alone(PairTest):
    def test_each_is_named_or_conforms(self):
        for name in NAMED | NOT_IN_THE_FIRST_GRADIENT:
            self.check_alone(name)

    def test_a_term_that_cannot_be_judged_is_not_passed(self):
        for name, cause in UNCHECKED.items():
            with self.subTest(name):
                self.watch(*paired(name, "right"), status=0)
                report = self.watch(*paired(name, "wrong"), status=2)
                self.assertIn("Partly checked", report["verdict"])
                self.assertIn(cause, report["unchecked"][0])

    def test_what_one_run_cannot_tell_is_in_the_last_line(self):
        for name, words in STATED.items():
            with self.subTest(name):
                self.assertNotIn(
                    "--against", self.watch(*paired(name, "right"), status=0)["verdict"]
                )
                verdict = self.watch(*paired(name, "wrong"), status=0)["verdict"]
                self.assertIn(words, verdict)
                self.assertIn("--against", verdict)

    def test_coupled_items_can_be_declared_and_need_no_accumulation(self):
        flags = ["--convention", "intended=coupled-items"]
        self.watch(*paired("negatives", "wrong"), flags=flags, status=0)
        report = self.watch(*paired("negatives", "wrong", 1), status=0)
        self.assertIn("nothing is accumulated", report["verdict"])

    def test_first_checks_a_compiled_loss_and_lets_the_script_run_on(self):
        report = self.watch(*paired("compiled_loss", "wrong"), status=2)
        self.assertIn("--first", report["unchecked"][0])
        for form, status in (("right", 0), ("wrong", 1)):
            report = self.watch(*paired("compiled_loss", form), flags=["--first=2"], status=status)
            self.assertEqual((report["steps"], report["weights_checked"]), (2, 2))
            self.assertIn("digest", self.done.stdout)


class Against(PairTest):
    def test_the_full_batch_bears_out_each_verdict(self):
        for name in (*NAMED, *UNCHECKED):
            with self.subTest(name):
                self.against(name, "right", 0)
                # A wrong form may have another loss, which is then its own reference.
                is_coupled = NAMED.get(name) == {"coupled-items"} or "depend" in UNCHECKED.get(
                    name, ""
                )
                whole = paired(name, "wrong", 1) if is_coupled else None
                report = self.against(name, "wrong", 1, whole)
                self.assertEqual(names(report), NAMED.get(name, set()))

    def test_it_sees_the_rows_and_the_precision_of_a_compiled_function(self):
        self.assertIn("bfloat16", self.against("compiled_loss", "right", 0)["verdict"])
        self.against("compiled_loss", "wrong", 1)

    def test_it_allows_for_gradients_that_ranks_exchange_in_16_bits(self):
        self.assertIn("of float16", self.against("two_ranks_compressed", "right", 0)["verdict"])
        self.against("two_ranks_compressed", "wrong", 1)

    def test_it_settles_batch_norm_and_a_constant_factor(self):
        report = self.against("batch_norm", "wrong", 1, paired("batch_norm", "wrong", 1))
        self.assertIn("Batch norm", report["notes"][0])
        self.assertNotIn("0.bias", [each["parameter"] for each in report["differences"]])
        for each in self.against("constant_factor", "wrong", 1)["differences"]:
            self.assertAlmostEqual(each["ratio"], 0.3, places=4)

    def test_it_settles_weights_that_are_normalised_over_a_micro_batch(self):
        self.against("normalised_row_weights", "right", 0)
        self.against(
            "normalised_row_weights", "wrong", 1, paired("normalised_row_weights", "wrong", 1)
        )

    def test_runs_that_are_unlike_get_no_verdict_and_no_mistake(self):
        whole = paired("preference", "right", 1)
        for reference, words in (
            (["env", "WEIGHT_SEED=1", *whole], "other weights"),
            (["env", "ROW_SEED=1", *whole], "other rows"),
            (paired("policy", "right", 1), "other parameters"),
            (["false"], "exited with status 1"),
        ):
            with self.subTest(words):
                report = self.against("preference", "wrong", 2, reference)
                self.assertIn(words, report["verdict"])
                self.assertEqual(report["mistakes"], [])
