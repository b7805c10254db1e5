"""docs/reference/protocol.md is enough for an adapter, and a broken one gets a clear error."""

import shlex
import sys

from harness import HERE, CommandTest


def adapter(quirk=""):
    return "exec:" + shlex.join(
        [sys.executable, "-I", "-S", str(HERE / "stdlib_adapter.py"), quirk]
    )


class StandardLibraryAdapter(CommandTest):
    def test_conforms(self):
        self.search(adapter(), "--cases=40", "--suite=broadcast")
        self.assertGreater(self.report()["cases"], 200)

    def test_its_fault_is_found(self):
        self.search(adapter("faulty"), "--cases=40", "--suite=broadcast/empty", status=1)
        self.assertEqual({kind for _, kind in self.new_faults()}, {"shape"})


class BrokenAdapter(CommandTest):
    def assert_error(self, backend, *words, timeout=10):
        flags = ["--cases=3", "--suite=broadcast/pairs", f"--timeout={timeout}"]
        output = self.search(backend, *flags, status=2)
        for word in ("the adapter of", *words):
            self.assertIn(word, output)

    def test_other_version(self):
        self.assert_error(adapter("version"), "speaks protocol 2", "speaks protocol 1")

    def test_malformed_reply(self):
        self.assert_error(adapter("malformed"), "bad reply")

    def test_oversized_reply(self):
        self.assert_error(adapter("oversized"), "4294967295 bytes, past the limit")

    def test_truncated_reply(self):
        self.assert_error(adapter("truncated"), "cut short")

    def test_missing_tensor(self):
        self.assert_error(adapter("forgetful"), "did not return the tensor")

    def test_unsupported_within_its_capabilities(self):
        self.assert_error(adapter("evasive"), "not today", "declared capabilities")

    def test_exits_before_its_greeting(self):
        self.assert_error(adapter("exits"), "before its greeting", "the licence server is away")

    def test_never_greets(self):
        self.assert_error(adapter("silent"), "sent no greeting", timeout=0.1)

    def test_no_such_program(self):
        self.assert_error("exec:./no-such-adapter", "before its greeting", "no-such-adapter")
