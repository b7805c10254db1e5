"""A worker that an error has left unusable is replaced, and no later case answers for it."""

from harness import CommandTest, own_backend

WAYS = ("on-reading", "on-next-input", "as-first-step", "by-exit")


class FatalErrors(CommandTest):
    def check(self, *words, suite="index/refusals", cases=60, status):
        backend = own_backend("device_adapter.py", *words)
        return self.search(backend, f"--suite={suite}", f"--cases={cases}", status=status)

    def test_a_right_library_conforms_on_every_case(self):
        for way, cases in [*((way, 60) for way in WAYS), ("unforked", 8)]:
            with self.subTest(way):
                self.check(way, cases=cases, status=0)
                self.assertEqual(self.report()["cases"], cases)

    def test_an_index_that_is_accepted_is_still_found(self):
        for way in WAYS:
            with self.subTest(way):
                self.check(way, "clips", status=1)
                self.assertEqual(self.new_faults(), {("take", "missing-refusal")})

    def test_a_fatal_error_in_a_valid_step_is_a_fault_of_that_step_alone(self):
        for way in WAYS:
            with self.subTest(way):
                self.check(way, "asserts", suite="index/along-axis", cases=200, status=1)
                self.assertEqual(self.new_faults(), {("take", "refusal")})
                self.assertTrue(all(each["repeats"] for each in self.report()["faults"]))

    def test_an_empty_tensor_that_can_still_be_read_is_no_sign_of_life(self):
        inputs = {
            "empty": {"dtype": "float32", "shape": [0], "values": []},
            "a": {"dtype": "float32", "shape": [2], "values": [1, 2]},
            "b": {"dtype": "int64", "shape": [1], "values": [2]},
        }
        case = self.write_case(inputs, [{"out": "c", "op": "take", "args": ["a", "b"], "axis": 0}])
        backend = own_backend("device_adapter.py", "on-reading")
        self.assertIn("1 passed", self.tensorcheck("replay", case, "--backend", backend))

    def test_a_sound_worker_must_still_return_its_tensors(self):
        self.assertIn("did not return the tensor", self.check("never", "forgets", status=2))

    def test_a_library_that_breaks_after_an_error_about_shapes_has_a_fault(self):
        for way in ("on-reading", "on-next-input", "by-exit"):
            with self.subTest(way):
                self.check(way, suite="broadcast/refusals", cases=20, status=0)
                self.check(way, "breaks", suite="broadcast/refusals", cases=20, status=1)
