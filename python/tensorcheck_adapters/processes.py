"""Child processes that start with everything imported."""

import ctypes
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1


def fork(work: Callable[[], object]) -> int:
    """Does the work in a child, which dies with this process at the latest. Returns its id."""
    sys.stdout.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About threads: the idle pool of NumPy's BLAS is one.
        child = os.fork()
    if child != 0:
        return child
    status = 1
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)
