"""The commands of the reference pages run, and the manual's links lead somewhere.

tests/guides follows the README and the guides.
"""

import re
import shlex
import shutil

from support import BIN, SOURCE, CommandTest

PAGES = [*SOURCE.glob("*.md"), *sorted((SOURCE / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)

# Stands in for the built command, and only makes a search short.
BRIEF = """#!/bin/sh
[ "$1" = run ] && set -- "$@" --cases 4
exec {command} "$@"
"""


def shell_lines(page):
    blocks = FENCED.findall(page.read_text())
    return [line for language, text in blocks if language == "sh" for line in text.splitlines()]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class InACheckout(CommandTest):
    def setUp(self):
        super().setUp()
        if not all((BIN / f"tensorcheck-{name}").exists() for name in ("libtorch", "xtensor")):
            self.skipTest("the examples need both libraries")
        for name in ("adapters", "tests"):
            (self.folder / name).symlink_to(SOURCE / name)
        built = self.folder / "bin"
        built.mkdir()
        command = shlex.quote(str(BIN / "tensorcheck"))
        (built / "tensorcheck").write_text(BRIEF.format(command=command))
        (built / "tensorcheck").chmod(0o755)

    def follow(self, name, statuses):
        """Runs a page's commands, and finds what each says it writes."""
        lines = shell_lines(SOURCE / "docs" / name)
        settings = ['PATH="$PWD/bin:$PATH"', *(x for x in lines if re.fullmatch(r"\w+=\S+", x))]
        commands = [line for line in lines if re.match("(parallel )?tensorcheck ", line)]
        for command, status in zip(commands, statuses, strict=True):
            self.execute(["bash", "-c", "\n".join([*settings, command])], status)
            for written in re.findall(r"--out ([\w.]+)(?: |$)", command):
                self.assertTrue((self.folder / written).exists(), command)

    def test_commands(self):
        if shutil.which("parallel") is None:
            self.skipTest("GNU parallel is not installed")
        self.follow("reference/commands.md", [0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0])

    def test_findings(self):
        self.follow("findings.md", [0])

    def test_semantics(self):
        self.follow("reference/semantics.md", [0])


class Pages(CommandTest):
    def test_a_guide_has_about_a_thousand_words_at_most(self):
        lengths = {
            page.name: len(page.read_text().split()) for page in PAGES if "guides" in page.parts
        }
        self.assertGreater(len(lengths), 6)
        self.assertLess(max(lengths.values()), 1100, lengths)

    def test_the_code_names_only_pages_that_exist(self):
        folders = ["adapters", "examples", "include", "properties", "python", "reference", "runner"]
        found = self.execute(
            ["grep", "-rIho", r"docs/[a-z/-]*\.md", *(SOURCE / x for x in folders)], 0
        )
        self.assertEqual([x for x in found.stdout.split() if not (SOURCE / x).exists()], [])

    def test_each_option_is_one_that_its_command_has(self):
        command = re.compile(r"(?:tensorcheck|\./dev(?= run)) ([a-z-]+)((?: +(?!-- )[^\s`#|]+)*)")
        options = {
            (name, option, page.name)
            for page in PAGES
            for name, rest in command.findall(page.read_text())
            for option in re.findall(r" (--[a-z-]+)", re.sub(r"'.*?'", "", rest))
            if not name.startswith("-")
        }
        self.assertGreater(len(options), 30)
        helps = {name: self.tensorcheck(name, "--help").stdout for name, _, _ in options}
        for name, option, page in options:
            self.assertRegex(helps[name], rf"{option}\b", page)

    def test_each_link_leads_to_a_file_and_a_heading(self):
        link = re.compile(r"\]\((?!https?:)([^)# ]*)#?([^) ]*)\)")
        links = [(page, *found) for page in PAGES for found in link.findall(prose_of(page))]
        self.assertGreater(len(links), 100)
        for page, path, anchor in links:
            target = page.parent / path if path else page
            self.assertTrue(target.exists(), f"{path} in {page.name}")
            if anchor:
                self.assertIn(anchor, anchors_of(target), f"{path} in {page.name}")
