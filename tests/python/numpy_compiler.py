"""A compiler of NumPy functions that only calls them, or with an argument does one thing wrong."""

import sys

from tensorcheck_adapters.backends.numpy import NumPy
from tensorcheck_adapters.compiler import Compiler
from tensorcheck_adapters.protocol import serve

inside = []


def build(function, quirk):
    def call(*arguments):
        inside.append(quirk != "falls-back")
        try:
            return function(*(x.copy() if quirk == "copies" else x for x in arguments))
        finally:
            inside.pop()

    return call


class Calling(Compiler, NumPy):
    is_compiling = "any(inside)"

    def __init__(self, quirk):
        super().__init__()
        self.quirk = quirk
        self.header += "inside = []\n"
        self.scope["inside"] = []
        self.add_helpers(build)
        self.declare_compiler("calling", ["eager", "plain", "clever"], 8, (0.01, 0.01))

    def compiled(self, function, stage, call):
        return f"build({function}, {self.quirk if stage == 'clever' else ''!r})"


sys.exit(serve(lambda: Calling("".join(sys.argv[1:]))))
