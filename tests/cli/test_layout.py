"""Which folder may include which, and that the manual has every rule and every mistake."""

import re
import unittest

from support import SOURCE

# Of the adapters, only the contract and its protocol.
CONTRACT = (
    "adapters/adapter.hpp",
    "adapters/worker.hpp",
    "adapters/paced.hpp",
    "adapters/protocol/",
)
MAY_INCLUDE = {
    "program": ("program/",),
    "reference": ("program/", "reference/"),
    "adapters": ("program/", "adapters/"),
    "output": ("program/", "output/"),
    "training": ("program/", "reference/", *CONTRACT, "output/", "training/"),
    "properties": ("program/", "reference/", *CONTRACT, "training/", "properties/"),
    "runner": (
        "program/",
        "reference/",
        "adapters/",
        "output/",
        "training/",
        "properties/",
        "runner/",
    ),
}
# A public header belongs to program/ unless it is listed here.
PUBLIC = {
    "reference": ("accumulation", "engine", "evaluate", "formula", "recorder", "value"),
    "adapters": ("adapter", "library", "loop", "serve", "spelling", "worker"),
    "properties": ("conformance", "gtest", "rapidcheck"),
}
OURS = "|".join([*MAY_INCLUDE, "tensorcheck", "tests", "bench", "examples", r"\.\."])
INCLUDE = re.compile(rf'#include [<"]((?:{OURS})/[^>"]+)')
TENSOR_LIBRARIES = re.compile(r"^#include <(ATen|torch|c10|xtensor)/", re.MULTILINE)
HEADERS = sorted((SOURCE / "include/tensorcheck").glob("*.hpp"))


def owner(header):
    """The folder that a public header belongs to, by its path below tensorcheck/."""
    stem = header.removesuffix(".hpp")
    listed = (folder for folder, stems in PUBLIC.items() if stem in stems)
    return "reference" if header.startswith("core/") else next(listed, "program")


def home_of(name):
    header = name.removeprefix("tensorcheck/")
    return name if header == name else f"{owner(header)}/{header}"


def sources(folder):
    own = [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".cpp", ".hpp")]
    return own + [path for path in HEADERS if owner(path.name) == folder]


def private_functions(text):
    blocks = re.findall(r"^namespace \{$(.*?)^\}  // namespace$", text, re.DOTALL | re.MULTILINE)
    return re.findall(r"^\w[^\n(=]*?[ *&](\w+)\(", "".join(blocks), re.MULTILINE)


class Layout(unittest.TestCase):
    def test_include_rules(self):
        seen = 0
        for folder, allowed in MAY_INCLUDE.items():
            for path in sources(folder):
                if "template" in path.parts:  # A user's project, which has tests too.
                    continue
                for name in INCLUDE.findall(path.read_text()):
                    self.assertTrue(home_of(name).startswith(allowed), f"{path} includes {name}")
                    seen += 1
        self.assertGreater(seen, 100)

    def test_public_headers_include_only_public_ones(self):
        for path in [*HEADERS, *(SOURCE / "reference/core").glob("*.hpp")]:
            for name in INCLUDE.findall(path.read_text()):
                self.assertTrue(name.startswith("tensorcheck/"), f"{path} includes {name}")

    def test_only_adapters_use_a_tensor_library(self):
        for folder in MAY_INCLUDE.keys() - {"adapters"}:
            for path in sources(folder):
                self.assertIsNone(TENSOR_LIBRARIES.search(path.read_text()), path)

    def test_no_private_function_is_named_in_a_file_beside_it(self):
        """A folder is compiled as one file, where it would silently join the other's overloads."""
        united = [path for folder in [*MAY_INCLUDE, "tests/planted"] for path in sources(folder)]
        apart = ("suites", "xtensor")
        texts = {
            p: p.read_text() for p in united if p.suffix == ".cpp" and p.parent.name not in apart
        }
        names = [(path, name) for path, text in texts.items() for name in private_functions(text)]
        self.assertGreater(len(names), 100)
        for path, name in names:
            for other in texts:
                if other.parent == path.parent and other != path:
                    found = re.search(rf"(?<![\w.:>]){name}\(", texts[other])
                    self.assertIsNone(found, f"{name} of {path} is named in {other}")

    def test_only_entries_know_single_ops(self):
        """Otherwise a new op would be judged, blamed or shrunk worse than those that are named."""
        folders = [f"properties/{x}" for x in ("judge", "blame", "shrink", "sweep", "search")]
        paths = [path for folder in [*folders, "reference/engine"] for path in sources(folder)]
        self.assertGreater(len(paths), 50)
        for path in paths:
            self.assertEqual(
                re.findall(r"\bOp::\w+|op_named|enum Op\b", path.read_text()), [], path
            )

    def test_the_manual_has_every_liberty(self):
        header = (SOURCE / "reference/core/liberties.hpp").read_text()
        liberties = re.findall(r'"([\w-]+)"', header)
        manual = (SOURCE / "docs/reference/semantics.md").read_text().partition("## Liberties")[2]
        rows = re.findall(r"^\| `([\w-]+)` \|", manual.partition("\n## ")[0], re.MULTILINE)
        self.assertEqual(rows, liberties)
        self.assertGreater(len(rows), 3)

    def test_the_manual_has_every_rule(self):
        rules = re.findall(
            r'\{"(\w\d)", "(.*)"\}', (SOURCE / "reference/core/rules.hpp").read_text()
        )
        manual = (SOURCE / "docs/reference/semantics.md").read_text().lower()
        self.assertGreater(len(rules), 10)
        for number, text in rules:
            self.assertIn(f"| {number} | {text}".lower(), manual)

    def test_the_catalogue_has_every_form_and_the_manual_every_mistake(self):
        header, catalogue = ((SOURCE / f"training/mistakes.{x}pp").read_text() for x in "hc")
        forms = re.findall(r"^  (\w+),$", header, re.MULTILINE)
        self.assertCountEqual(forms, re.findall(r"\{InScript::(\w+),", catalogue))
        ids = re.findall(r'^ +\{"([\w-]+)",', catalogue, re.MULTILINE)
        manual = "".join(
            (SOURCE / f"docs/reference/{x}.md").read_text() for x in ("training-loops", "watch")
        )
        self.assertGreater(min(len(forms), len(ids)), 10)
        self.assertEqual([each for each in ids if f"`{each}`" not in manual], [])
