"""tf.function with jit_compile, which compiles with XLA for the CPU."""

from tensorcheck_adapters.backends.tensorflow import TensorFlow
from tensorcheck_adapters.compiler import Compiler
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import has_hint


class TensorFlowXla(Compiler, TensorFlow):
    is_compiling = "tf.inside_function()"

    def __init__(self) -> None:
        super().__init__()
        self.declare_compiler("tensorflow-xla", ["eager", "graph", "xla"], 10, (0.08, 0.06))
        self.add_known_faults("tensorflow-xla")
        self.hint("shapes", "dynamic", ["call"])
        source = "a write to the result of a call, which is never a Variable"
        self.only_if(["call"], "!has(written-after)", source)
        source = "guide, Graph optimization with Grappler: it simplifies arithmetic statements"
        self.convention("reassociation", "allowed", source)
        source = 'a key with a step, or a source that broadcasts to one: "not yet implemented"'
        self.only_if(
            ["assign_at"], "!has(broadcast) && !is_scalar(b) && !has(stepped-slice)", source
        )
        source = 'a padded pool: "XLA does not support pooling ops with explicit padding"'
        self.only_if(["max_pool2d"], "attribute(padding) == 0", source)
        self.no_rule += [
            "Detected unsupported operations when trying to compile graph",
            "Automatic broadcasting not yet implemented",
            "the last two dimensions of the input array need to be known",
        ]

    def compiled(self, function: str, stage: str, call: Json) -> str:
        options = f"jit_compile={stage == 'xla'}, autograph=False"
        if has_hint(call, "shapes", "dynamic"):
            options += ", reduce_retracing=True"
        return f"tf.function({function}, {options})"


def make_backend() -> Library:
    return TensorFlowXla()
