import ctypes
import subprocess
import tempfile
import textwrap
import unittest

import numpy as np

from tensorcheck import Unchecked, check_function

# A sum in OpenMP. Without the atomic update one thread's part is all that is left, as after a race.
# It is always the first thread's, so that no test depends on the scheduler.
_TOTAL = """
double total(const double* x, long n, int atomic) {
  double sum = 0;
#pragma omp parallel
  {
    double part = 0;
#pragma omp for
    for (long k = 0; k < n; k++) part += x[k];
    if (atomic) {
#pragma omp atomic
      sum += part;
    } else {
#pragma omp master
      sum = part;
    }
  }
  return sum;
}
"""


def openmp_total():
    """Gives `total(x, atomic)` for anything that NumPy can read, in a library with no file."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["gcc", "-fopenmp", "-shared", "-fPIC", "-xc", "-", "-o", f"{folder}/total.so"]
        subprocess.run(command, input=_TOTAL, text=True, check=True)
        library = ctypes.CDLL(f"{folder}/total.so")
    library.total.restype = ctypes.c_double
    library.total.argtypes = [np.ctypeslib.ndpointer(np.float64), ctypes.c_long, ctypes.c_int]
    return lambda x, atomic: library.total(np.asarray(x).astype(float), len(x), atomic)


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

    def unchecked(self, function, like, shapes="... d", *, saying, **options):
        with self.assertRaises(Unchecked) as caught:
            self.passes(function, like, shapes, **options)
        for part in [saying] if isinstance(saying, str) else saying:
            self.assertIn(part, str(caught.exception))

    def needs(self, option, function, like, shapes="... d", *, saying, **options):
        """The function fails without the option, and passes with it."""
        self.fails(function, like, shapes, saying=saying, **options)
        return self.passes(function, like, shapes, **options, **option)

    def tells_apart(self, wrong, right, shapes="... d", *, saying, **options):
        """The right one is the formula. The lines of the failure must tell the two apart too."""
        text = self.fails(wrong, right, shapes, saying=saying, **options)
        self.assertRaises(AssertionError, self.reproduce, text, wrong)
        self.reproduce(text, right)

    def reproduce(self, text, function):
        """Runs the lines at the end of a message, on this function."""
        head, _, lines = text.rpartition(" at hand:\n\n")
        name = head.rpartition("with ")[2]
        exec(textwrap.dedent(lines).replace(f"{name}(", "given("), {"given": function})
