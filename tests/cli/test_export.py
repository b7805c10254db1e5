"""Exported vectors, read as a library without an adapter would read them."""

import json
import math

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
