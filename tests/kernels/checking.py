import textwrap
import unittest

from tensorcheck import check_function


class CheckTest(unittest.TestCase):
    library = "torch"

    def passes(self, function, like, shapes="... d", **options):
        options = {"seed": 1, "library": self.library, "effort": 0.4} | options
        checked = check_function(function, like, shapes, **options)
        self.assertGreater(checked.values, 0)
        return checked

    def fails(self, function, like, shapes="... d", *, saying, **options):
        with self.assertRaises(AssertionError) as caught:
            check_function(
                function, like, shapes, **({"seed": 1, "library": self.library} | options)
            )
        text = str(caught.exception)
        for part in [saying] if isinstance(saying, str) else saying:
            self.assertIn(part, " ".join(text.split()), text)
        return text

    def needs(self, option, function, like, shapes="... d", *, saying, **options):
        """The function fails without the option, and passes with it."""
        self.fails(function, like, shapes, saying=saying, **options)
        return self.passes(function, like, shapes, **options, **option)

    def reproduce(self, text, function):
        """Runs the lines at the end of a message, on this function."""
        head, _, lines = text.rpartition(" at hand:\n\n")
        name = head.rpartition("with ")[2]
        exec(textwrap.dedent(lines).replace(f"{name}(", "given("), {"given": function})
