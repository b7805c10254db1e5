"""Which folder may include which, and that the manual has every rule."""

import re
import unittest

from support import SOURCE

MAY_INCLUDE = {
    "program": ("program/",),
    "reference": ("program/", "reference/"),
    "adapters": ("program/", "adapters/"),
    # Of the adapters, only the contract and its protocol.
    "properties": (
        "program/",
        "reference/",
        "properties/",
        "adapters/adapter.hpp",
        "adapters/protocol/",
    ),
    "runner": ("program/", "reference/", "properties/", "adapters/", "runner/"),
}
OURS = "program|reference|adapters|properties|runner|tests|bench|examples|\\.\\."
TENSOR_LIBRARIES = re.compile(r"^#include <(ATen|torch|c10|xtensor)/", re.MULTILINE)


def sources(folder):
    return [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".cpp", ".hpp")]


class Layout(unittest.TestCase):
    def test_include_rules(self):
        seen = 0
        for folder, allowed in MAY_INCLUDE.items():
            for path in sources(folder):
                for name in re.findall(rf'#include [<"]((?:{OURS})/[^>"]+)', path.read_text()):
                    self.assertTrue(name.startswith(allowed), f"{path} includes {name}")
                    seen += 1
        self.assertGreater(seen, 100)

    def test_only_adapters_use_a_tensor_library(self):
        for folder in MAY_INCLUDE.keys() - {"adapters"}:
            for path in sources(folder):
                self.assertIsNone(TENSOR_LIBRARIES.search(path.read_text()), path)

    def test_the_manual_has_every_rule(self):
        rules = re.findall(r'\{"(\w\d)", "(.*)"\}', (SOURCE / "reference/rules.hpp").read_text())
        manual = (SOURCE / "docs/semantics.md").read_text().lower()
        self.assertGreater(len(rules), 10)
        for number, text in rules:
            self.assertIn(f"| {number} | {text}".lower(), manual)
