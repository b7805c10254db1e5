"""The `tensorcheck` executable that belongs to this package."""

import os
import signal
import sys
from pathlib import Path


def executable() -> Path:
    """A wheel has it inside the package. Elsewhere the package is in share/tensorcheck/python."""
    package = Path(__file__).parent
    for prefix in (package, package / "../../../.."):
        # Not resolved: in a build tree the package is a link to the sources.
        if (found := Path(os.path.normpath(prefix / "bin/tensorcheck"))).is_file():
            return found
    raise RuntimeError(
        f"{package} comes without the tensorcheck executable: install the wheel, "
        "or put build/share/tensorcheck/python on PYTHONPATH"
    )


def environment() -> dict[str, str]:
    """Makes this interpreter the default one of the Python backends."""
    variables = {"TENSORCHECK_PYTHON": sys.executable}
    if (script := Path(sys.executable).with_name("tensorcheck")).is_file():
        variables["TENSORCHECK_LAUNCHER"] = str(script)  # For the commands that it prints.
    return os.environ | variables


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on.
    os.execve(executable(), ["tensorcheck", *sys.argv[1:]], environment())
